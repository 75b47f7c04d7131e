//! Generates the reference pages from the code, and holds the stored ones to that.

use std::collections::HashMap;

use clap::{Arg, Command};
use serde_json::Value;

use super::read;
use crate::support::{Project, repository};

#[track_caller]
fn assert_current(page: &str, generated: String) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(repository().join(page), &generated).unwrap();
    }
    let fix = "UPDATE_DOCS=1 scripts/test docs::reference";
    assert!(read(page) == generated, "{page} is out of date; run: {fix}");
}

fn printed(arguments: &[&str]) -> String {
    Project::empty().mutgrade(arguments).success().stdout
}

#[test]
fn the_schema_is_current() {
    assert_current("docs/report.schema.json", printed(&["schema"]));
}

#[test]
fn the_operators_page_is_current() {
    let page = printed(&["operators", "--format", "markdown"]);
    assert_current("docs/reference/operators.md", page);
}

#[test]
fn the_commands_page_is_current() {
    let mut program = mutgrade::cli::command().term_width(100);
    program.build();
    let mut page = format!(
        "# Commands\n\n\
         This page is generated from `--help`. Every command works on the project in the current \
         folder. A flag\noverrides its [setting](settings.md), and each selection flag narrows what \
         the others leave. See also\n[exit codes](runs.md#exit-codes).\n\n```text\n{}```\n",
        program.render_help()
    );
    let mut seen = HashMap::new();
    for command in program.get_subcommands() {
        if command.get_name() != "help" {
            page += &command_section(command, &mut seen);
        }
    }
    assert_current("docs/reference/commands.md", page);
}

/// `seen` has the command under which each table of flags was first shown.
fn command_section(command: &Command, seen: &mut HashMap<String, String>) -> String {
    let name = command.get_name();
    let summary = command.get_about().unwrap().to_string();
    let about = command
        .get_long_about()
        .map_or(summary.clone(), ToString::to_string);
    let mut text = format!("\n## {name}\n\n{summary}.{}\n", &about[summary.len()..]);
    let examples = command.get_after_help().unwrap().to_string();
    let examples = examples.split_once("\n  ").unwrap().1.replace("\n  ", "\n");
    text += &format!("\n```sh\n{examples}\n```\n");
    let mut tables = Vec::<(&str, String)>::new();
    let is_own = |it: &&Arg| !it.is_hide_set() && !it.is_global_set() && it.get_id() != "help";
    for flag in command.get_arguments().filter(is_own) {
        let heading = flag.get_help_heading().unwrap_or("Options");
        match tables.iter_mut().find(|it| it.0 == heading) {
            Some(table) => table.1 += &flag_row(flag),
            None => tables.push((heading, flag_row(flag))),
        }
    }
    for (heading, rows) in tables {
        let first = seen.entry(rows.clone()).or_insert(name.to_owned());
        text += &match first == name || rows.lines().count() < 3 {
            true => format!("\n| {heading} | |\n|---|---|\n{rows}"),
            false => format!("\n{heading}: as for [`{first}`](#{first}).\n"),
        };
    }
    text
}

fn flag_row(flag: &Arg) -> String {
    let short = flag.get_short().map(|it| format!("-{it}, "));
    let mut help = flag.get_help().unwrap().to_string();
    if flag.get_action().takes_values() {
        let values = flag.get_possible_values();
        let values = Vec::from_iter(values.iter().map(|it| it.get_name()));
        if !values.is_empty() {
            help += &format!(" [values: {}]", values.join(", "));
        }
        if let [default] = flag.get_default_values() {
            help += &format!(" [default: {}]", default.display());
        }
    }
    let name = format!("{}{flag}", short.unwrap_or_default()).replace('|', "\\|");
    format!("| `{name}` | {help} |\n")
}

#[test]
fn the_settings_page_is_current() {
    let schema = schemars::schema_for!(mutgrade::Config).to_value();
    let page = format!(
        "# Settings\n\n\
         This page is generated from the code. Settings go in `mutgrade.toml` at the project's root. \
         The file and\nevery key are optional, and a [flag](commands.md) overrides its key. \
         `mutgrade init` writes a first one.\n{}",
        settings(&schema, &schema, "")
    );
    assert_current("docs/reference/settings.md", page);
}

fn settings(root: &Value, table: &Value, prefix: &str) -> String {
    let mut text = String::new();
    for (key, value) in table["properties"].as_object().unwrap() {
        let about = value["description"].as_str().expect(key);
        let (kind, value) = (type_name(root, value), resolved(root, value));
        text += &format!("\n## {prefix}{key}\n\n*{kind}.* {about}\n");
        if value["properties"].is_object() {
            text += &settings(root, value, &format!("{key}."));
        }
    }
    text
}

fn resolved<'a>(root: &'a Value, value: &'a Value) -> &'a Value {
    let target = value["$ref"].as_str().and_then(|it| root.pointer(&it[1..]));
    target.unwrap_or(value)
}

fn type_name(root: &Value, value: &Value) -> String {
    let value = resolved(root, value);
    if let Some(choices) = value["oneOf"].as_array() {
        return Vec::from_iter(choices.iter().map(|it| it["const"].to_string())).join(" or ");
    }
    // An optional key has a list of types, which ends with "null".
    match value["type"]
        .as_str()
        .or(value["type"][0].as_str())
        .unwrap()
    {
        "array" => format!("list of {}", type_name(root, &value["items"])),
        "object" => "table".into(),
        name => name.into(),
    }
}
