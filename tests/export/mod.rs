//! `mutgrade report`. Each format is read back by a real parser, and held to its published schema.

mod browser;
mod command;
mod escaping;
mod limits;
mod positions;
mod statuses;

use serde_json::{Value, json};

use crate::support::{Project, repository};

const FORMATS: [&str; 7] = [
    "csv", "github", "html", "junit", "markdown", "sarif", "stryker",
];
const STATUSES: [&str; 10] = [
    "killed",
    "timeout",
    "survived",
    "no-coverage",
    "invalid",
    "equivalent",
    "ignored",
    "bad-pattern",
    "no-tests",
    "error",
];

fn project() -> Project {
    Project::empty().with_tools("reports")
}

/// Writes each format into `out/`, and gives what its parser makes of it, by the format's name.
#[track_caller]
fn read_back(project: &Project, formats: &[&str], flags: &[&str]) -> Value {
    for format in formats {
        let output = format!("out/{format}");
        let arguments = [&["report", "--format", format, "--output", &output], flags].concat();
        project.mutgrade(&arguments).success();
    }
    parse(project, formats).success().json()
}

fn parse(project: &Project, formats: &[&str]) -> crate::support::Output {
    let mut reader = project.command("python3");
    reader.arg(repository().join("tests/fixtures/export/read_back.py"));
    reader.args(formats).output().unwrap().into()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// One field of each item.
#[track_caller]
fn each(items: &Value, pointer: &str) -> Value {
    let field = |it: &Value| it.pointer(pointer).cloned().unwrap_or_default();
    list(items).iter().map(field).collect()
}

/// A report that is put together and not run, for the verdicts and sizes that a run gives slowly.
#[derive(Default)]
struct Draft {
    sources: std::collections::BTreeMap<String, (String, usize)>,
    mutants: Vec<Value>,
}

impl Draft {
    /// Adds a line `x = OLD` to the file, and gives the mutant that puts `new` for `old`.
    fn add(&mut self, file: &str, status: &str, old: &str, new: &str) -> &mut Value {
        let (source, lines) = self.sources.entry(file.into()).or_default();
        let (start, line) = (source.len() + 4, *lines + 1);
        *source += &format!("x = {old}\n");
        *lines += 1 + old.matches('\n').count();
        let mut mutant = json!({
            "id": format!("m{}", self.mutants.len()), "file": file, "language": "python",
            "scope": "f", "operator": "constant-swap", "line": line, "column": 5,
            "start_byte": start, "end_byte": start + old.len(), "original": old,
            "replacement": new, "status": status,
        });
        if matches!(status, "survived" | "no-coverage") {
            let side = |sign, code: &str| {
                format!("{sign}x = {}\n", code.replace('\n', &format!("\n{sign}")))
            };
            let lines = side('-', old) + &side('+', new);
            mutant["diff"] = format!("--- a\n+++ b\n@@ -{line},1 +{line},1 @@\n{lines}").into();
            mutant["instruction"] = "Assert x. The tests pass with another.".into();
            mutant["scope_bytes"] = json!([0, 0]);
        }
        self.mutants.push(mutant);
        self.mutants.last_mut().unwrap()
    }

    /// Writes the sources and the report, which also gets the fields of `more`.
    fn store(&self, project: &Project, more: Value) {
        let count = |status| {
            let all = self.mutants.iter();
            all.filter(|it| it["status"] == status).count()
        };
        let detected = count("killed") + count("timeout");
        let counted = detected + count("survived") + count("no-coverage");
        let total = self.mutants.len();
        let mut report = json!({
            "schema": "mutgrade-report/1", "version": "0.1.0", "operators": "default@1",
            "catalog_digest": "0", "catalog_size": total, "complete": true, "sources": {},
            "summary": { "score": 100.0 * detected as f64 / counted as f64, "total": total },
            "mutants": self.mutants,
        });
        for status in STATUSES {
            report["summary"][status] = count(status).into();
        }
        for (file, (source, _)) in &self.sources {
            project.write(file, source);
            report["sources"][file] = blake3::hash(source.as_bytes()).to_string().into();
        }
        for (field, value) in more.as_object().unwrap() {
            report[field] = value.clone();
        }
        project.write(".mutgrade/report.json", report.to_string());
    }
}

/// The score that the viewer's own library gives `out/stryker`, and then that of each file.
#[track_caller]
fn viewer_scores(project: &Project) -> Value {
    let script = repository().join("tests/fixtures/export/scores.mjs");
    project.write("scores.mjs", std::fs::read(script).unwrap());
    project.shell("node scores.mjs").success().json()
}

/// The text of `source` from one line and UTF-16 column to another, and the source with `new` there.
fn cut(source: &str, [start, end]: [[&Value; 2]; 2], new: &str) -> (String, String) {
    let units = Vec::from_iter(source.encode_utf16());
    let offset = |place: [&Value; 2]| {
        let [line, column] = place.map(|it| it.as_u64().unwrap() as usize - 1);
        let before = units.split(|it| *it == 10).take(line);
        before.map(|it| it.len() + 1).sum::<usize>() + column
    };
    let (start, end) = (offset(start), offset(end));
    let [before, old, after] = [&units[..start], &units[start..end], &units[end..]]
        .map(|it| String::from_utf16(it).unwrap());
    (old, before + new + &after)
}

/// [`cut`] for a mutant of a file in the Stryker schema.
fn cut_mutant(file: &Value, mutant: &Value) -> (String, String) {
    let ends =
        ["start", "end"].map(|end| ["line", "column"].map(|it| &mutant["location"][end][it]));
    cut(text(&file["source"]), ends, text(&mutant["replacement"]))
}
