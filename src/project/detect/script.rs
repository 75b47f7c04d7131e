//! Which of a package's scripts runs its tests once and ends.

use std::collections::HashSet;

use regex::{Regex, regex};

use crate::project::package::Package;
use crate::shell::{self, file_name, is_assignment, quoted, unquoted};

/// Where people keep the tests when `test` is missing or does something else, in order of choice.
const NAMES: &str = "test test:unit test-unit unit test:run test:once test:ci tests tests-only";
/// Programs that run none of the code.
const CHECKS: &str = "attw biome echo eslint exit flow jshint knip oxlint prettier publint \
    semistandard standard stylelint svelte-check true ts-standard tsc tsd tslint vue-tsc xo";
const LAUNCHERS: &str = "bunx cross-env env npx";
/// Bounds scripts that call each other.
const MAX_DEPTH: usize = 8;

/// The command for the tests of `package`, with `manager` as its package manager.
pub(super) fn command(package: &Package, manager: &str) -> Option<String> {
    let testing = NAMES.split(' ').filter(|it| runs_tests(package, it));
    let testing = Vec::from_iter(testing);
    if let Some(name) = testing.iter().find(|it| !watches(package, it)) {
        return Some(call(package, manager, name));
    }
    let name = testing.first()?;
    let once = watch_flag().replace_all(package.script(name)?, "$1$2$3");
    let hook = format!("pre{name}");
    let before = package
        .script(&hook)
        .map(|_| format!("{manager} run {hook} && "));
    // A script that watches by way of another is past mending here.
    (!programs(package, &once).iter().any(|it| is_watching(it)))
        .then(|| format!("{}npx -c {}", before.unwrap_or_default(), quoted(&once)))
}

fn call(package: &Package, manager: &str, name: &str) -> String {
    // `bun test` is Bun's own runner, whatever the script says.
    let line = match name == "test" && manager != "bun" {
        true => format!("{manager} test"),
        false => format!("{manager} run {name}"),
    };
    let only_ends_in_ci = regex!(r"\b(react-scripts|craco|react-app-rewired) test\b");
    match only_ends_in_ci.is_match(package.script(name).unwrap_or_default()) {
        true => format!("CI=true {line}"),
        false => line,
    }
}

/// The commands of a script that may be tests, each as its words.
pub(super) fn tests_in(package: &Package, name: &str) -> Vec<Vec<String>> {
    let mut all = programs(package, package.script(name).unwrap_or_default());
    all.retain(|words| !is_check(words));
    all
}

/// Whether a script may build what it tests. One whose only work is a known runner does not.
pub(super) fn builds(package: &Package, name: &str) -> bool {
    let hook = package.script(&format!("pre{name}")).unwrap_or_default();
    let steps = [hook, package.script(name).unwrap_or_default()]
        .map(|it| programs(package, it))
        .concat();
    let is_builder = |words: &Vec<String>| words[0] == "tsc" && !words.contains(&"--noEmit".into());
    let mut work = steps.iter().filter(|it| is_builder(it) || !is_check(it));
    work.next()
        .is_some_and(|first| work.next().is_some() || !starts_runner(first))
}

/// It may be behind a coverage tool.
fn starts_runner(words: &[String]) -> bool {
    (0..words.len()).any(|at| crate::runner::recognise(&words[at..]).is_some())
}

fn is_check(words: &[String]) -> bool {
    CHECKS.split(' ').any(|it| it == file_name(&words[0]))
}

fn runs_tests(package: &Package, name: &str) -> bool {
    // With nothing changed, as in the baseline, these run no test.
    let picks_changed = regex!(
        r"(?x) ^nx\ affected | ^(turbo|nx|lerna)\ .*--(affected|since)\b | \bjest\b.*\ -[of](\ |$)
        | \ --(only-?[Cc]hanged|only-?[Ff]ailures|changed(Since)?|lastCommit)(\ |$|=[^f]|=f[^a])"
    );
    let tests = tests_in(package, name);
    !tests.is_empty() && !tests.iter().any(|it| picks_changed.is_match(&it.join(" ")))
}

fn watches(package: &Package, name: &str) -> bool {
    tests_in(package, name).iter().any(|it| is_watching(it))
}

fn is_watching(words: &[String]) -> bool {
    matches!(
        file_name(&words[0]),
        "chokidar" | "nodemon" | "npm-watch" | "onchange" | "watch"
    ) || watch_flag().is_match(&words.join(" "))
}

/// What makes a runner wait for changes. Without it, its groups remain.
fn watch_flag() -> &'static Regex {
    regex!(
        r"(?x) (?: \s--watch(?:All|-all)?(?:=true)? | \b(vitest)\s+(?:watch|dev)
        | \b((?:mocha|ava|vitest)\b[^&|;]*?)\s-w ) (\s|$)"
    )
}

/// The commands in `line`, with those of the scripts that it calls, and without their launchers.
fn programs(package: &Package, line: &str) -> Vec<Vec<String>> {
    programs_below(package, line, 0, &mut HashSet::new())
}

fn programs_below(
    package: &Package,
    line: &str,
    depth: usize,
    seen: &mut HashSet<String>,
) -> Vec<Vec<String>> {
    let Some(lists) = shell::split(line).filter(|_| depth < MAX_DEPTH) else {
        return Vec::from_iter((!line.trim().is_empty()).then(|| vec![line.to_owned()]));
    };
    let of_part = |part: shell::Part| {
        let is_prefix =
            |it: &String| is_assignment(it) || LAUNCHERS.split(' ').any(|name| name == it);
        let words = Vec::from_iter(
            part.words
                .into_iter()
                .skip_while(is_prefix)
                .map(|it| unquoted(&it)),
        );
        match called(package, &words) {
            Some(mut lines) => {
                lines.retain(|it| seen.insert(it.clone()));
                lines
                    .iter()
                    .flat_map(|it| programs_below(package, it, depth + 1, seen))
                    .collect()
            }
            None => vec![words],
        }
    };
    lists.into_iter().flatten().flat_map(of_part).collect()
}

/// The lines of the package's scripts that a command runs, if that is all it does.
fn called(package: &Package, words: &[String]) -> Option<Vec<String>> {
    let Some((program, rest)) = words.split_first() else {
        return Some(Vec::new());
    };
    let is_operand = |it: &&String| !it.starts_with('-');
    if matches!(
        &**program,
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently"
    ) {
        let lines = |task: &String| match task.strip_prefix("npm:") {
            None if program == "concurrently" => Some(vec![task.clone()]),
            name => {
                let pattern = regex::escape(name.unwrap_or(task)).replace(r"\*", ".*");
                let pattern = Regex::new(&format!("^{pattern}$")).ok()?;
                let names = package.scripts.keys().filter(|it| pattern.is_match(it));
                let lines =
                    Vec::from_iter(names.filter_map(|it| Some(package.script(it)?.to_owned())));
                (!lines.is_empty()).then_some(lines)
            }
        };
        return Some(
            Option::<Vec<_>>::from_iter(rest.iter().filter(is_operand).map(lines))?.concat(),
        );
    }
    let own = rest.split(|it| it == "--").next()?;
    let is_elsewhere = regex!(r"^-(w|ws|r|C|F)$|^--(workspace|prefix|filter|recursive|cwd|dir)");
    (!own.iter().any(|it| is_elsewhere.is_match(it))).then_some(())?;
    let operands = Vec::from_iter(own.iter().filter(is_operand).map(String::as_str));
    let name = match (&**program, &operands[..]) {
        ("npm" | "pnpm" | "yarn" | "bun", ["run" | "run-script", name, ..])
        | ("pnpm" | "yarn", [name, ..])
        | ("npm", [name @ "test", ..]) => *name,
        _ => return None,
    };
    // npm keeps for itself the options that come before `--`.
    let given = match program == "npm" {
        true => &rest[own.len()..],
        false => &rest[rest.iter().position(|it| it == name)? + 1..],
    };
    let given = given
        .iter()
        .filter(|it| *it != "--")
        .map(|it| format!(" {}", quoted(it)));
    Some(vec![
        package.script(name)?.to_owned() + &String::from_iter(given),
    ])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_script_that_runs_tests_once_is_chosen() {
        let lint = "npm run lint";
        for (scripts, expected) in [
            (json!({"test": "xo && ava"}), "npm test"),
            (
                json!({"test": "echo \"Error: no test specified\" && exit 1"}),
                "",
            ),
            (json!({"test": ""}), ""),
            (
                json!({"test": lint, "lint": "CI=1 npx eslint . && tsc"}),
                "",
            ),
            (
                json!({"test": lint, "lint": "xo", "unit": "tap"}),
                "npm run unit",
            ),
            (json!({"test": "npm run test"}), ""),
            (json!({"test": "npm run lint --silent", "lint": "xo"}), ""),
            (
                json!({"test": "npm run a --workspaces", "a": "xo"}),
                "npm test",
            ),
            (
                json!({"test": "run-s -l a:* b", "a:1": "xo", "b": "tsc"}),
                "",
            ),
            (
                json!({"test": "run-s a:*", "a:1": "xo", "a:2": "ava"}),
                "npm test",
            ),
            (json!({"test": "jest --onlyChanged"}), ""),
            (
                json!({"test": "npm run unit -- --changed", "unit": "vitest"}),
                "npm run unit",
            ),
            (
                json!({"test": "nodemon --exec ava", "test:ci": "ava"}),
                "npm run test:ci",
            ),
            (json!({"test": "nx affected -t test"}), ""),
            (json!({"test": "jest --watchAll=false -w 2"}), "npm test"),
            (
                json!({"test": "jest --watch", "test:ci": "jest"}),
                "npm run test:ci",
            ),
            (
                json!({"test": "A=1 jest --watchAll -i"}),
                "npx -c 'A=1 jest -i'",
            ),
            (json!({"test": "mocha a -w b"}), "npx -c 'mocha a b'"),
            (
                json!({"test": "vitest watch", "pretest": "tsc"}),
                "npm run pretest && npx -c vitest",
            ),
            (json!({"test": "react-scripts test"}), "CI=true npm test"),
        ] {
            let package = serde_json::from_value(json!({"scripts": scripts})).unwrap();
            assert_eq!(
                command(&package, "npm").unwrap_or_default(),
                expected,
                "{scripts}"
            );
        }
    }
}
