//! Proving that a missed mutant compiles to what the original does, so that no test could kill it.

use std::time::Duration;

use serde_json::json;

use super::ledger::Ledger;
use crate::engine::{self, Context, Engine, Plain, Refusal};
use crate::error::Result;
use crate::sandbox::{self, Sandbox};
use crate::verdict::{Status, Verdict};

const LIMIT: Duration = Duration::from_secs(600);

pub(super) fn prove(
    context: &Context,
    ledger: &Ledger,
    plain: &Plain,
    sandbox: &mut Sandbox,
) -> Result<()> {
    let mut missed = ledger.select(|verdict| verdict.is_some_and(|it| it.status.is_missed()));
    missed.retain(|&it| !ledger.is_final(it));
    let record = |mutants: Vec<usize>, reason| {
        for mutant in mutants {
            let verdict = Verdict::because(Status::Equivalent, reason);
            let engine = ledger.verdict(mutant).and_then(|it| it.engine);
            ledger.record(mutant, Verdict { engine, ..verdict });
        }
    };
    record(
        same_bytecode(context, &missed, sandbox)?,
        "it compiles to the same bytecode",
    );
    if context.config.compare_objects {
        // Starting `plain` takes back what a faster engine has built.
        if let Err(Refusal::Stop(error)) = plain.start(sandbox) {
            return Err(error);
        }
        let missed: Vec<_> = missed
            .iter()
            .filter_map(|&it| Some((it, ledger.verdict(it)?)))
            .collect();
        record(
            engine::same_objects(context, &missed, sandbox)?,
            "it compiles to the same optimised objects",
        );
    }
    Ok(())
}

/// Asks the project's own Python. If that cannot be run, nothing is proved.
fn same_bytecode(context: &Context, missed: &[usize], sandbox: &mut Sandbox) -> Result<Vec<usize>> {
    let python = missed.iter().map(|&index| (index, context.mutants[index]));
    let edits: Vec<_> = python
        .filter(|(_, mutant)| &*mutant.language == "python")
        .map(|(index, mutant)| {
            json!({
                "index": index,
                "file": mutant.file,
                "span": [mutant.start_byte, mutant.end_byte],
                "context": [mutant.context.start, mutant.context.end],
                "replacement": mutant.replacement_bytes(),
            })
        })
        .collect();
    let (Some(python), false) = (context.commands.python(), edits.is_empty()) else {
        return Ok(Vec::new());
    };
    let files = ["same_bytecode.py", "edits.json", "equal.json"];
    let [script, question, answer] = files.map(|name| sandbox.scratch().join(name));
    std::fs::write(&script, include_str!("same_bytecode.py")).map_err(sandbox::failure)?;
    std::fs::write(&question, json!(edits).to_string()).map_err(sandbox::failure)?;
    let mut command = sandbox.shell(&python);
    command
        .args(["sh", "-I", "-S"])
        .args([&script, &question, &answer]);
    sandbox.run(command, LIMIT)?;
    let equal = std::fs::read(answer).unwrap_or_default();
    Ok(serde_json::from_slice(&equal).unwrap_or_default())
}
