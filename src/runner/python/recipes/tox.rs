//! tox's commands, from its settings in INI or in TOML.

use std::path::Path;

use regex::{Captures, regex};
use toml::Value;

use super::{
    ROOT, Recipe, TestCall, UNKNOWN, is_for_other_work, is_for_tests, subfolder, words_of,
};
use crate::runner::python::{setting, toml_of};
use crate::runner::text_of;

/// How deep one value may refer to another.
const MAX_DEPTH: usize = 4;
/// How many names a list of environments may stand for.
const MAX_NAMES: usize = 4096;

pub(super) fn recipes(root: &Path) -> Vec<Recipe> {
    let project = toml_of(&root.join("pyproject.toml"));
    let legacy = setting(&project, "tool.tox.legacy_tox_ini").and_then(Value::as_str);
    let mut all = Vec::new();
    for file in ["tox.ini", "setup.cfg"] {
        all.push(of_ini(root, file, &text_of(&root.join(file))));
    }
    all.push(of_ini(root, "pyproject.toml", legacy.unwrap_or("")));
    all.push(of_toml(
        root,
        "pyproject.toml",
        setting(&project, "tool.tox"),
    ));
    all.push(of_toml(
        root,
        "tox.toml",
        Some(&toml_of(&root.join("tox.toml"))),
    ));
    all
}

/// The names in a list such as `py{39,310}-unit, lint`.
fn names_in(list: &str) -> Vec<String> {
    let items = regex!(r"([^\s,{}]|\{[^{}]*\})+").find_iter(list);
    let mut open = Vec::from_iter(items.map(|it| it.as_str().to_owned()));
    let mut names = Vec::new();
    while let Some(name) = open.pop().filter(|_| names.len() < MAX_NAMES) {
        match regex!(r"(?s)^(.*?)\{(.*?)\}(.*)").captures(&name) {
            Some(it) => open.extend(
                it[2]
                    .split(',')
                    .map(|part| [&it[1], part.trim(), &it[3]].concat()),
            ),
            None => names.push(name),
        }
    }
    names.reverse();
    names
}

/// The commands of the default environments or, if those run no tests, of the ones named for tests.
/// Of those that differ only by versions, the last stands for all.
fn joined(
    root: &Path,
    file: &'static str,
    [default, mut all]: [Vec<String>; 2],
    is_defined: impl Fn(&str) -> bool,
    environment: impl Fn(&str) -> (TestCall, Vec<Vec<String>>),
) -> Recipe {
    let kind = |name: &str| {
        let is_version = |it: &str| {
            regex!(r"^(py(py|thon)?)?([0-9][0-9.]*t?)?$").is_match(it)
                || regex!(r"^[a-z]+[0-9][0-9.]+$").is_match(it) && !is_defined(name)
        };
        Vec::from_iter(name.split('-').filter(|it| !is_version(it))).join("-")
    };
    let recipe = |names: &[String]| {
        let mut kinds = Vec::<(String, &String)>::new();
        for name in names.iter().filter(|it| !is_for_other_work(it)) {
            let kind = kind(name);
            match kinds.iter_mut().find(|it| it.0 == kind) {
                Some(same) => same.1 = name,
                None => kinds.push((kind, name)),
            }
        }
        let mut recipe = Recipe::new(file);
        for (start, commands) in kinds.iter().map(|it| environment(it.1)) {
            recipe.add(&start, commands);
        }
        recipe
    };
    let base = ["py".to_owned()];
    all.retain(|it| is_for_tests(it));
    let default = recipe(if default.is_empty() { &base } else { &default });
    default.or(root, recipe(&[&base, &all[..]].concat()))
}

/// The factors for which a line holds, and the rest of it.
fn condition(line: &str) -> Option<[&str; 2]> {
    Some(
        regex!(r"^([\w!{},.-]+):\s+(.*)")
            .captures(line)?
            .extract()
            .1,
    )
}

/// Each value as its section, its key without underscores, and its lines.
struct Ini(Vec<(String, String, Vec<String>)>);

impl Ini {
    fn parse(text: &str) -> Self {
        let (mut values, mut section) = (Vec::<(_, _, Vec<String>)>::new(), "");
        let text = regex!(r"\\\r?\n").replace_all(text.trim_start_matches('\u{feff}'), " ");
        let text = regex!(r"(?m)(^|[^\\])#.*")
            .replace_all(&text, "$1")
            .replace("\\#", "#");
        for line in text.lines().filter(|it| !regex!(r"^\s*(;|$)").is_match(it)) {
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

    /// The lines of a value that hold for the environment of this name and section.
    fn lines(&self, name: &str, section: &str, key: &str) -> Vec<String> {
        let own = self.get(section, key).or(self.get("testenv", key));
        let mut text = own.unwrap_or_default().join("\n");
        for _ in 0..MAX_DEPTH {
            let referred = |it: &Captures| self.get(&it[1], &it[2]).unwrap_or_default().join("\n");
            text = regex!(r"\{\[([^\]\n]+)\](\w+)\}")
                .replace_all(&text, referred)
                .into_owned();
        }
        let has = |factor: &str| name.split('-').any(|it| it == factor);
        let holds = |factors: &String| {
            (factors.split('-')).all(|it| it.strip_prefix('!').map_or(has(it), |it| !has(it)))
        };
        let line = |line: &str| match condition(line) {
            Some([factors, rest]) => names_in(factors)
                .iter()
                .any(holds)
                .then(|| substituted(rest)),
            None => Some(substituted(line)),
        };
        text.lines().filter_map(line).collect()
    }
}

fn of_ini(root: &Path, file: &'static str, text: &str) -> Recipe {
    let ini = Ini::parse(text);
    let mut sections = Vec::from_iter(ini.0.iter().map(|it| &*it.0));
    sections.dedup();
    let sections = sections
        .into_iter()
        .filter_map(|it| Some((it, names_in(it.strip_prefix("testenv:")?))));
    let sections = Vec::from_iter(sections);
    let section_of = |name: &str| {
        let found = sections.iter().find(|it| it.1.iter().any(|it| it == name));
        found.map(|it| it.0)
    };
    let environment = |name: &str| {
        let lines = |key| ini.lines(name, section_of(name).unwrap_or("testenv"), key);
        let mut start = TestCall::default();
        start
            .variables
            .extend(lines("setenv").iter().filter_map(|line| {
                let (name, value) = line.split_once('=')?;
                variable(name.trim(), value.trim().into())
            }));
        start.folder = subfolder(root, &lines("changedir").concat()).unwrap_or_default();
        // A dash in front has tox pass over a failure.
        let commands = lines("commands")
            .into_iter()
            .filter(|it| !it.starts_with('-'));
        (start, commands.map(|it| words_of(&it)).collect())
    };
    let default = ini.get("tox", "envlist").or(ini.get("tox:tox", "envlist"));
    let default = names_in(&default.unwrap_or_default().join("\n"));
    let commands = ini.get("testenv", "commands").unwrap_or_default().iter();
    let factors = commands
        .filter_map(|it| condition(it))
        .flat_map(|it| names_in(it[0]));
    let all = factors
        .chain(sections.iter().flat_map(|it| it.1.clone()))
        .collect();
    joined(
        root,
        file,
        [default, all],
        |it| section_of(it).is_some(),
        environment,
    )
}

fn of_toml(root: &Path, file: &'static str, tox: Option<&Value>) -> Recipe {
    let named = tox.and_then(|it| it.get("env")?.as_table());
    let environment = |name: &str| {
        let own = |key| named?.get(name)?.get(key);
        let get = |key| own(key).or_else(|| tox?.get("env_run_base")?.get(key));
        let mut start = TestCall::default();
        let variables = get("set_env")
            .and_then(Value::as_table)
            .into_iter()
            .flatten();
        (start.variables).extend(variables.filter_map(|it| variable(it.0, words_in(it.1).pop()?)));
        let folder = get("change_dir").map(words_in).unwrap_or_default().concat();
        start.folder = subfolder(root, &folder).unwrap_or_default();
        let commands = get("commands")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        (start, commands.map(words_in).collect())
    };
    let default = tox
        .and_then(|it| it.get("env_list")?.as_array())
        .into_iter()
        .flatten();
    let default = default
        .filter_map(Value::as_str)
        .flat_map(names_in)
        .collect();
    let all = named.into_iter().flatten().map(|it| it.0.clone()).collect();
    let is_defined = |name: &str| named.is_some_and(|it| it.contains_key(name));
    joined(root, file, [default, all], is_defined, environment)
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
