//! Assertions on a JSON report.

use base64::prelude::*;
use bstr::ByteSlice;
use regex::bytes::Regex;
use serde_json::Value;

use super::Project;

pub struct Report {
    pub json: Value,
    /// What the run wrote to stderr.
    pub notes: String,
}

/// `detected`, `missed`, or the status itself.
fn outcome(mutant: &Value) -> &str {
    match mutant["status"].as_str().unwrap() {
        "killed" | "timeout" => "detected",
        "survived" | "no-coverage" | "equivalent" => "missed",
        other => other,
    }
}

fn describe(mutant: &Value) -> String {
    let fields = [
        "file",
        "line",
        "original",
        "replacement",
        "status",
        "engine",
        "reason",
    ];
    fields.map(|it| mutant[it].to_string()).join(" ")
}

/// The file with `mutant` in it.
fn mutated(project: &Project, mutant: &Value) -> Vec<u8> {
    let source = project.read(mutant["file"].as_str().unwrap());
    let [start, end] = ["start_byte", "end_byte"].map(|it| mutant[it].as_u64().unwrap() as usize);
    let replacement = match mutant["replacement_base64"].as_str() {
        Some(exact) => BASE64_STANDARD.decode(exact).unwrap(),
        None => mutant["replacement"].as_str().unwrap().into(),
    };
    [&source[..start], &replacement, &source[end..]].concat()
}

fn essence(source: &[u8]) -> Vec<u8> {
    let matters = |byte: &u8| !byte.is_ascii_whitespace() && !b"()".contains(byte);
    source.iter().copied().filter(matters).collect()
}

impl Report {
    pub fn new(json: Value, notes: String) -> Self {
        Self { json, notes }
    }

    pub fn mutants(&self) -> &[Value] {
        self.json["mutants"].as_array().unwrap()
    }

    pub fn count(&self, status: &str) -> u64 {
        self.json["summary"][status].as_u64().unwrap()
    }

    /// How often the run put missed mutants on disk, which depends on the machine's speed.
    pub fn confirming_runs(&self) -> usize {
        let line = Regex::new(r"confirmed on disk: .*, in ([0-9]+) run").unwrap();
        let found = line.captures(self.notes.as_bytes());
        found.map_or(0, |it| it[1].to_str().unwrap().parse().unwrap())
    }

    /// Asserts how many mutants were killed and how many survived, and that there are no others.
    #[track_caller]
    pub fn assert_split(&self, killed: u64, survived: u64) {
        let counts = (
            self.count("killed"),
            self.count("survived"),
            self.count("total"),
        );
        let all: Vec<_> = self.mutants().iter().map(describe).collect();
        let expected = (killed, survived, killed + survived);
        assert_eq!(counts, expected, "{}\n{}", all.join("\n"), self.notes);
    }

    /// The mutant that turns `old` into `new`, where `old` is in `file` once. Spaces and
    /// parentheses do not count.
    #[track_caller]
    pub fn mutant(&self, project: &Project, file: &str, old: &str, new: &str) -> &Value {
        let source = project.read(file);
        assert_eq!(source.find_iter(old).count(), 1, "{old:?} in {file}");
        let found = self.yielding(project, file, &source.replace(old, new));
        found.unwrap_or_else(|| panic!("no mutant of {file} turns {old:?} into {new:?}"))
    }

    fn yielding(&self, project: &Project, file: &str, wanted: &[u8]) -> Option<&Value> {
        let (mut mutants, wanted) = (self.mutants().iter(), essence(wanted));
        mutants.find(|it| it["file"] == file && essence(&mutated(project, it)) == wanted)
    }

    /// Checks each comment `trap: OLD => NEW is OUTCOME` in the mutated files against the mutant
    /// of its line. The outcome is `detected`, `missed` or a status, and `by ENGINE` may follow.
    #[track_caller]
    pub fn assert_marks(&self, project: &Project) {
        let mark = Regex::new(r"trap: (.+) => (.+) is ([a-z-]+)(?: by ([a-z:+-]+))?").unwrap();
        let (mut marks, mut faults) = (0, Vec::new());
        for file in self.json["sources"].as_object().unwrap().keys() {
            let source = project.read(file);
            let lines: Vec<_> = source.lines_with_terminator().collect();
            for (index, line) in lines.iter().enumerate() {
                let Some(mark) = mark.captures(line) else {
                    continue;
                };
                marks += 1;
                let edited = line.replacen(&mark[1], &mark[2], 1);
                let wanted =
                    [lines[..index].concat(), edited, lines[index + 1..].concat()].concat();
                let expected = mark[3].to_str().unwrap();
                let engine = mark.get(4).map(|it| it.as_bytes().to_str().unwrap());
                let fault = match self.yielding(project, file, &wanted) {
                    None => "there is no such mutant".to_owned(),
                    Some(it) if outcome(it) != expected && it["status"] != expected => describe(it),
                    Some(it) if engine.is_some_and(|name| it["engine"] != name) => describe(it),
                    Some(_) => continue,
                };
                faults.push(format!(
                    "{file}:{}: {}: {fault}",
                    index + 1,
                    mark[0].as_bstr()
                ));
            }
        }
        assert!(marks > 0, "the project has no marks");
        assert!(faults.is_empty(), "{}\n{}", faults.join("\n"), self.notes);
    }

    /// Asserts that each mutant has the outcome that it has in `other`.
    #[track_caller]
    pub fn assert_agrees_with(&self, other: &Self) {
        assert_eq!(self.mutants().len(), other.mutants().len());
        let pairs = self.mutants().iter().zip(other.mutants());
        let differ = pairs.filter(|(a, b)| outcome(a) != outcome(b));
        let faults: Vec<_> = differ
            .map(|(a, b)| format!("{} / {}", describe(a), b["status"]))
            .collect();
        assert!(faults.is_empty(), "{}\n{}", faults.join("\n"), self.notes);
    }

    /// Asserts that `engine` judged every mutant that needed a run.
    #[track_caller]
    pub fn assert_judged_by(&self, engine: &str) {
        let run: Vec<_> = self
            .mutants()
            .iter()
            .filter(|it| it["engine"].is_string())
            .collect();
        let others = run.iter().filter(|it| it["engine"] != engine);
        let others: Vec<_> = others.map(|it| describe(it)).collect();
        assert!(
            !run.is_empty() && others.is_empty(),
            "{}\n{}",
            others.join("\n"),
            self.notes
        );
    }
}
