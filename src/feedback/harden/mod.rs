//! The loop: a prompt, an agent's new tests, and the checks that decide whether they are kept.

mod agent;
mod archive;
mod checks;
mod disguise;
mod edit;
mod outcome;
mod patch;
mod reply;
mod territory;

use std::collections::HashSet;
use std::time::Duration;

use super::evidence;
use super::prompt::{self, Prompt, Template, Wording};
use super::snapshot::Snapshot;
use crate::catalog::{Catalog, MutantId};
use crate::error::{Error, ErrorKind, Result};
use crate::report::Report;
use crate::run::{self, Requirements};
use crate::spec::Spec;
use crate::spec::junit::Case;
use crate::suite::{TestId, TestStatus};
use crate::text::phrase::counted;
use crate::text::printable::fence;
use crate::workspace::Workspace;
use agent::{Agent, Task, Work};
use archive::Archive;
use checks::{Halt, Standing, some};
pub(crate) use outcome::{Ending, Outcome};
use outcome::{Fault, Refusal, Round, Scores};
use patch::Patch;
use territory::Territory;

/// Tells the agent which round it is in.
pub(super) const ROUND_VARIABLE: &str = "MUTGRADE_ROUND";
const BRIEFING: &str = include_str!("briefing.md");

pub(crate) struct Plan<'a> {
    pub agent: &'a str,
    pub rounds: usize,
    /// For the whole loop, and for one start of the agent.
    pub time: Duration,
    pub agent_time: Duration,
    pub max_tokens: usize,
    /// Globs of files that are tests, whatever their names say.
    pub tests: &'a [String],
}

pub(crate) struct Hardened {
    pub outcome: Outcome,
    pub patch: Patch,
    /// Of the project with the patch.
    pub report: Report,
    /// What ended the loop early. The rounds before it stand.
    pub error: Option<Error>,
}

struct Loop<'a> {
    workspace: &'a Workspace<'a>,
    plan: &'a Plan<'a>,
    template: Template,
    territory: Territory,
    archive: Archive,
    /// The user's own code, which every verdict rests on.
    home: Snapshot,
    standing: Standing,
    /// Mutants that outlived a sound attempt. The others get their turn first.
    tried: HashSet<MutantId>,
    outcome: Outcome,
}

/// Writes only under `.mutgrade`.
pub(crate) fn harden(workspace: &Workspace, catalog: Catalog, plan: &Plan) -> Result<Hardened> {
    let (hardened, is_late) = workspace.within(plan.time, |workspace| {
        let mut run = Loop::start(workspace, catalog, plan)?;
        let first = run.standing.report.clone();
        let error = run.rounds().err();
        let Loop {
            mut outcome,
            standing,
            ..
        } = run;
        let Standing { patch, report, .. } = standing;
        outcome.only_shown_rose = report.only_shown_rose_since(&first);
        Ok(Hardened {
            outcome,
            patch,
            report,
            error,
        })
    })?;
    let is_stop = |it: &Error| it.kind() == ErrorKind::Interrupted;
    let mut hardened = hardened.map_err(|error: Error| match is_late && is_stop(&error) {
        true => Error::cannot_judge("the time ran out before the first round", "raise --time"),
        false => error,
    })?;
    if hardened
        .error
        .take_if(|it| is_late && is_stop(it))
        .is_some()
    {
        hardened.outcome.ending = Ending::Time;
    } else if let Some(error) = &hardened.error {
        hardened.outcome.ending = if is_stop(error) {
            Ending::Interrupted
        } else {
            Ending::Failed
        };
    }
    Ok(hardened)
}

impl<'a> Loop<'a> {
    fn start(workspace: &'a Workspace<'a>, catalog: Catalog, plan: &'a Plan<'a>) -> Result<Self> {
        let Workspace { root, config, .. } = *workspace;
        let (template, declared) = (
            Template::of(root, config)?,
            territory::declared(plan.tests)?,
        );
        let (archive, home) = (Archive::create(root)?, Snapshot::of_code(root));
        let report = run::judge_afresh(
            workspace,
            &catalog,
            Requirements::check(workspace, &catalog)?,
        )?;
        let opened = workspace.open(&catalog)?;
        let setup = opened.0.with(&catalog)?;
        workspace.keep(opened);
        let products = agent::products(&setup)?;
        Ok(Self {
            workspace,
            plan,
            template,
            territory: Territory::new(root, config, &catalog, &setup.commands, products, declared),
            home,
            tried: HashSet::new(),
            outcome: Outcome::new(&report, archive.folder.clone()),
            archive,
            standing: Standing {
                catalog,
                setup,
                report,
                patch: Patch::default(),
            },
        })
    }

    fn rounds(&mut self) -> Result<()> {
        for number in 1.. {
            if prompt::missed(&self.standing.report).is_empty() {
                self.outcome.ending = Ending::Done;
                break;
            } else if number > self.plan.rounds {
                break;
            }
            let round = self.round(number)?;
            self.workspace
                .observer
                .note(&format!("round {number}: {round}"));
            let fault = round.refusal.as_ref().map(|it| it.fault);
            self.outcome.rounds.push(round);
            if fault == Some(Fault::PossibleBug) {
                self.outcome.ending = Ending::PossibleBug;
                break;
            }
        }
        Ok(())
    }

    fn round(&mut self, round: usize) -> Result<Round> {
        let (prompt, text) = self.prompt()?;
        let offered: HashSet<_> = prompt.ids().cloned().collect();
        let file = |name: &str| format!("round-{round}/{name}");
        self.archive.keep(&file("prompt.md"), &text)?;
        let note = format!(
            "round {round}: the agent has {} to work on",
            counted(offered.len(), "mutant")
        );
        self.workspace.observer.note(&note);

        let agent = Agent {
            command: self.plan.agent,
            time: self.plan.agent_time,
        };
        let report = &self.standing.report.only(&offered);
        let mut work = agent.work(
            &self.standing.setup,
            &Task {
                round,
                prompt: &text,
                report,
            },
        )?;
        self.archive.keep(&file("reply.txt"), &work.reply)?;
        self.check_home()?;
        let mut sorted = self.territory.sort(std::mem::take(&mut work.edits));
        if sorted.tests.is_empty() && sorted.trespasses.is_empty() {
            let printed = self.territory.sort(work.printed());
            (sorted.tests, sorted.trespasses) = (printed.tests, printed.trespasses);
        }
        let change = self.standing.patch.next(self.workspace.root, sorted.tests);
        if !change.is_empty() {
            self.archive.keep(&file("change.patch"), change.text())?;
        } else if round == 1 && matches!(work.code, Some(126 | 127)) {
            let message = format!("the agent cannot start: {}", work.errors);
            return Err(Error::usage(message, "install it, or correct --agent"));
        }

        let (gained, refusal) = match self.judge(&work, &sorted.trespasses, &change) {
            Ok(next) => (self.keep(next)?, None),
            Err(Halt::Refused(refusal)) => (0, Some(self.with_requirements(refusal, &prompt)?)),
            Err(Halt::Failed(error)) => return Err(error),
        };
        let fault = refusal.as_ref().map(|it| it.fault);
        if matches!(fault, None | Some(Fault::KillsNothing | Fault::NoChange)) {
            self.tried.extend(offered);
        }
        Ok(Round {
            round,
            kept: refusal.is_none(),
            refusal,
            files: change.files(),
            dropped: sorted.litter,
            gained,
            scores: Scores::of(&self.standing.report),
        })
    }

    fn prompt(&mut self) -> Result<(Prompt, String)> {
        let Standing {
            catalog, report, ..
        } = &mut self.standing;
        let mut wanted = prompt::missed(report);
        let is_fresh = |it: &usize| !self.tried.contains(&report.mutants()[*it].mutant.id);
        if wanted.iter().any(is_fresh) {
            wanted.retain(is_fresh);
        }
        evidence::supply_from(self.workspace, catalog, report, &wanted, None)?;
        let mut ending = format!("\n{BRIEFING}");
        if let Some(refusal) = self
            .outcome
            .rounds
            .last()
            .and_then(|it| it.refusal.as_ref())
        {
            let words = fence(
                format!("{}\n\n{}", refusal.reason, refusal.output).trim(),
                Some("text"),
            );
            ending += &format!("\nThe last attempt was refused and undone:\n\n{words}\n");
        }
        let prompt = Prompt::new(self.workspace.root, report, &wanted)?;
        let write = |it: &Prompt| Ok(it.text(&self.template)? + &ending);
        prompt.cut(self.plan.max_tokens, write)
    }

    fn judge(&self, work: &Work, trespasses: &[String], change: &Patch) -> Result<Standing, Halt> {
        let failed = |reason| Refusal::new(Fault::AgentFailed, reason).with_output(&work.errors);
        let refusal = match work.code {
            _ if !trespasses.is_empty() => {
                let reason = format!("it changes more than tests: {}", some(trespasses));
                Refusal::new(Fault::NotOnlyTests, reason)
            }
            None => failed(format!(
                "the agent did not end in {:?}",
                self.plan.agent_time
            )),
            Some(code @ 1..) => {
                let last = work.errors.lines().last().map(|it| format!(": {it}"));
                failed(format!(
                    "the agent exited with {code}{}",
                    last.unwrap_or_default()
                ))
            }
            _ if change.is_empty() => Refusal::new(Fault::NoChange, "it changes no test"),
            _ => {
                return self.standing.advance(self.workspace, change);
            }
        };
        Err(refusal.into())
    }

    /// Gives a possible bug the requirements that its tests name, or else those of the prompt.
    fn with_requirements(&self, mut refusal: Refusal, prompt: &Prompt) -> Result<Refusal> {
        let Workspace { root, config, .. } = *self.workspace;
        let Some(path) = config
            .spec
            .as_ref()
            .filter(|_| refusal.fault == Fault::PossibleBug)
        else {
            return Ok(refusal);
        };
        let case = |name: &TestId| Case {
            name: name.to_string(),
            outcome: TestStatus::Failed,
            tags: Vec::new(),
        };
        let spec = Spec::read(root, path, config.spec_pattern.as_deref())?;
        let trace = spec.trace(&Vec::from_iter(refusal.tests.iter().map(case)));
        let named = trace.requirements.iter().filter(|it| !it.tests.is_empty());
        refusal.requirements = named.map(|it| Wording::new(&trace, it)).collect();
        if refusal.requirements.is_empty() {
            refusal.requirements = prompt.requirements();
        }
        Ok(refusal)
    }

    /// Gives the number of new kills.
    fn keep(&mut self, next: Standing) -> Result<usize> {
        self.check_home()?;
        let gained = next.detected_beyond(&self.standing).count();
        self.outcome.patch = Some(self.archive.keep("tests.patch", next.patch.text())?);
        self.standing = next;
        Ok(gained)
    }

    fn check_home(&self) -> Result<()> {
        let now = Snapshot::of_code(self.workspace.root);
        let Some(file) = now.changed_since(&self.home).pop_first() else {
            return Ok(());
        };
        Err(Error::cannot_judge(
            format!(
                "{file} changed in the project itself, so this round cannot be set beside the others"
            ),
            "if that was not you, the agent wrote outside its copy: check the file; then run again",
        ))
    }
}
