//! Seeing through the shell, make and CTest to the programs that a test command runs.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::super::build;
use super::super::rig::{Rig, is_binary};
use super::super::switch::Launch;
use super::ctest::{self, Rule};
use crate::error::Result;
use crate::project::{Call, TestLine, quoted};

/// Programs that neither test anything nor leave what a test needs, once all is built.
static BUILDS: LazyLock<Regex> = LazyLock::new(|| {
    let compiler = r"(\S+-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[0-9.]+)?";
    let pattern = format!(r"^({compiler}|ar|ranlib|echo|true|ninja)( |$)|^cmake (--build|-[SB])");
    Regex::new(&pattern).expect("the pattern is valid")
});
/// In make's database, whatever may let a recipe's line fail without failing make.
static FORGIVES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^\t[@+ ]*-.*|^\.(IGNORE|ONESHELL):|^MAKEFLAGS = [A-Za-z]*i";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A program whose failure fails the test command.
pub(super) struct Step {
    pub name: Option<String>,
    pub argv: Vec<String>,
    pub rule: Rule,
    /// No other step relies on it, as with CTest's tests.
    pub is_independent: bool,
}

impl Step {
    pub fn started(&self, launch: &Launch) -> bool {
        launch.argv.iter().eq(self.argv.iter().map(|it| &**it))
    }

    /// Whether it is one of the project's programs, and not a script that could do anything.
    pub fn is_compiled(&self) -> bool {
        let program = Path::new(&self.argv[0]);
        is_binary(program) && !program.starts_with("/usr") && !program.starts_with("/bin")
    }
}

/// `None` if some part of the command is not understood.
pub(super) fn of_test_command(rig: &mut Rig) -> Result<Option<Vec<Step>>> {
    let steps = of_line(rig, &rig.context.commands.test, None)?;
    rig.sandbox.reset()?;
    Ok(steps)
}

/// `recipe` is there for a line of a makefile: shell text that leads to where make runs it.
fn of_line(rig: &Rig, line: &TestLine, recipe: Option<&str>) -> Result<Option<Vec<Step>>> {
    let calls = line.calls();
    let mut steps = Vec::new();
    for call in &calls {
        let text = format!("{} {}", call.program(), call.words[1..].join(" "));
        let found = match call.program() {
            "ctest" => {
                let line = call.with_arguments("--show-only=json-v1");
                let listing = output(rig, &format!("{}{line}", recipe.unwrap_or_default()))?;
                listing.and_then(|it| ctest::steps(&call.words, &it))
            }
            "make" | "gmake" if recipe.is_none() => of_make(rig, call)?,
            _ if BUILDS.is_match(&text) => Some(Vec::new()),
            _ => Some(vec![Step {
                name: None,
                argv: call.words.clone(),
                rule: Rule::default(),
                is_independent: false,
            }]),
        };
        match found {
            Some(found) => steps.extend(found),
            None => return Ok(None),
        }
    }
    Ok((!calls.is_empty()).then_some(steps))
}

fn of_make(rig: &Rig, call: &Call) -> Result<Option<Vec<Step>>> {
    let database = output(rig, &call.with_arguments("--dry-run --print-data-base"))?;
    let is_harmless = |line: &str| {
        ["-rm ", "-@rm ", "-$(RM) ", "-mkdir "]
            .iter()
            .any(|it| line.contains(it))
    };
    if !database.is_some_and(|it| FORGIVES.find_iter(&it).all(|it| is_harmless(it.as_str()))) {
        return Ok(None);
    }
    let Some(recipes) = output(rig, &call.with_arguments("--dry-run --print-directory"))? else {
        return Ok(None);
    };
    let (mut steps, mut recipe) = (Vec::new(), String::new());
    for line in recipes
        .replace("\\\n", " ")
        .lines()
        .filter(|it| !it.trim().is_empty())
    {
        if let Some((_, folder)) = line.split_once(": Entering directory '") {
            recipe = format!("cd {} && ", quoted(folder.trim_end_matches('\'')));
        } else if !line.starts_with(&format!("{}: ", call.program())) && !line.starts_with("make[")
        {
            match of_line(
                rig,
                &TestLine::parse(line, rig.sandbox.root()),
                Some(&recipe),
            )? {
                Some(found) => steps.extend(found),
                None => return Ok(None),
            }
        }
    }
    Ok(Some(steps))
}

/// `None` if the line fails.
fn output(rig: &Rig, line: &str) -> Result<Option<String>> {
    let run = rig.survey_logged(line, build::limit(rig.context)?)?.run;
    Ok(run.passed().then_some(run.output))
}
