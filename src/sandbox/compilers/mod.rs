//! Giving flags to gcc and clang through their environment, so that no build command changes.

mod objects;

use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::Sandbox;
use super::environment::Environment;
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

    fn variables(&self, scratch: &Path, env: &Environment) -> [(&'static str, OsString); 3] {
        let extended = |name, empty: &str, more: String| {
            let mut value = env.get(name).unwrap_or(empty.as_ref()).to_owned();
            value.push(more);
            (name, value)
        };
        let edits = self.clang.split_whitespace().map(|it| format!(" +{it}"));
        [
            ("COMPILER_PATH", folder(scratch).into()),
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
    env: &mut Environment,
) -> io::Result<()> {
    let folder = folder(scratch);
    fs::create_dir(&folder)?;
    write_script(&folder.join("cc1plus"), include_bytes!("compile.sh"))?;
    symlink("cc1plus", folder.join("cc1"))?;
    write_script(&folder.join("as"), include_bytes!("assemble.sh"))?;
    if sanitizers.is_empty() {
        return Ok(());
    }
    write_script(&folder.join("collect2"), include_bytes!("link.sh"))?;
    let names: Vec<_> = sanitizers.iter().map(|it| it.name()).collect();
    let flags = format!("-fsanitize={} {SANITIZING}", names.join(","));
    // With LTO, gcc would instrument at link time, where these flags do not reach.
    let (gcc, clang) = (&*format!("{flags} -fno-lto"), &*flags);
    for (name, value) in (CompilerFlags { gcc, clang }).variables(scratch, env) {
        env.set(name, value);
    }
    let libraries: Vec<_> = sanitizers.iter().map(|it| it.library()).collect();
    env.set("MUTGRADE_GCC_LIBRARIES", libraries.join(" "));
    env.set("MUTGRADE_GCC_LOG", log(scratch));
    env.set("CC_PRINT_OPTIONS", "1");
    env.set("CC_PRINT_OPTIONS_FILE", log(scratch));
    // A compiler on another machine would not get the flags.
    env.set("DISTCC_HOSTS", "localhost");
    env.set("ICECC", "no");
    // A cache would file these objects under the build's own flags.
    env.set("CCACHE_DISABLE", "1");
    // Without its output, a sanitizer's report would pass for any other failure.
    crate::runner::every(|it| it.verbose_variables).for_each(|(name, value)| env.set(name, value));
    Ok(())
}

fn write_script(path: &Path, text: &[u8]) -> io::Result<()> {
    fs::write(path, text)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// Whether a build compiles this file. Under sanitizers it must do so afresh.
pub(super) fn is_compiled(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    matches!(extension, Some("c" | "cc" | "cpp" | "cxx" | "c++" | "C"))
}
