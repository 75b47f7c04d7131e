//! The `test` scripts of Hatch, PDM, Poe, taskipy, Rye and Pipenv.

use std::path::Path;

use regex::{NoExpand, regex};
use toml::Value;

use super::tox::substituted;
use super::{Recipe, TestCall, UNKNOWN, words_of};
use crate::runner::python::{setting, toml_of};

/// How many times one script may call others, with their calls.
const MAX_CALLED: usize = 64;
const PROJECT: &str = "pyproject.toml";
/// The file and the key of a script, and the key of its variables.
const SCRIPTS: &[(&str, &str, &str)] = &[
    (
        PROJECT,
        "tool.hatch.envs.default.scripts.test",
        "tool.hatch.envs.default.env-vars",
    ),
    (
        PROJECT,
        "tool.hatch.envs.test.scripts.test",
        "tool.hatch.envs.test.env-vars",
    ),
    (
        PROJECT,
        "tool.hatch.envs.test.scripts.run",
        "tool.hatch.envs.test.env-vars",
    ),
    (
        PROJECT,
        "tool.pdm.scripts.test",
        "tool.pdm.scripts.test.env",
    ),
    (PROJECT, "tool.poe.tasks.test", "tool.poe.tasks.test.env"),
    (
        PROJECT,
        "tool.rye.scripts.test",
        "tool.rye.scripts.test.env",
    ),
    (PROJECT, "tool.taskipy.tasks.test", ""),
    (
        "hatch.toml",
        "envs.default.scripts.test",
        "envs.default.env-vars",
    ),
    ("Pipfile", "scripts.test", ""),
];

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let mut all = Vec::new();
    for scripts in SCRIPTS.chunk_by(|a, b| a.0 == b.0) {
        let settings = toml_of(&root.join(scripts[0].0));
        for &(file, key, variables) in scripts {
            let (mut recipe, mut start) = (Recipe::new(file), TestCall::default());
            let variables = setting(&settings, variables).and_then(Value::as_table);
            start
                .variables
                .extend(variables.into_iter().flatten().filter_map(|(name, value)| {
                    crate::shell::is_assignment(&format!("{name}="))
                        .then_some((name.clone(), substituted(value.as_str()?)))
                }));
            let (table, name) = key.rsplit_once('.').unwrap_or_default();
            if let Some(scripts) = setting(&settings, table) {
                recipe.add(&start, called(scripts, name, "", &mut 0));
            }
            all.push(recipe);
        }
    }
    all
}

/// The commands of a script, with those of the scripts that it names.
fn called(scripts: &Value, name: &str, arguments: &str, count: &mut usize) -> Vec<Vec<String>> {
    *count += 1;
    let mut all = Vec::new();
    for command in scripts
        .get(name)
        .map(|it| commands(it, arguments))
        .unwrap_or_default()
    {
        // A change of folder holds for the rest of its line, which therefore stays whole.
        let is_whole = command.iter().any(|it| it == "cd");
        for words in command.split(|it| it == "&&" && !is_whole) {
            let launcher = words.first().is_some_and(|it| it == "task" || it == "poe");
            match &words[launcher.into()..] {
                [other, rest @ ..]
                    if other != name && scripts.get(other).is_some() && *count < MAX_CALLED =>
                {
                    let rest = Vec::from_iter(rest.iter().map(|it| crate::shell::quoted(it)));
                    all.extend(called(scripts, other, &rest.join(" "), count));
                }
                _ => all.push(words.to_vec()),
            }
        }
    }
    all
}

fn commands(script: &Value, arguments: &str) -> Vec<Vec<String>> {
    let word = |it: &Value| it.as_str().map_or(UNKNOWN.into(), substituted);
    let line = |text: &str| match regex!(r"\{args(:[^{}]*)?\}") {
        _ if arguments.is_empty() => words_of(&substituted(text)),
        place if place.is_match(text) => {
            words_of(&substituted(&place.replace_all(text, NoExpand(arguments))))
        }
        _ => words_of(&format!("{} {arguments}", substituted(text))),
    };
    let keys = ["cmd", "shell", "ref", "sequence", "composite", "chain"];
    match (script, script.get("cmd")) {
        (Value::String(text), _) => text.lines().map(line).collect(),
        (Value::Array(lines), _) => lines
            .iter()
            .flat_map(|it| commands(it, arguments))
            .collect(),
        (_, Some(Value::Array(words))) => {
            let words = words.iter().map(word).filter(|it| !it.is_empty());
            vec![words.chain(words_of(arguments)).collect()]
        }
        _ => match keys.into_iter().find_map(|it| script.get(it)) {
            Some(inner) => commands(inner, arguments),
            None => vec![vec![UNKNOWN.into()]],
        },
    }
}
