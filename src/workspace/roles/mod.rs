//! Finding out which steps of a test line are tests, which the tests need, and which only check
//! the code's text. What a step does decides that, and never its name.

mod trial;

use std::path::Path;

use regex::regex;

use crate::catalog::Catalog;
use crate::error::Result;
use crate::project::{Call, Commands, Role, TestLine};
use crate::sandbox::{Sandbox, is_binary};
use crate::workspace::Context;
use crate::workspace::test_run::outcome::{ends_green, summaries};
use trial::{Observation, Trial};

/// The number of the build command among the steps.
const BUILD: usize = usize::MAX;

/// Gives each step of the test line its role, and takes out those that are no tests.
/// A line with nothing to find out makes no call of `new_sandbox`.
pub(super) fn sort(
    commands: &mut Commands,
    root: &Path,
    catalog: &Catalog,
    new_sandbox: &dyn Fn() -> Result<Sandbox>,
) -> Result<()> {
    let is_compiled = (catalog.sources.values()).any(|it| it.language.is_compiled());
    if is_compiled {
        know_programs(&mut commands.test, root);
    }
    let mut calls_make = false;
    let script = commands.test.written_out(root, &mut |_| {
        calls_make = !is_compiled;
        None
    });
    let has_doubts = |line: &TestLine| {
        let calls = line.work();
        calls.len() > 1 && calls.iter().any(|it| is_doubtful(it, is_compiled))
    };
    let hides_runner = |line: &TestLine| !is_compiled && line.roles().contains(&Role::Runner);
    let is_worthwhile = |line: &TestLine| has_doubts(line) || hides_runner(line);
    if !calls_make && !has_doubts(&commands.test) && !script.as_ref().is_some_and(is_worthwhile) {
        return Ok(());
    }
    let Some((mut trial, build)) = prepare(commands, catalog, new_sandbox()?)? else {
        return Ok(());
    };
    let script = match calls_make {
        true => with_recipes(&commands.test, root, &trial.sandbox)?,
        false => script,
    };
    if let Some(mut line) = script.filter(is_worthwhile) {
        let start = trial.sandbox.checkpoint();
        if is_compiled {
            know_programs(&mut line, root);
        }
        let is_sound = sort_line(&mut line, &mut trial, build.as_ref(), is_compiled)?;
        if is_sound && (hides_runner(&line) || line.left_out != commands.test.left_out) {
            commands.test = line;
            return Ok(());
        }
        trial.sandbox.return_to(&start)?;
        trial.forget_all_but(BUILD);
    }
    if has_doubts(&commands.test) {
        sort_line(&mut commands.test, &mut trial, build.as_ref(), is_compiled)?;
    }
    Ok(())
}

/// A program in the project that is compiled, or is yet to be, is no linter.
fn know_programs(line: &mut TestLine, root: &Path) {
    let role = |call: &Call| {
        let (word, path) = (&call.words[0], root.join(&call.words[0]));
        let is_own = word.contains('/') && !word.contains([' ', '$']) && path.starts_with(root);
        match call.role() {
            Role::Unknown if is_own && (is_binary(&path) || !path.exists()) => Role::Program,
            role => role,
        }
    };
    line.assign(&Vec::from_iter(line.work().iter().map(|it| Some(role(it)))));
}

fn is_doubtful(call: &Call, is_compiled: bool) -> bool {
    // Trying a build tool would cost a whole build, and none would be left out.
    let builds =
        call.is_compiler() || regex!(r"^(ar|cmake|g?make|meson|ninja)$").is_match(call.program());
    call.role() == Role::Unknown && !(is_compiled && builds)
}

/// `None` if `configure` or `build` fails, which the baseline will explain.
fn prepare<'a>(
    commands: &Commands,
    catalog: &'a Catalog,
    sandbox: Sandbox,
) -> Result<Option<(Trial<'a>, Option<Observation>)>> {
    if let Some(line) = &commands.configure
        && !(sandbox.run(sandbox.shell(line), Context::BASELINE_LIMIT)?).passed()
    {
        return Ok(None);
    }
    let mut trial = Trial::new(sandbox, catalog)?;
    let build = commands.build.as_ref();
    let build = build.map(|it| trial.observe(BUILD, it, true)).transpose()?;
    let is_built = build.as_ref().is_none_or(|it| it.run.passed());
    Ok(is_built.then_some((trial, build)))
}

/// Every source is newer than its products by now, so make names all that any mutant would need.
fn with_recipes(line: &TestLine, root: &Path, sandbox: &Sandbox) -> Result<Option<TestLine>> {
    let mut failure = None;
    let written = line.written_out(root, &mut |question| {
        let run = sandbox.run(sandbox.shell(question), Context::BASELINE_LIMIT);
        let run = run.map_err(|error| failure = Some(error)).ok()?;
        let answer = str::from_utf8(&run.raw).ok().filter(|_| run.passed())?;
        Some(answer.replace(sandbox.root().to_str()?, root.to_str()?))
    });
    let home = sandbox.folder().to_string_lossy();
    failure.map_or(Ok(written.filter(|it| !it.in_full().contains(&*home))), Err)
}

/// False if the steps of a script do not pass when they are run one by one.
fn sort_line(
    line: &mut TestLine,
    trial: &mut Trial,
    build: Option<&Observation>,
    is_compiled: bool,
) -> Result<bool> {
    let calls = line.work();
    let mut steps = Vec::<Step>::new();
    for call in &calls {
        let is_doubtful = is_doubtful(call, is_compiled);
        let may_be_needed = |it: &Step| it.is_doubtful && it.did(|it| it.has_written);
        let is_wanted = calls[steps.len()..]
            .iter()
            .any(|it| self::is_doubtful(it, is_compiled))
            || steps.iter().any(may_be_needed)
            || !line.scripts.is_empty()
            || trial.sandbox.may_write_outside();
        let observe = || trial.observe(steps.len(), &call.alone().given, is_doubtful);
        let observed = is_wanted.then(observe).transpose()?;
        steps.push(Step {
            role: Some(call.role()),
            is_doubtful,
            observed,
        });
    }
    if !steps
        .iter()
        .any(|it| it.tests() || !it.is_doubtful && it.role == Some(Role::Unknown))
    {
        return Ok(false);
    }
    let is_open = trial.sandbox.may_write_outside();
    for index in (0..steps.len()).rev() {
        steps[index].role = role_of(index, &steps, build, is_open);
    }
    line.assign(&Vec::from_iter(steps.iter().map(|it| it.role)));
    let missing = calls
        .iter()
        .zip(&steps)
        .filter(|it| it.1.did(Observation::is_missing));
    for name in missing.map(|it| it.0.name()) {
        let entry = line.left_out.iter_mut().find(|it| **it == name);
        entry.into_iter().for_each(|it| *it += " (not installed)");
    }
    let has_failed = |it: &Observation| !it.run.passed() && !ends_green(&it.run);
    Ok(!steps
        .iter()
        .any(|it| it.role.is_some() && it.did(has_failed)))
}

struct Step {
    /// `None` once it is left out.
    role: Option<Role>,
    is_doubtful: bool,
    /// `None` if there was no need to run it.
    observed: Option<Observation>,
}

impl Step {
    fn did(&self, what: impl FnOnce(&Observation) -> bool) -> bool {
        self.observed.as_ref().is_some_and(what)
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
