//! Judges a few mutants again, against today's tests.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};

use serde::Serialize;

use crate::catalog::{Catalog, Mutant, MutantId};
use crate::error::{Error, Result};
use crate::report::{Flags, Report};
use crate::run;
use crate::shell::quoted;
use crate::verdict::{Status, Verdict};
use crate::workspace::Workspace;

const SCHEMA: &str = "mutgrade-verification/1";

#[derive(Serialize)]
pub(crate) struct Verification {
    schema: &'static str,
    /// Whether every mutant is detected.
    pub passed: bool,
    mutants: Vec<Checked>,
    #[serde(skip)]
    catalog: Catalog,
}

#[derive(Serialize)]
struct Checked {
    #[serde(flatten)]
    mutant: Mutant,
    #[serde(flatten)]
    verdict: Verdict,
}

/// `last` is the latest report, which knows what its run held out.
pub(crate) fn verify(
    workspace: &Workspace,
    ids: &[String],
    last: Option<&Report>,
) -> Result<Verification> {
    let mut catalog = Catalog::with_ids(workspace.root, workspace.config, ids)?;
    let is_held_out = held_out_filter(&catalog, last);
    let mut wanted = HashSet::new();
    for id in ids {
        let mutant = catalog.find(id)?;
        if is_held_out(mutant) {
            return Err(Error::usage(
                format!(
                    "mutant {} is held out, so its verdict is not given",
                    mutant.id
                ),
                "verify the mutants of the prompt; `mutgrade run` gives the held-out score",
            ));
        }
        wanted.insert(mutant.id.clone());
    }
    drop(is_held_out);
    catalog.keep(&wanted);
    let options = run::Options {
        keeps_baseline: true,
        ..run::Options::default()
    };
    let report = run::judge(workspace, &catalog, options)?;
    let mutants = report.mutants().iter().map(|it| Checked {
        mutant: it.mutant.clone(),
        verdict: it.verdict.clone(),
    });
    Ok(Verification {
        schema: SCHEMA,
        passed: report.summary().detected() == wanted.len(),
        mutants: mutants.collect(),
        catalog,
    })
}

/// A filter for held-out mutants. The last report decides where it can, because that run may have
/// had the secret key that picks them.
pub(super) fn held_out_filter<'a>(
    catalog: &'a Catalog,
    last: Option<&'a Report>,
) -> impl Fn(&Mutant) -> bool {
    let judged = last.into_iter().flat_map(Report::mutants);
    let known: HashMap<_, _> = judged
        .filter_map(|it| Some((&it.mutant.id, it.held_out?)))
        .collect();
    move |mutant| (known.get(&mutant.id).copied()).unwrap_or_else(|| catalog.is_held_out(mutant))
}

/// The shell line that verifies these mutants, in any copy of the project.
pub(super) fn command<'a>(flags: &Flags, ids: impl Iterator<Item = &'a MutantId>) -> String {
    let ids: Vec<_> = ids.map(|it| quoted(&it.0)).collect();
    let mut words = vec!["mutgrade verify".to_owned()];
    words.extend(flags.skip_failing.then(|| "--skip-failing".to_owned()));
    let flags = flags.pairs().into_iter();
    words.extend(flags.map(|(flag, value)| format!("{flag} {}", quoted(&value))));
    let looks_like_flag = ids
        .iter()
        .any(|it| it.trim_start_matches(['\'', '"']).starts_with('-'));
    words.extend(looks_like_flag.then(|| "--".to_owned()));
    [words, ids].concat().join(" ")
}

impl Verification {
    /// Leaves a sandbox on disk for each mutant, with that mutant applied, and says where it is.
    pub fn keep_sandboxes(&self, workspace: &Workspace) -> Result<()> {
        for Checked { mutant, verdict } in &self.mutants {
            if verdict.status == Status::BadPattern {
                continue;
            }
            let (setup, mut sandbox) = workspace.open(&self.catalog)?;
            for part in mutant.parts() {
                let source = &self.catalog.sources[&part.file].bytes;
                sandbox.write_to_build(&*part.file, &part.apply(source))?;
            }
            let (build, test) = (setup.commands.build.as_deref(), setup.commands.test.line());
            let [copy, script] =
                sandbox.keep(&Vec::from_iter(build.into_iter().chain([&*test])))?;
            let (id, copy, script) = (
                &mutant.id,
                copy.display(),
                quoted(&script.to_string_lossy()),
            );
            (workspace.observer).note(&format!("kept: {id} in {copy}; test it with `sh {script}`"));
        }
        Ok(())
    }

    pub fn has(&self, id: &MutantId) -> bool {
        self.mutants.iter().any(|it| it.mutant.id == *id)
    }

    pub fn detected(&self) -> impl Iterator<Item = &MutantId> {
        let detected = (self.mutants.iter()).filter(|it| it.verdict.status.is_detected());
        detected.map(|it| &it.mutant.id)
    }

    /// Whether all that keeps it from passing is a runner that failed.
    pub fn is_undecided(&self) -> bool {
        let is_open = |it: &Checked| it.verdict.status == Status::Error;
        let open = self.mutants.iter().filter(|it| is_open(it)).count();
        open > 0 && open + self.detected().count() == self.mutants.len()
    }
}

impl Display for Verification {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Checked { mutant, verdict } in &self.mutants {
            let (status, id) = (verdict.status.to_string(), &mutant.id);
            write!(out, "{status:11}  {id}  {}:{}", mutant.file, mutant.line)?;
            write!(out, "  {}", mutant.operator)?;
            match (verdict.killed_by.iter().flatten().next(), &verdict.reason) {
                (Some(test), _) => writeln!(out, "  by {test}")?,
                (None, Some(reason)) => writeln!(out, "  {reason}")?,
                (None, None) => writeln!(out)?,
            }
        }
        let (detected, all) = (self.detected().count(), self.mutants.len());
        writeln!(out, "{detected} of {all} detected")
    }
}
