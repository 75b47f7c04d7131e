//! Running the user's commands on the unmutated project, and saying why when they fail.

use std::path::Path;
use std::time::Duration;

use super::blame::{NO_TEST_FAILED, Original, TestRun};
use super::reading::{Reading, excerpt, read, reports};
use super::roll::{Attended, Manner};
use crate::engine::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files::user_file;
use crate::project::TestLine;
use crate::sandbox::{Finished, Sandbox};
use crate::suite::Cause;

pub(super) const FLAKY_FIX: &str = "repair or deselect the flaky test, or have a higher `--repeat` \
    find it and set it apart; if tests share a port or a file outside the project, use `--jobs 1`";

/// Runs a `configure` or `build` line and keeps what it wrote.
pub(super) fn prepare(step: &str, line: Option<&str>, sandbox: &mut Sandbox) -> Result<Duration> {
    let Some(line) = line else {
        return Ok(Duration::ZERO);
    };
    let run = sandbox.run(sandbox.shell(line), Context::BASELINE_LIMIT)?;
    if !run.passed() {
        let (what, fix) = match read(&run, false) {
            Reading::MissingRunner => ("cannot start", "install what it names, or correct it"),
            _ => ("fails", "make it pass in the project, or correct it"),
        };
        let message = format!("the {step} command {what}, with nothing mutated");
        return Err(Error::cannot_judge(
            with_run(&message, line, &run, sandbox),
            fix,
        ));
    }
    sandbox.accept()?;
    Ok(run.elapsed)
}

/// How long the tests may take on the original.
pub(super) fn limit(context: &Context) -> Duration {
    match context.config.timeout {
        Some(_) => context.limit_for(Duration::ZERO),
        None => Context::BASELINE_LIMIT,
    }
}

/// Resets, but keeps what spares later runs work.
pub(super) fn keep_caches(sandbox: &mut Sandbox) -> Result<()> {
    sandbox.accept_only(is_cache)
}

/// Runs the tests on the original, without a reset.
pub(super) fn run(
    context: &Context,
    sandbox: &mut Sandbox,
    manner: Manner,
    limit: Duration,
) -> Result<Attended> {
    let test = TestRun {
        context,
        line: &context.commands.test,
        contents: &Original,
        manner,
        quiet: false,
        limit,
    };
    test.run(sandbox)
}

/// Runs the tests, which must pass, and keeps only what spares later runs work.
pub(super) fn test(context: &Context, sandbox: &mut Sandbox) -> Result<Duration> {
    let (limit, roster) = (limit(context), &context.inquiry.roster);
    let manner = match roster.trusts_all() && !roster.prefers_roll_call() {
        true => Manner::Given,
        false => Manner::of(context),
    };
    // Their steps run without them, and whoever watches must see that the tests rest on them.
    for script in &context.commands.test.scripts {
        let _ = user_file::open(sandbox.root().join(script));
    }
    let attended = run(context, sandbox, manner, limit)?;
    let (reading, run) = (attended.reading(roster, false), attended.run);
    let mut kind = ErrorKind::CannotJudge;
    let (message, fix) = match reading {
        Reading::Passed | Reading::Gate => {
            roster.note_reports(reports(&run.output));
            keep_caches(sandbox)?;
            return Ok(run.elapsed);
        }
        Reading::TimedOut => (
            format!("the tests do not end in {limit:.0?}, with nothing mutated"),
            "give a command that does not wait for changes, or raise `timeout` in mutgrade.toml",
        ),
        Reading::NoTests => (
            "the test command runs no test".into(),
            "add tests, or give the right command with `--test` or as `test` in mutgrade.toml",
        ),
        Reading::MissingRunner => (
            "the test runner is missing".into(),
            "install it, or give the right command with `--test` or as `test` in mutgrade.toml",
        ),
        Reading::Broken(reason) if reading != NO_TEST_FAILED => {
            (reason.into(), "give a command that runs only the tests")
        }
        Reading::Failed(Cause::Memory, _) => (
            "the tests run out of memory with nothing mutated".into(),
            "raise `memory_limit` in mutgrade.toml, or set it to 0",
        ),
        _ => {
            kind = ErrorKind::RedTests;
            (
                "the tests fail with nothing mutated".into(),
                "make them pass first, in a copy of the project too: on a red suite every mutant \
                 would look killed",
            )
        }
    };
    let TestLine {
        given, left_out, ..
    } = &context.commands.test;
    let message = match left_out.is_empty() {
        true => message,
        false => format!("{message}, when run without {}", left_out.join(", ")),
    };
    let error = Error::new(kind, with_run(&message, given, &run, sandbox), fix);
    sandbox.reset()?;
    Err(error)
}

/// The error for tests that passed on the original and now fail on it.
pub(super) fn flaky(context: &Context, run: &Finished, sandbox: &Sandbox) -> Error {
    let message = "the tests are flaky: they passed with nothing mutated, and now fail so";
    Error::red_tests(
        with_run(message, &context.commands.test.given, run, sandbox),
        FLAKY_FIX,
    )
}

fn with_run(message: &str, line: &str, run: &Finished, sandbox: &Sandbox) -> String {
    let output = excerpt(&sandbox.in_users_terms(&run.output));
    let ending = run
        .code
        .map_or_else(String::new, |it| format!(" (exit {it})"));
    let quoted: String = output.lines().map(|it| format!("\n  | {it}")).collect();
    format!("{message}\n  $ {line}{ending}{quoted}")
}

/// A cache that is keyed by content. `path` is from the sandbox's home.
pub(super) fn is_tool_cache(path: &Path) -> bool {
    let in_temp = path
        .strip_prefix("live/tmp")
        .ok()
        .and_then(|it| it.to_str());
    let tools = ["jest", "tsx-", "node-compile-cache"];
    in_temp.is_some_and(|it| tools.iter().any(|tool| it.starts_with(tool)))
}

/// Object files and caches keyed by content, which a test command that also builds leaves behind.
/// Any other leftover could change what a later test does.
fn is_cache(path: &Path) -> bool {
    let extension = path.extension().and_then(|it| it.to_str());
    let name = path.file_name().and_then(|it| it.to_str());
    matches!(extension, Some("o" | "d" | "a" | "so" | "gch" | "pch"))
        || matches!(name, Some(".ninja_log" | ".ninja_deps"))
        || is_tool_cache(path)
}
