//! What the steps of a test line are for, judging by what each did when it ran alone.

use super::trial::{Observation, Trial};
use crate::error::Result;
use crate::project::{Call, Dependence, Role, TestLine, is_compiler};
use crate::workspace::test_run::outcome::{ends_green, summaries};

/// The number of the build command among the steps.
pub(super) const BUILD: usize = usize::MAX;

/// Whether only a trial can show what the step is for.
pub(super) fn is_doubtful(call: &Call, is_compiled: bool) -> bool {
    call.role() == Role::Unknown && !(is_compiled && is_build_tool(call.program()))
}

/// Trying one would cost a whole build, and none would be left out.
pub(super) fn is_build_tool(name: &str) -> bool {
    is_compiler(name) || regex::regex!(r"^(ar|cmake|g?make|meson|ninja)$").is_match(name)
}

/// Runs the steps one by one, as far as any is in doubt, or with `runs_all` to the end.
pub(super) fn observe(line: &TestLine, trial: &mut Trial, runs_all: bool) -> Result<Vec<Step>> {
    let (calls, is_compiled) = (line.work(), trial.is_compiled());
    let mut steps = Vec::<Step>::new();
    for call in &calls {
        let is_doubtful = is_doubtful(call, is_compiled);
        let may_be_needed = |it: &Step| it.is_doubtful && it.did(|it| it.has_written);
        let is_wanted = calls[steps.len()..]
            .iter()
            .any(|it| self::is_doubtful(it, is_compiled))
            || steps.iter().any(may_be_needed)
            || runs_all
            || trial.sandbox.may_write_outside();
        let observe = || trial.observe(steps.len(), &call.alone().given, is_doubtful);
        let observed = is_wanted.then(observe).transpose()?;
        steps.push(Step {
            role: Some(call.role()),
            is_doubtful,
            observed,
        });
    }
    Ok(steps)
}

/// Gives each step of `line` its role, and takes out those that are no tests.
/// False if none is a test, or if one that stays has failed.
pub(super) fn assign(
    line: &mut TestLine,
    steps: &mut [Step],
    build: Option<&Observation>,
    is_open: bool,
) -> bool {
    let calls = line.work();
    if !steps
        .iter()
        .any(|it| it.tests() || !it.is_doubtful && it.role == Some(Role::Unknown))
    {
        return false;
    }
    for index in (0..steps.len()).rev() {
        steps[index].role = role_of(index, steps, build, is_open);
    }
    line.note_dependences(&dependences(&calls, steps, is_open));
    line.assign(&Vec::from_iter(steps.iter().map(|it| it.role)));
    let missing = calls
        .iter()
        .zip(&*steps)
        .filter(|it| it.1.did(Observation::is_missing));
    for name in missing.map(|it| it.0.name()) {
        let entry = line.left_out.iter_mut().find(|it| **it == name);
        entry.into_iter().for_each(|it| *it += " (not installed)");
    }
    let has_failed = |it: &Observation| !it.run.passed() && !ends_green(&it.run);
    !steps
        .iter()
        .any(|it| it.role.is_some() && it.did(has_failed))
}

/// What each step that was run depends on. With `is_open`, a build may be where no watch sees it.
fn dependences(calls: &[Call], steps: &[Step], is_open: bool) -> Vec<Option<Dependence>> {
    let mut all = Vec::<Option<Dependence>>::new();
    for step in steps {
        let is_build = |at: &usize| {
            all.get(*at)
                .is_none_or(|it| it.unwrap_or(calls[*at].dependence()) != Dependence::None)
        };
        let dependence = |observed: &Observation| {
            let makers = Vec::from_iter(observed.inputs.iter().filter_map(|at| steps.get(*at)));
            // Runners share their caches, and each is tried alone before it counts as a suite.
            let is_peer = |it: &Step| [it.role, step.role] == [Some(Role::Runner); 2];
            let is_tied = makers.iter().any(|it| it.decides() && !is_peer(it))
                || match step.role {
                    Some(Role::Support) => {
                        observed.runs_code || observed.programs.iter().any(|it| it.listens)
                    }
                    Some(Role::Program) => !observed.runs_code,
                    _ => false,
                };
            let uses_sources = observed.reads_source || observed.runs_code;
            if is_tied && step.role.is_some() {
                Dependence::OtherSteps
            } else if is_open
                || observed.inputs.iter().any(is_build)
                || !step.decides() && uses_sources
            {
                Dependence::Build
            } else {
                Dependence::None
            }
        };
        all.push(step.observed.as_ref().map(dependence));
    }
    all
}

pub(super) struct Step {
    /// `None` once it is left out.
    pub role: Option<Role>,
    pub is_doubtful: bool,
    /// `None` if there was no need to run it.
    pub observed: Option<Observation>,
}

impl Step {
    pub fn did(&self, what: impl FnOnce(&Observation) -> bool) -> bool {
        self.observed.as_ref().is_some_and(what)
    }

    /// Whether its role lets its failure kill a mutant.
    pub fn decides(&self) -> bool {
        matches!(
            self.role,
            Some(Role::Runner | Role::Program | Role::Unknown)
        )
    }

    fn tests(&self) -> bool {
        matches!(self.role, Some(Role::Runner | Role::Program)) || self.did(|it| it.runs_code)
    }
}

/// The steps after `index` have their roles. With `is_open`, a step may write where no watch sees it.
fn role_of(
    index: usize,
    steps: &[Step],
    build: Option<&Observation>,
    is_open: bool,
) -> Option<Role> {
    let (before, step, after) = (&steps[..index], &steps[index], &steps[index + 1..]);
    let Some(observed) = step.observed.as_ref().filter(|_| step.is_doubtful) else {
        return step.role;
    };
    let mut later = after.iter().filter(|it| it.role.is_some());
    let precedes_tests = later.clone().any(|it| it.role != Some(Role::Support));
    let is_needed = later.any(|it| it.did(|it| it.inputs.contains(&index)));
    let has_runner = steps.iter().any(|it| it.role == Some(Role::Runner));
    let mut makers = observed.inputs.iter().map(|at| match steps.get(*at) {
        Some(maker) => maker.observed.as_ref(),
        None => build,
    });
    // What was built without the marker can be run without a mark.
    let may_run_unseen = makers.any(|it| it.is_some_and(|it| it.minds_text))
        || observed.minds_text && observed.inputs.contains(&BUILD);
    if summaries(&observed.run.output) > 0 || may_run_unseen && !is_needed {
        Some(Role::Unknown)
    } else if observed.runs_code {
        Some(if observed.minds_text {
            Role::Support
        } else {
            Role::Program
        })
    } else if is_needed {
        Some(Role::Support)
    } else if observed.reads_source {
        let reads_source = |it: &Step| it.tests() && it.did(|it| it.reads_source);
        let may_be_needed = is_open && precedes_tests && !after.iter().any(reads_source);
        may_be_needed.then_some(Role::Support)
    } else if observed.is_missing() {
        None
    } else if precedes_tests {
        Some(Role::Support)
    } else {
        role_after_tests(observed, before, has_runner)
    }
}

/// For a step after the tests that neither reads the code nor runs it.
fn role_after_tests(observed: &Observation, before: &[Step], has_runner: bool) -> Option<Role> {
    let makers = Vec::from_iter(observed.inputs.iter().map(|at| before.get(*at)));
    let is_runner =
        |it: &Step| it.role == Some(Role::Runner) || it.did(|it| summaries(&it.run.output) > 0);
    let is_program = |it: &Step| it.tests() && !is_runner(it);
    let prepares = |it: &Step| !it.tests() && !it.did(|it| it.reads_source);
    if makers.iter().any(|it| it.is_some_and(is_program)) {
        // It checks what a program has written, as `diff` does.
        Some(Role::Program)
    } else if !makers.is_empty() && makers.iter().all(|it| it.is_some_and(is_runner)) {
        // It checks a runner's own report, as a coverage threshold does.
        None
    } else if makers.is_empty()
        && observed.run.passed()
        && before.iter().any(Step::tests)
        && !before.iter().any(prepares)
    {
        None
    } else {
        Some(if has_runner {
            Role::Support
        } else {
            Role::Program
        })
    }
}
