//! Making the one build, through the project's own commands, and deciding which mutants are in it.
//!
//! A file that fails is written again as a draft, whose errors show which mutants to take out.

mod blame;
mod diagnostics;
mod findings;
mod invalid;
mod recovery;
mod statics;
mod unit;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bstr::ByteSlice;

use super::harness::{Harness, build_limit};
use super::plan::{FilePlan, NO_SWITCH, Numbering, Reason};
use super::suite::Suite;
use super::switch::Flag;
use crate::catalog::Mutant;
use crate::engine::NoVerdict;
use crate::error::Result;
use crate::shell::Finished;
use crate::verdict::{Status, Verdict};
use crate::workspace::Context;
use findings::Findings;
use unit::Unit;

/// Where a mutant is judged.
pub(super) enum Placement {
    /// It is in the build.
    Switched {
        reach: Flag,
        /// Why a miss must be confirmed by a build of its own.
        doubt: Option<Reason>,
        /// Why it needs a build of its own if a test reaches it.
        hazard: Option<Reason>,
    },
    /// It needs no run.
    Decided(Verdict),
    /// `plain` has to build it.
    BuiltAlone(Reason),
}

pub(super) struct Build<'a> {
    units: Vec<Unit<'a>>,
    /// By the mutant's index.
    pub placements: Vec<Placement>,
}

/// A command that has failed.
struct Compilation {
    line: String,
    run: Finished,
}

impl Compilation {
    fn first_failure(harness: &Harness, lines: &[String]) -> Result<Option<Self>> {
        for line in lines {
            let run = harness
                .survey_logged(&keep_going(line), build_limit(harness.context)?)?
                .run;
            if !run.passed() {
                let line = line.clone();
                return Ok(Some(Self { line, run }));
            }
        }
        Ok(None)
    }
}

/// Has make go on to the other files after an error, which saves rounds.
fn keep_going(line: &str) -> String {
    format!("export GNUMAKEFLAGS=\"$GNUMAKEFLAGS -k\"\n{line}")
}

impl<'a> Build<'a> {
    /// Leaves the build accepted in the harness's sandbox.
    pub fn make(
        context: &'a Context<'a>,
        harness: &mut Harness,
    ) -> Result<(Self, Suite), NoVerdict> {
        let mut build = Self::plan(context)?;
        let mut findings = Findings::default();
        let suite = loop {
            match build.round(harness, &mut findings)? {
                Err(failure) => recovery::recover(&mut build.units, harness, &failure)?,
                Ok(Some(suite)) => break suite,
                Ok(None) => {}
            }
        };
        let run_by_build = findings.run_by_build(harness, &suite)?;
        let commands = context.commands;
        let test = findings.test_builds.then(|| commands.test.line());
        let steps: Vec<_> = commands.build.iter().cloned().chain(test).collect();
        for (mutant, verdict) in invalid::confirm(harness, &mut build.units, &steps)? {
            build.placements[mutant] = Placement::Decided(verdict);
        }
        build.admit_switched(context, &run_by_build, statics::run_code(harness, &suite));
        build.announce(context)?;
        Ok((build, suite))
    }

    fn plan(context: &'a Context<'a>) -> Result<Self> {
        let opened = &context.baseline()?.opened;
        let mut by_file: BTreeMap<&Arc<str>, Vec<(usize, &Mutant)>> = BTreeMap::new();
        let mut placements = Vec::new();
        for (index, &mutant) in context.mutants.iter().enumerate() {
            placements.push(if !opened.contains(&mutant.file) {
                Placement::Decided(Verdict::because(
                    Status::NoCoverage,
                    "no test loads its file",
                ))
            } else if !mutant.is_compiled() {
                Placement::BuiltAlone("they are not C or C++")
            } else {
                by_file
                    .entry(&mutant.file)
                    .or_default()
                    .push((index, mutant));
                Placement::BuiltAlone(NO_SWITCH)
            });
        }
        let units = by_file
            .into_iter()
            .enumerate()
            .map(|(number, (file, mut mutants))| {
                mutants.retain(|(_, it)| !it.needs_plain());
                let source = &context.catalog.sources[file];
                let plan = FilePlan::new(source, &mutants, context.mutants.len());
                Unit::new(file.clone(), plan, &source.bytes, number)
            });
        let units = units.collect();
        Ok(Self { units, placements })
    }

    /// Builds and tests the files as they are now planned. Gives no suite if some were drafts.
    fn round(
        &mut self,
        harness: &mut Harness,
        findings: &mut Findings,
    ) -> Result<Result<Option<Suite>, Compilation>, NoVerdict> {
        if self.units.iter().all(|it| it.plan.switched.is_empty()) {
            return Err(NoVerdict::Unfit("no mutant fits behind a switch".into()));
        }
        for unit in &mut self.units {
            unit.write(harness)?;
        }
        let (commands, limit) = (harness.context.commands, build_limit(harness.context)?);
        harness.sandbox.accept()?;
        if let Some(line) = commands.build.clone() {
            let survey = harness.survey_logged(&keep_going(&line), limit)?;
            harness.sandbox.accept()?;
            findings.reached_in_build.extend(survey.usual.reached);
            findings.launches_in_build.extend(survey.launches);
            if !survey.run.passed() {
                let run = survey.run;
                return Ok(Err(Compilation { line, run }));
            }
        }
        let (line, readers) = (commands.test.line(), Suite::watch_sources(harness)?);
        let survey = harness.survey_logged(&line, limit)?;
        let reads_sources = !readers.opened().is_empty();
        findings.test_builds |= harness.keep_products()? || reads_sources;
        findings.reached_in_test.clone_from(&survey.usual.reached);
        findings.launches_in_test.push(survey.launches.clone());
        Ok(if !survey.run.passed() {
            let run = survey.run;
            Err(Compilation { line, run })
        } else if self.units.iter().any(|it| it.draft.is_some()) {
            Ok(None)
        } else {
            let reusable = Some(survey).filter(|_| !findings.test_builds);
            Ok(Some(Suite::survey(harness, reusable)?))
        })
    }

    fn admit_switched(
        &mut self,
        context: &Context,
        run_by_build: &BTreeSet<Flag>,
        has_statics: bool,
    ) {
        let sources = context.catalog.sources.values();
        let shows_lines = sources.into_iter().any(|source| {
            let words = ["__LINE__", "__builtin_LINE", "source_location"];
            words.iter().any(|it| source.bytes.contains_str(it))
        });
        for Unit { plan, .. } in &self.units {
            for (&index, switched) in &plan.switched {
                let (mutant, reach) = (context.mutants[index], plan.reach_flag(index));
                let lines = |text: &str| text.matches('\n').count();
                let doubt = if switched.is_constexpr {
                    Some("the compiler may also evaluate their function, so each is built alone")
                } else if switched.drops_a_capture {
                    Some("they may change what a lambda captures, so each is built alone")
                } else if shows_lines && lines(&mutant.original) != lines(&mutant.replacement) {
                    Some("they move lines whose numbers the code can see, so each is built alone")
                } else if has_statics {
                    Some("they may leave a template's static member out, so each is built alone")
                } else {
                    None
                };
                let hazard = (switched.leaves_unset)
                    .then_some("they may leave a variable unset, so each is built alone");
                self.placements[index] = match run_by_build.contains(&reach) {
                    true => Placement::BuiltAlone(
                        "the build itself runs their code, so each is built alone",
                    ),
                    false => Placement::Switched {
                        reach,
                        doubt,
                        hazard,
                    },
                };
            }
        }
    }

    fn announce(&self, context: &Context) -> Result<()> {
        let count =
            |picks: fn(&Placement) -> bool| self.placements.iter().filter(|it| picks(it)).count();
        let switched = count(|it| matches!(it, Placement::Switched { .. }));
        let invalid =
            count(|it| matches!(it, Placement::Decided(it) if it.status == Status::Invalid));
        let mut line = format!("one build holds {switched} mutants; {invalid} do not compile");
        let rebuilt = count(|it| matches!(it, Placement::BuiltAlone(_)));
        if rebuilt > 0 {
            let each = context.baseline()?.build_time + context.baseline()?.test_time;
            line += &format!("; {rebuilt} need a build each, of up to {each:.1?}");
        }
        (context.note)(&line);
        Ok(())
    }

    /// Makes the same build in another sandbox.
    pub fn repeat(&self, harness: &mut Harness) -> Result<bool> {
        for unit in self.units.iter().filter(|it| !it.plan.switched.is_empty()) {
            let rendering = unit
                .plan
                .render(&harness.switch.header(), Numbering::Original);
            harness
                .sandbox
                .write_to_build(&*unit.file, &rendering.text)?;
        }
        let line = harness.context.commands.build.as_slice();
        let failure = Compilation::first_failure(harness, line)?;
        harness.sandbox.accept()?;
        Ok(failure.is_none())
    }
}
