//! The compile layer.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use regex::regex;

use super::case::{Case, Compile, ProjectPath, Recipe};
use super::diagnosis::{INSTALL_RUNTIME, machine_error};
use super::files;
use super::grading::LayerResult;
use crate::catalog::Pattern;
use crate::catalog::patch::Applied;
use crate::error::{Error, Result};
use crate::sandbox::{self, Sandbox};
use crate::workspace::excerpt;

const LIMIT: Duration = Duration::from_secs(1800);
const COMPILED: [&str; 9] = ["c", "cc", "cp", "cpp", "cxx", "c++", "s", "o", "a"];

/// Builds the patched copy of the project at `root`.
pub(super) fn build(
    sandbox: &Sandbox,
    root: &Path,
    case: &Case,
    applied: &Applied,
) -> Result<LayerResult> {
    let inputs = inputs(root, sandbox.root(), case, applied)?;
    let command = match case.recipe() {
        Recipe::Nothing => return Ok(LayerResult::skipped("the case builds nothing")),
        Recipe::Shell(line) => sandbox.shell(line),
        Recipe::Compile(compile) => {
            let program = case.behavior.program().expect("checked on loading").1;
            let folder = sandbox.root().join(&program).with_file_name("");
            // If a patch has put a file in the way, the linker fails and says so.
            let _ = fs::create_dir_all(folder);
            let mut command = compiler(sandbox, compile);
            command.args(inputs);
            // Libraries must follow the files that use them.
            command.args(compile.flags.iter().filter(|it| !it.is_empty()));
            command.arg("-o").arg(program);
            command
        }
    };
    let finished = sandbox.run(command, LIMIT)?;
    let output = sandbox.for_display(&finished.output);
    let no_verdict =
        |cause: &str, fix| Error::cannot_judge(format!("{cause}\n{}", excerpt(&output)), fix);
    match finished.code {
        Some(0) => Ok(LayerResult::pass()),
        None => Err(no_verdict(
            "the build did not end in 30 minutes",
            "build less in the case",
        )),
        Some(126 | 127) => Err(no_verdict(
            "the build needs a program that cannot be run",
            "install it, or correct the case or CXX",
        )),
        Some(_) => match machine_error(&output) {
            Some(error) => Err(error),
            None => Ok(LayerResult::fail("the build failed").showing(&output)),
        },
    }
}

fn compiler(sandbox: &Sandbox, compile: &Compile) -> Command {
    let from_env = || std::env::var("CXX").ok().filter(|it| !it.trim().is_empty());
    let line = compile.compiler.clone().or_else(from_env);
    // As in make, the shell splits the compiler's name into words.
    let mut command = sandbox.shell(&format!("{} \"$@\"", line.as_deref().unwrap_or("g++")));
    let standard = compile.std.iter().map(|it| format!("-std={it}"));
    // Line tables let a sanitizer name the place.
    command.arg("sh").args(standard).args(["-pthread", "-g1"]);
    command
}

/// The compiler's arguments for the include path and the sources in the patched `copy`. A glob may
/// match a new file there, and a renamed file is followed.
fn inputs(root: &Path, copy: &Path, case: &Case, applied: &Applied) -> Result<Vec<String>> {
    let (mut folders, mut sources) = (Vec::new(), Vec::new());
    for path @ ProjectPath(name) in &case.source_files {
        let pattern = Pattern::new(root, name)?;
        let mut found = files::matching(copy, &pattern)?;
        let renamed = applied.renamed.iter().filter(|it| pattern.covers(it.0));
        found.extend(renamed.map(|it| it.1.clone()));
        if found.is_empty() {
            // A patch may delete a source, but one that never was there is the case's mistake.
            case.check_present(root, "source_files", [path])?;
        }
        folders.extend(root.join(name).is_dir().then(|| name.clone()));
        // A folder stays on the include path when a patch moves or deletes its last source.
        let before = files::matching(root, &pattern)?;
        let folder = |file: &String| file.rsplit_once('/').map_or("", |it| it.0).to_owned();
        folders.extend(before.iter().chain(&found).map(folder));
        sources.extend(found);
    }
    sources.extend(case.driver.iter().map(|it| it.0.clone()));
    sources.retain(|file| {
        let ending = file.rsplit_once('.').map_or("", |it| it.1);
        COMPILED.iter().any(|it| it.eq_ignore_ascii_case(ending))
    });
    // A name that starts with `-` or `@` would be an option.
    let argument = |file: String| match file.starts_with(['-', '@']) {
        true => format!("./{file}"),
        false => file,
    };
    let includes = folders.iter().map(|it| format!("-I./{it}"));
    let all = includes.chain(sources.into_iter().map(argument));
    let mut seen = BTreeSet::new();
    Ok(all.filter(|it| seen.insert(it.clone())).collect())
}

/// Builds and runs an empty program as the case would, in a sandbox that no patch has been in.
pub(super) fn probe(sandbox: &Sandbox, case: &Case, compile: &Compile) -> Result<()> {
    // Under `-Werror`, a C compiler refuses the flags of C for a C++ file.
    let mut named = case.driver.iter().chain(&case.source_files);
    let is_c = match &compile.std {
        Some(standard) => !standard.contains("++"),
        None => named.any(|it| it.0.ends_with(".c")),
    };
    let name = if is_c { "probe.c" } else { "probe.cpp" };
    let [source, program] = [name, "probe"].map(|it| sandbox.scratch().join(it));
    fs::write(&source, include_bytes!("probe.cpp")).map_err(sandbox::failure)?;
    // Other flags may name the project's files, or take the next word as their value.
    let stands_alone = |flag: &&String| {
        regex!(r"^-(f|W|O|std|static)").is_match(flag) && !flag.starts_with("-Wl,")
    };
    let (mut build, mut run) = (compiler(sandbox, compile), sandbox.shell("\"$0\""));
    let flags = compile.flags.iter().filter(stands_alone);
    build.arg(source).args(flags).arg("-o").arg(&program);
    run.arg(program);
    for (verb, command) in [("build", build), ("run", run)] {
        let finished = sandbox.run(command, LIMIT)?;
        if !finished.passed() {
            let (file, output) = (&case.file, excerpt(&finished.output));
            return Err(Error::cannot_judge(
                format!("{file}: with its `compile`, an empty program does not {verb}\n{output}"),
                format!("correct the standard and the flags, or {INSTALL_RUNTIME}"),
            ));
        }
    }
    Ok(())
}
