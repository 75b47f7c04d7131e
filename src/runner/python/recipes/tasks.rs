//! The `test` scripts of Hatch, PDM, Poe, taskipy, Rye and Pipenv.

use std::path::Path;

use toml::Value;

use super::tox::substituted;
use super::{Recipe, UNKNOWN, words_of};
use crate::runner::python::{setting, toml_of};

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
            let mut recipe = Recipe {
                file,
                ..Recipe::default()
            };
            recipe
                .commands
                .extend(setting(&settings, key).into_iter().flat_map(commands));
            let variables = setting(&settings, variables).and_then(Value::as_table);
            recipe
                .start
                .variables
                .extend(variables.into_iter().flatten().filter_map(|(name, value)| {
                    crate::shell::is_assignment(&format!("{name}="))
                        .then_some((name.clone(), substituted(value.as_str()?)))
                }));
            all.push(recipe);
        }
    }
    all
}

fn commands(script: &Value) -> Vec<Vec<String>> {
    let word = |it: &Value| it.as_str().map_or(UNKNOWN.into(), substituted);
    match (script, script.get("cmd").or(script.get("shell"))) {
        (Value::String(text), _) => text.lines().map(|it| words_of(&substituted(it))).collect(),
        (Value::Array(lines), _) => lines.iter().flat_map(commands).collect(),
        (_, Some(Value::Array(words))) => {
            vec![words.iter().map(word).filter(|it| !it.is_empty()).collect()]
        }
        (_, inner) => inner.map(commands).unwrap_or_default(),
    }
}
