//! Each runner takes the path of a test file literally, whatever it holds.

use serde_json::json;

use super::committed;
use crate::support::Project;
use crate::support::sample::{ADULT_JS, ADULT_PY, FLIPS};

const FOLDERS: [&str; 2] = ["r/[id]/(a b)/+(c)", "r/i/a b/c"];

/// Each folder has a source and its test. Only those of the first may run.
fn assert_literal(project: Project, command: &str, [source, test]: [(&str, &str); 2], dash: &str) {
    let mut project = project.file(".gitignore", "node_modules\n");
    project = project.file("mutgrade.toml", format!("{FLIPS}test = '{command}'\n"));
    for (number, folder) in FOLDERS.iter().chain([&dash]).enumerate() {
        let numbered = |text: &str| text.replace('#', &number.to_string());
        for (name, text) in [source, test] {
            project.write(&format!("{folder}/{}", numbered(name)), numbered(text));
        }
    }
    let project = committed(project);
    let file = |folder: &str, name: &str, number| format!("{folder}/{}", name.replace('#', number));
    let tests = [file(FOLDERS[0], test.0, "0"), file(dash, test.0, "2")];
    for test in &tests {
        project.write(test, [project.read(test), b"\n".into()].concat());
    }
    let report = project.run(&["--since", "HEAD", "--jobs", "1"]);
    assert_eq!((report.count("total"), report.count("killed")), (4, 2));

    let suite = format!("own={}", tests[0]);
    assert_eq!(project.run(&["--suite", &suite]).count("killed"), 1);

    let mutant = |id, file| json!({"id": id, "file": file, "old": "> 17", "new": "< 17", "target": tests[0]});
    let own = mutant("own", file(FOLDERS[0], source.0, "0"));
    let other = mutant("other", file(FOLDERS[1], source.0, "1"));
    project.write("m.json", json!({ "mutant": [own, other] }).to_string());
    let report = project.run(&["--mutants", "m.json", "--operators", "none"]);
    report.assert_split(1, 1);
}

fn assert_literal_in_javascript(project: Project, command: &str, head: &str, dash: &str) {
    let test = format!(
        "{head}\nconst {{ adult }} = require('./age.js');\n\
         it('is', () => require('assert').ok(adult(30)));\n"
    );
    let files = [("age.js", ADULT_JS), ("+age.test.js", &*test)];
    assert_literal(project.file("package.json", "{}"), command, files, dash);
}

const NODE: &str = "const { it } = require('node:test');";

#[test]
#[ignore = "full tier"]
fn under_node_test() {
    assert_literal_in_javascript(Project::empty(), "node --test", NODE, "-d");
}

#[test]
#[ignore = "full tier"]
fn under_a_node_that_takes_globs() {
    // Its own runner fails on a path that starts with a dash.
    let project = Project::empty().with_tools("node-24");
    assert_literal_in_javascript(project, "node --test", NODE, "{d,e}");
}

#[test]
#[ignore = "full tier"]
fn under_jest_mocha_and_vitest() {
    for (tools, command) in [
        ("jest", "npx jest"),
        ("mocha", r#"npx mocha "{r,-d}/**/*.test.js""#),
        ("vitest", "npx vitest run --globals"),
    ] {
        let dash = if tools == "mocha" { "r/-d" } else { "-d" };
        assert_literal_in_javascript(Project::empty().with_tools(tools), command, "", dash);
    }
}

#[test]
#[ignore = "full tier"]
fn under_pytest() {
    let test = "import age#\ndef test_it(): assert age#.adult(30)\n";
    let files = [("age#.py", ADULT_PY), ("test_age#.py", test)];
    let project = Project::empty().with_tools("python");
    assert_literal(project, "python -m pytest", files, "-d");
}
