//! Seeing through the shell, make and a runner to the programs that a test command runs.

use std::collections::HashSet;
use std::path::Path;

use regex::regex;

use super::super::harness::{Harness, build_limit};
use super::super::switch::Launch;
use crate::error::Result;
use crate::project::{Call, TestLine};
use crate::runner::{PassRule, TestProgram};
use crate::sandbox::is_binary;
use crate::shell::quoted;

pub(super) fn has_started(program: &TestProgram, launch: &Launch) -> bool {
    launch.argv.iter().eq(program.argv.iter().map(|it| &**it))
}

/// Whether it is one of the project's programs, and not a script that could do anything.
pub(super) fn is_compiled(program: &TestProgram) -> bool {
    let path = Path::new(&program.argv[0]);
    is_binary(path) && !path.starts_with("/usr") && !path.starts_with("/bin")
}

/// `None` if some part of the command is not understood.
pub(super) fn of_test_command(harness: &mut Harness) -> Result<Option<Vec<TestProgram>>> {
    let mut steps = Vec::new();
    let is_understood = add_line(harness, &harness.context.commands.test, None, &mut steps)?;
    harness.sandbox.reset()?;
    Ok(is_understood.then_some(steps))
}

/// `recipe` is there for a line of a makefile: shell text that leads to where make runs it.
fn add_line(
    harness: &Harness,
    line: &TestLine,
    recipe: Option<&str>,
    steps: &mut Vec<TestProgram>,
) -> Result<bool> {
    // These neither test anything nor leave what a test needs, once all is built.
    let build_tool = regex!(r"^ninja( |$)|^cmake (--build|-[SB])|^meson compile");
    let calls = line.calls();
    for call in &calls {
        let text = format!("{} {}", call.program(), call.words[1..].join(" "));
        let lister = call
            .runner()
            .and_then(|it| Some((it, it.listing_arguments(&call.words)?)));
        if let Some((runner, arguments)) = lister {
            let line = recipe.unwrap_or_default().to_owned() + &call.with_arguments(&arguments);
            let listed =
                |it: String| runner.listed_programs(&call.words, &it, harness.sandbox.folder());
            match output(harness, &line)?.and_then(listed) {
                Some(programs) => steps.extend(programs),
                None => return Ok(false),
            }
            continue;
        }
        let is_understood = match call.program() {
            "make" | "gmake" if recipe.is_none() => add_make(harness, call, steps)?,
            "echo" | "true" | "ar" | "ranlib" => true,
            _ if call.is_compiler() => !steps.iter().any(|it| replaces(call, it)),
            // Nothing says what these write.
            _ if build_tool.is_match(&text) => steps.is_empty(),
            _ => {
                steps.push(TestProgram {
                    name: None,
                    argv: call.words.clone(),
                    rule: PassRule::default(),
                    is_independent: false,
                });
                true
            }
        };
        if !is_understood {
            return Ok(false);
        }
    }
    Ok(!calls.is_empty())
}

/// Whether a compiler may write over what an earlier step ran, which is then gone when the command ends.
fn replaces(compiler: &Call, earlier: &TestProgram) -> bool {
    let words = &compiler.words;
    let output = words.iter().zip(1..).find_map(|(word, next)| {
        let joined = word.strip_prefix("-o")?;
        Some(
            words
                .get(next)
                .filter(|_| joined.is_empty())
                .map_or(joined, |it| it),
        )
    });
    let name = Path::new(output.unwrap_or("a.out")).file_name();
    name == Path::new(&earlier.argv[0]).file_name() || words.iter().any(|it| it == "-shared")
}

/// Whether make's database holds anything that may let a recipe's line fail without failing make.
fn may_ignore_errors(database: &str) -> bool {
    let ignoring =
        regex!(r"(?m)^\t[@+ ]*(\$[({]\w+[)}])*-.*|^\.(IGNORE|ONESHELL):|^MAKEFLAGS = [A-Za-z]*i");
    // A variable that starts a recipe's line, or one whose value starts with the `-` that ignores errors.
    let prefix = regex!(r"(?m)^\t[@+ ]*\$[({](\w+)[)}]|^(\w+) :?= [@+ ]*-.*");
    let variables = Vec::from_iter(prefix.captures_iter(database));
    let leading =
        HashSet::<_>::from_iter(variables.iter().filter_map(|it| Some(it.get(1)?.as_str())));
    let hidden = variables.iter().filter(|it| {
        it.get(2)
            .is_some_and(|name| leading.contains(name.as_str()))
    });
    let mut lines = ignoring
        .find_iter(database)
        .chain(hidden.map(|it| it.get_match()));
    let harmless = ["-rm ", "-@rm ", "-$(RM) ", "-mkdir "];
    lines.any(|line| !harmless.iter().any(|it| line.as_str().contains(it)))
}

fn add_make(harness: &Harness, call: &Call, steps: &mut Vec<TestProgram>) -> Result<bool> {
    let database = output(harness, &call.with_arguments("--dry-run --print-data-base"))?;
    if database.is_none_or(|it| may_ignore_errors(&it)) {
        return Ok(false);
    }
    let Some(recipes) = output(harness, &call.with_arguments("--dry-run --print-directory"))?
    else {
        return Ok(false);
    };
    let mut recipe = String::new();
    for line in recipes
        .replace("\\\n", " ")
        .lines()
        .filter(|it| !it.trim().is_empty())
    {
        if let Some((_, folder)) = line.split_once(": Entering directory '") {
            recipe = format!("cd {} && ", quoted(folder.trim_end_matches('\'')));
        } else if !line.starts_with(&format!("{}: ", call.program())) && !line.starts_with("make[")
        {
            let line = TestLine::parse(line, harness.sandbox.root());
            if !add_line(harness, &line, Some(&recipe), steps)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// `None` if the line fails.
fn output(harness: &Harness, line: &str) -> Result<Option<String>> {
    let run = harness
        .survey_logged(line, build_limit(harness.context)?)?
        .run;
    Ok(run.passed().then_some(run.output))
}
