//! The adapter for Vitest.

use std::path::Path;

use include_dir::Dir;
use serde_json::Value;

use super::tool_call::{ToolCall, is_among};
use crate::engine::Context;
use crate::engine::warm::{Adapter, Launch};
use crate::project::Invocation;

const PROGRAM: &[&str] = &["vitest", "vitest.mjs"];

/// Vitest reads these itself in the worker. They select the same tests whatever the mutant is.
const OPTIONS: &str = "run c config configLoader r root dir mode project workspace exclude shard \
    t testNamePattern tagsFilter passWithNoTests allowOnly environment dom globals u update \
    pool poolOptions isolate fileParallelism maxWorkers minWorkers maxConcurrency sequence \
    testTimeout hookTimeout teardownTimeout retry bail expect dangerouslyIgnoreUnhandledErrors \
    coverage typecheck reporter reporters outputFile silent color clearScreen cache diff \
    hideSkippedTests expandSnapshotDiff slowTestThreshold logHeapUsage printConsoleTrace \
    disableConsoleIntercept includeTaskLocation watch";

const OTHER_COMMANDS: &[&str] = &["bench", "dev", "doctor", "init", "list", "related", "watch"];

pub(in crate::engine) struct Vitest;

impl Adapter for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn recognises(&self, test: &Invocation) -> bool {
        ToolCall::find(test, PROGRAM).is_some()
    }

    fn files(&self) -> &'static Dir<'static> {
        &super::WORKER
    }

    fn plan(&self, context: &Context) -> Value {
        super::plan(context)
    }

    fn launch(
        &self,
        test: &Invocation,
        scratch: &Path,
        _context: &Context,
    ) -> Result<Launch, String> {
        let call = ToolCall::find(test, PROGRAM).ok_or("the command does not call Vitest")?;
        if let Some(command) = call.args.first().filter(|it| OTHER_COMMANDS.contains(it)) {
            return Err(format!("it does not know the command `vitest {command}`"));
        }
        call.check_options(OPTIONS)?;
        Ok(call.launch(&scratch.join("vitest/worker.cjs")))
    }

    fn roll_call(&self, test: &Invocation, scratch: &Path) -> Option<Invocation> {
        let mut call = ToolCall::find(test, PROGRAM)?;
        call.drop_options("bail reporter reporters", |it| !it.starts_with('-'));
        call.args = without_checks(&call.args);
        let reporter = format!("--reporter={}", scratch.join("roll/vitest.mjs").to_str()?);
        Some(call.with(&[
            "--coverage.enabled=false",
            "--typecheck.enabled=false",
            "--bail=0",
            "--reporter=default",
            &reporter,
        ]))
    }
}

/// Takes out what switches coverage and type checks on or off. Their other settings do no harm.
fn without_checks<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let (mut kept, mut words) = (Vec::new(), args.iter().copied().peekable());
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or(word);
        if is_among(name, "coverage typecheck") && !name.trim_end_matches(".enabled").contains('.')
        {
            words.next_if(|it| matches!(*it, "true" | "false"));
        } else {
            kept.push(word);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_the_switches_of_checks_and_keeps_test_paths() {
        let line = "--coverage a --typecheck.enabled true b --coverage.provider v8 --no-coverage";
        let kept = without_checks(&line.split(' ').collect::<Vec<_>>());
        assert_eq!(kept.join(" "), "a b --coverage.provider v8");
    }
}
