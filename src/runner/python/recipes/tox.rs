//! tox's commands, from its settings in INI or in TOML.

use std::path::Path;

use regex::{Captures, regex};
use toml::Value;

use super::{ROOT, Recipe, UNKNOWN, subfolder, words_of};
use crate::runner::python::{setting, toml_of};
use crate::runner::text_of;

/// How deep one value may refer to another.
const MAX_DEPTH: usize = 4;

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let project = toml_of(&root.join("pyproject.toml"));
    let legacy = setting(&project, "tool.tox.legacy_tox_ini").and_then(Value::as_str);
    let mut all = Vec::new();
    for file in ["tox.ini", "setup.cfg"] {
        all.extend(of_ini(root, file, &text_of(&root.join(file))));
    }
    all.extend(of_ini(root, "pyproject.toml", legacy.unwrap_or("")));
    all.extend(of_toml(
        root,
        "pyproject.toml",
        setting(&project, "tool.tox"),
    ));
    all.extend(of_toml(
        root,
        "tox.toml",
        Some(&toml_of(&root.join("tox.toml"))),
    ));
    all
}

/// Whether an environment of this name is for the usual tests.
fn is_for_tests(name: &str) -> bool {
    regex!(r"^(py(thon)?[0-9{.]|py$|pytest$|tests?\b|unit)").is_match(name)
}

/// Each value as its section, its key without underscores, and its lines.
struct Ini(Vec<(String, String, Vec<String>)>);

impl Ini {
    fn parse(text: &str) -> Self {
        let (mut values, mut section) = (Vec::<(_, _, Vec<String>)>::new(), "");
        let text = regex!(r"\\\r?\n").replace_all(text.trim_start_matches('\u{feff}'), " ");
        for line in text
            .lines()
            .filter(|it| !regex!(r"^\s*([#;]|$)").is_match(it))
        {
            if line.starts_with([' ', '\t']) {
                values
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.2.push(line.trim().into()));
            } else if let Some(name) = line.strip_prefix('[') {
                section = name.split(']').next().unwrap_or(name);
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                values.push((
                    section.to_owned(),
                    key.trim().replace('_', ""),
                    vec![value.trim().into()],
                ));
            }
        }
        Self(values)
    }

    fn get(&self, section: &str, key: &str) -> Option<&[String]> {
        let found = self
            .0
            .iter()
            .find(|it| it.0 == section && it.1 == key.replace('_', ""));
        found.map(|it| &it.2[..])
    }

    /// The lines of an environment's value, each with whether it holds only for some factors.
    fn lines(&self, section: &str, key: &str) -> Vec<(bool, String)> {
        let own = self.get(section, key).or(self.get("testenv", key));
        let mut text = own.unwrap_or_default().join("\n");
        for _ in 0..MAX_DEPTH {
            let referred = |it: &Captures| self.get(&it[1], &it[2]).unwrap_or_default().join("\n");
            text = regex!(r"\{\[([^\]\n]+)\](\w+)\}")
                .replace_all(&text, referred)
                .into_owned();
        }
        let line = |line: &str| match regex!(r"^([\w!{},.-]+):\s+(.*)").captures(line) {
            Some(it) => (
                !it[1].split(['-', ',']).all(|it| it.starts_with('!')),
                substituted(&it[2]),
            ),
            None => (false, substituted(line)),
        };
        text.lines().map(line).collect()
    }
}

fn of_ini(root: &Path, file: &'static str, text: &str) -> Vec<Recipe> {
    let ini = Ini::parse(text);
    let is_named = |it: &&str| it.strip_prefix("testenv:").is_some_and(is_for_tests);
    let mut sections = vec!["testenv"];
    sections.extend(ini.0.iter().map(|it| &*it.0).filter(is_named));
    sections.dedup();
    let mut all = Vec::new();
    for section in sections {
        let always = |key| {
            ini.lines(section, key)
                .into_iter()
                .filter(|it| !it.0)
                .map(|it| it.1)
        };
        let recipe = |lines: Vec<String>| {
            let mut recipe = Recipe {
                file,
                ..Recipe::default()
            };
            // A dash in front has tox pass over a failure.
            recipe.commands.extend(
                lines
                    .iter()
                    .filter(|it| !it.starts_with('-'))
                    .map(|it| words_of(it)),
            );
            recipe
                .start
                .variables
                .extend(always("setenv").filter_map(|line| {
                    let (name, value) = line.split_once('=')?;
                    variable(name.trim(), value.trim().into())
                }));
            recipe.start.folder =
                subfolder(root, &String::from_iter(always("changedir"))).unwrap_or_default();
            recipe
        };
        all.push(recipe(always("commands").collect()));
        let for_some = ini.lines(section, "commands").into_iter().filter(|it| it.0);
        all.extend(for_some.map(|it| recipe(vec![it.1])));
    }
    all
}

fn of_toml(root: &Path, file: &'static str, tox: Option<&Value>) -> Vec<Recipe> {
    let base = tox.and_then(|it| it.get("env_run_base"));
    let named = tox
        .and_then(|it| it.get("env")?.as_table())
        .into_iter()
        .flatten();
    let named = named.filter(|it| is_for_tests(it.0)).map(|it| it.1);
    let recipe = |environment: &Value| {
        let get = |key| environment.get(key).or_else(|| base?.get(key));
        let mut recipe = Recipe {
            file,
            ..Recipe::default()
        };
        let commands = get("commands")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        recipe.commands.extend(commands.map(words_in));
        let variables = get("set_env")
            .and_then(Value::as_table)
            .into_iter()
            .flatten();
        (recipe.start.variables)
            .extend(variables.filter_map(|it| variable(it.0, words_in(it.1).pop()?)));
        let folder = get("change_dir").map(words_in).unwrap_or_default().concat();
        recipe.start.folder = subfolder(root, &folder).unwrap_or_default();
        recipe
    };
    base.into_iter().chain(named).map(recipe).collect()
}

/// A table stands for the user's own arguments or variable, and may have a default.
fn words_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => Vec::from_iter(Some(substituted(text)).filter(|it| !it.is_empty())),
        Value::Array(items) => items.iter().flat_map(words_in).collect(),
        _ if value.get("replace").and_then(Value::as_str) == Some("ref") => vec![UNKNOWN.into()],
        _ => value.get("default").map(words_in).unwrap_or_default(),
    }
}

fn variable(name: &str, value: String) -> Option<(String, String)> {
    (regex!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) && !value.is_empty())
        .then(|| (name.into(), value))
}

/// `text` with tox's substitutions made, as for a run with no arguments. Hatch has the same kind.
pub(super) fn substituted(text: &str) -> String {
    let mut text = text.replace(" []", "");
    for _ in 0..MAX_DEPTH {
        let value = |found: &Captures| {
            let (name, rest) = found[1].split_once(':').unwrap_or((&found[1], ""));
            match name {
                "posargs" | "args" => rest.to_owned(),
                // The user's own value is not written into the command, since it may be a secret.
                "env" => match rest.split_once(':') {
                    Some((name, default)) if std::env::var_os(name).is_none() => default.into(),
                    _ => UNKNOWN.into(),
                },
                "tty" => rest.split_once(':').map_or("", |it| it.1).into(),
                "toxinidir" | "tox_root" | "root" => ROOT.into(),
                "envpython" | "env_python" => "python".into(),
                "/" => "/".into(),
                "" => ":".into(),
                _ => UNKNOWN.into(),
            }
        };
        text = regex!(r"\{([^{}]*)\}")
            .replace_all(&text, value)
            .into_owned();
    }
    text
}
