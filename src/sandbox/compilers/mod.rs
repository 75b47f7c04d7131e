//! Giving flags to g++ and clang++ through their environment, so that no build command changes.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::Sandbox;
use crate::config::Sanitizer;

const GCC_FLAGS: &str = "MUTGRADE_GCC_FLAGS";
const CLANG_EDITS: &str = "CCC_OVERRIDE_OPTIONS";
const SANITIZING: &str = "-fno-sanitize-recover=all -fno-omit-frame-pointer";

/// Flags that follow a build's own, and so override them. No flag holds a space.
pub(crate) struct CompilerFlags<'a> {
    pub gcc: &'a str,
    pub clang: &'a str,
}

impl CompilerFlags<'_> {
    /// Keeps a warning from making a mutant invalid.
    pub const QUIET: Self = Self {
        gcc: "-w",
        clang: "-w",
    };

    /// Adds to the flags that all of the sandbox's commands have.
    pub fn add_to(&self, command: &mut Command, sandbox: &Sandbox) {
        command.envs(self.variables(sandbox.scratch(), &sandbox.env));
    }

    fn variables(&self, scratch: &Path, env: &[(OsString, OsString)]) -> [(OsString, OsString); 3] {
        let extended = |name: &str, empty: &str, more: String| {
            let present = env.iter().rfind(|it| it.0 == name);
            let mut value = present.map_or(empty.into(), |it| it.1.clone());
            value.push(more);
            (name.into(), value)
        };
        let edits = self.clang.split_whitespace().map(|it| format!(" +{it}"));
        [
            ("COMPILER_PATH".into(), folder(scratch).into()),
            extended(GCC_FLAGS, "", format!(" {}", self.gcc)),
            // A leading `#` keeps clang from reporting each edit.
            extended(CLANG_EDITS, "#", edits.collect()),
        ]
    }
}

impl Sandbox {
    /// Whether sanitizers were asked for, and no compiler has been given them since `configure`.
    pub fn lacks_sanitizers(&self) -> bool {
        !self.confinement.sanitizers.is_empty() && !log(self.scratch()).exists()
    }

    /// `-g0` does not reach gcc's assembler, which would record the name of a temporary file.
    pub fn omit_assembler_records(&self) -> io::Result<()> {
        write_script(
            &folder(self.scratch()).join("as"),
            include_bytes!("assemble.sh"),
        )
    }
}

/// A compiler that gets the sanitizers' flags creates this.
pub(super) fn log(scratch: &Path) -> PathBuf {
    folder(scratch).join("log")
}

fn folder(scratch: &Path) -> PathBuf {
    scratch.join("compilers")
}

/// Writes the scripts that gcc is to find, and has every command build with `sanitizers`.
pub(super) fn install(
    scratch: &Path,
    sanitizers: &[Sanitizer],
    env: &mut Vec<(OsString, OsString)>,
) -> io::Result<()> {
    let folder = folder(scratch);
    fs::create_dir(&folder)?;
    write_script(&folder.join("cc1plus"), include_bytes!("compile.sh"))?;
    if sanitizers.is_empty() {
        return Ok(());
    }
    symlink("cc1plus", folder.join("cc1"))?;
    write_script(&folder.join("collect2"), include_bytes!("link.sh"))?;
    let names: Vec<_> = sanitizers.iter().map(|it| it.name()).collect();
    let flags = format!("-fsanitize={} {SANITIZING}", names.join(","));
    // With LTO, gcc would instrument at link time, where these flags do not reach.
    let (gcc, clang) = (&*format!("{flags} -fno-lto"), &*flags);
    env.extend(CompilerFlags { gcc, clang }.variables(scratch, env));
    let libraries: Vec<_> = sanitizers.iter().map(|it| it.library()).collect();

    env.push(("MUTGRADE_GCC_LIBRARIES".into(), libraries.join(" ").into()));
    env.push(("MUTGRADE_GCC_LOG".into(), log(scratch).into()));
    env.push(("CC_PRINT_OPTIONS".into(), "1".into()));
    env.push(("CC_PRINT_OPTIONS_FILE".into(), log(scratch).into()));
    // A compiler on another machine would not get the flags.
    env.push(("DISTCC_HOSTS".into(), "localhost".into()));
    env.push(("ICECC".into(), "no".into()));
    // A cache would file these objects under the build's own flags.
    env.push(("CCACHE_DISABLE".into(), "1".into()));
    // Without its output, a sanitizer's report would pass for any other failure.
    env.extend(
        crate::runner::every(|it| it.verbose_variables).map(|it| (it.0.into(), it.1.into())),
    );
    Ok(())
}

fn write_script(path: &Path, text: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// Whether a build compiles this file. Under sanitizers it must do so afresh.
pub(super) fn is_compiled(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    matches!(extension, Some("c" | "cc" | "cpp" | "cxx" | "c++" | "C"))
}
