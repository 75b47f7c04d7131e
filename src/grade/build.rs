//! The compile layer.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::case::{Case, Compile, ProjectPath, Recipe};
use super::grading::Finding;
use super::patch::Applied;
use super::{files, symptoms};
use crate::catalog::Pattern;
use crate::error::{Error, Result};
use crate::sandbox::{self, Sandbox};
use crate::shell::Finished;
use crate::workspace::excerpt;

const LIMIT: Duration = Duration::from_secs(1800);
const COMPILED: [&str; 9] = ["c", "cc", "cp", "cpp", "cxx", "c++", "s", "o", "a"];

#[derive(Default)]
pub(super) struct Sources {
    files: Vec<String>,
    /// The include path. A folder stays on it when a patch moves or deletes its last source.
    folders: Vec<String>,
}

/// The case's sources in the patched copy: globs may match new files, and renames are followed.
pub(super) fn sources(root: &Path, copy: &Path, case: &Case, applied: &Applied) -> Result<Sources> {
    let mut all = Sources::default();
    for path in &case.source_files {
        let ProjectPath(name) = path;
        let pattern = Pattern::new(root, name)?;
        let mut found = files::matching(copy, &pattern)?;
        let renamed = applied.renamed.iter().filter(|it| pattern.covers(it.0));
        found.extend(renamed.map(|it| it.1.clone()));
        if found.is_empty() {
            // A patch may delete a source, but one that never was there is the case's mistake.
            case.check_present(root, "source_files", [path])?;
        }
        if root.join(name).is_dir() {
            all.folders.push(name.clone());
        }
        let before = files::matching(root, &pattern)?;
        let folder = |file: &String| file.rsplit_once('/').map_or("", |it| it.0).to_owned();
        all.folders.extend(before.iter().chain(&found).map(folder));
        all.files.extend(found);
    }
    Ok(all)
}

pub(super) fn build(sandbox: &Sandbox, case: &Case, sources: &Sources) -> Result<Finding> {
    let command = match case.recipe() {
        Recipe::Nothing => return Ok(Finding::skipped("the case builds nothing")),
        Recipe::Shell(line) => sandbox.shell(line),
        Recipe::Compile(compile) => {
            let program = case.behavior.program().expect("checked on loading").1;
            let folder = sandbox.root().join(&program).with_file_name("");
            // A patch that puts a file in the way fails by the linker's word.
            let _ = fs::create_dir_all(folder);
            let mut command = compiler(sandbox, compile);
            command.args(inputs(case, sources));
            // Libraries must follow the files that use them.
            command.args(compile.flags.iter().filter(|it| !it.is_empty()));
            command.arg("-o").arg(program);
            command
        }
    };
    let finished = sandbox.run(command, LIMIT)?;
    let output = sandbox.in_users_terms(&finished.output);
    let no_verdict =
        |cause: &str, fix| Error::cannot_judge(format!("{cause}\n{}", excerpt(&output)), fix);
    match finished.code {
        Some(0) => Ok(Finding::pass()),
        None => Err(no_verdict(
            "the build did not end in 30 minutes",
            "build less in the case",
        )),
        Some(126 | 127) => Err(no_verdict(
            "the build needs a program that cannot be run",
            "install it, or correct the case or CXX",
        )),
        Some(_) => match symptoms::machine_fault(&output) {
            Some(error) => Err(error),
            None => Ok(Finding::fail("the build failed").showing(&output)),
        },
    }
}

fn compiler(sandbox: &Sandbox, compile: &Compile) -> Command {
    let from_env = || std::env::var("CXX").ok().filter(|it| !it.trim().is_empty());
    let line = compile.compiler.clone().or_else(from_env);
    // As in make, the compiler is a shell's words.
    let mut command = sandbox.shell(&format!("{} \"$@\"", line.as_deref().unwrap_or("g++")));
    command
        .arg("sh")
        .args(compile.std.iter().map(|it| format!("-std={it}")));
    // Line tables let a sanitizer name the place.
    command.args(["-pthread", "-g1"]);
    command
}

/// The include path and the files to compile.
fn inputs(case: &Case, sources: &Sources) -> Vec<String> {
    let folders = sources.folders.iter().map(|it| format!("-I./{it}"));
    let is_compiled = |file: &&String| {
        let ending = file.rsplit_once('.').map_or("", |it| it.1);
        COMPILED.iter().any(|it| it.eq_ignore_ascii_case(ending))
    };
    let units = sources
        .files
        .iter()
        .chain(case.driver.iter().map(|it| &it.0));
    // A name that starts with `-` or `@` would be an option.
    let units = units
        .filter(is_compiled)
        .map(|it| match it.starts_with(['-', '@']) {
            true => format!("./{it}"),
            false => it.clone(),
        });
    let mut seen = BTreeSet::new();
    let all = folders.chain(units);
    all.filter(|it| seen.insert(it.clone())).collect()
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
        ["-f", "-W", "-O", "-std", "-static"]
            .iter()
            .any(|it| flag.starts_with(it))
            && !flag.starts_with("-Wl,")
    };
    let mut command = compiler(sandbox, compile);
    command
        .arg(source)
        .args(compile.flags.iter().filter(stands_alone));
    command.arg("-o").arg(&program);
    let check = |verb: &str, finished: Finished| {
        let (file, output) = (&case.file, excerpt(&finished.output));
        let cause =
            format!("{file}: with its `compile`, an empty program does not {verb}\n{output}");
        let fix = format!(
            "correct the standard and the flags, or {}",
            symptoms::INSTALL_RUNTIME
        );
        finished
            .passed()
            .then_some(())
            .ok_or_else(|| Error::cannot_judge(cause, fix))
    };
    check("build", sandbox.run(command, LIMIT)?)?;
    let mut run = sandbox.shell("\"$0\"");
    run.arg(program);
    check("run", sandbox.run(run, LIMIT)?)
}
