//! Runs the terminal sessions that the manual shows.
//!
//! In a `console` block, a line that starts with `$ ` is a shell command. The lines after it are its
//! stdout and stderr, followed by `[exit N]` unless it succeeds. `...` matches any lines, and `[..]`
//! any text within a line. `$ cd examples/NAME` starts afresh in a committed copy of that example.
//! A block of any language with `file=PATH` after the language is appended to that file.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{pages, read};
use crate::support::{Project, program};

macro_rules! sessions {
    ($($(#[$tier:meta])* $name:ident: $page:literal,)*) => {
        const PAGES: &[&str] = &[$($page),*];
        $(#[test] $(#[$tier])* fn $name() { run($page) })*
    };
}

sessions! {
    first_steps: "docs/start.md",
    #[ignore = "full tier"]
    agents: "docs/guides/agents.md",
    audit: "docs/guides/audit.md",
    custom_operators: "docs/guides/custom-operators.md",
    #[ignore = "full tier"]
    generated_tests: "docs/guides/generated-tests.md",
    #[ignore = "full tier"]
    grading: "docs/guides/grading.md",
    migrating: "docs/guides/migrating.md",
    model_answers: "docs/guides/model-answers.md",
    pull_requests: "docs/guides/pull-requests.md",
    reports: "docs/guides/reports.md",
    #[ignore = "full tier"]
    requirements: "docs/guides/requirements.md",
    #[ignore = "full tier"]
    shards: "docs/guides/shards.md",
    #[ignore = "full tier"]
    cpp: "docs/languages/cpp.md",
    troubleshooting: "docs/help/troubleshooting.md",
}

/// The info string and the text of each fenced block.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let (mut blocks, mut info, mut text) = (Vec::new(), None, String::new());
    for event in Parser::new(&read(page)) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(it))) => {
                (info, text) = (Some(it.to_string()), String::new());
            }
            Event::Text(part) => text += &part,
            Event::End(TagEnd::CodeBlock) => blocks.extend(info.take().zip(Some(text.clone()))),
            _ => {}
        }
    }
    blocks
}

fn example(folder: &str) -> Project {
    let project = Project::copy_of(folder).env("MUTGRADE_NO_CACHE", "0");
    // Whoever has followed the manual in this checkout has left reports and a cache there.
    let _ = std::fs::remove_dir_all(project.path(".mutgrade"));
    let commit = "git -c user.name=a -c user.email=a@b -c commit.gpgsign=false commit -qm first";
    let line = format!("git init -q && git add -A && {commit}");
    project.shell(&line).success();
    project.env("MUTGRADE", program())
}

fn run(page: &str) {
    let mut project = Project::empty();
    for (info, text) in blocks(Path::new(page)) {
        if let Some((_, file)) = info.split_once(" file=") {
            let old = std::fs::read_to_string(project.path(file)).unwrap_or_default();
            project.write(file, old + &text);
        }
        let steps = regex::regex!(r"(?m)^\$ ").split(&text).skip(1);
        for step in steps.filter(|_| info == "console") {
            let (command, expected) = step.split_once('\n').unwrap();
            match command.strip_prefix("cd ") {
                Some(folder) => project = example(folder),
                None => check(&project, command, expected),
            }
        }
    }
}

fn check(project: &Project, command: &str, expected: &str) {
    println!("$ {command}");
    let program = r#"mutgrade() { "$MUTGRADE" "$@"; }"#;
    let output = project.shell(&format!("exec 2>&1; {program}; {command}"));
    let (expected, code) = match expected.rsplit_once("[exit ") {
        Some((text, code)) => (text, code.trim_end_matches([']', '\n']).parse().unwrap()),
        None => (expected, 0),
    };
    assert_eq!(output.code, Some(code), "{}", output.stdout);
    snapbox::Assert::new().eq(output.stdout, expected);
}

#[test]
fn every_page_with_a_session_has_a_test() {
    for page in pages() {
        let has_session = blocks(&page).iter().any(|it| it.0 == "console");
        let is_tested = PAGES.contains(&page.to_str().unwrap());
        assert_eq!(has_session, is_tested, "{page:?}");
    }
}

#[test]
fn the_commands_that_are_shown_without_output_parse() {
    let blocks = pages().into_iter().flat_map(|it| blocks(&it));
    let text = String::from_iter(blocks.filter(|it| it.0 == "sh").map(|it| it.1));
    let lines = Vec::from_iter(text.lines().filter(|it| it.starts_with("mutgrade ")));
    assert!(!lines.is_empty());
    for line in lines {
        let words = shlex::split(line).unwrap().into_iter();
        let words = words.take_while(|it| !it.starts_with(['|', '>', '&']));
        let parsed = mutgrade::cli::command().try_get_matches_from(words);
        parsed.expect(line);
    }
}
