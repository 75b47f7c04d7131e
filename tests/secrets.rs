//! No secret of the environment or of a `.env` file is in what mutgrade stores or shows.

use bstr::ByteSlice;

use crate::support::Project;

const TOKEN: &str = "tk-Zq81xWv5Lp03Ry7Nc2Hd94Bm6Gs1Jf8Ke5Ut";

/// Runs each command, and then looks for any eight characters of the token in their output and in
/// mutgrade's folder. Gives all that text.
#[track_caller]
fn assert_hidden(project: &Project, commands: &[&[&str]]) -> String {
    let mut texts = Vec::new();
    for arguments in commands {
        let output = project.mutgrade(arguments);
        texts.push((
            arguments.join(" "),
            (output.stdout + &output.stderr).into_bytes(),
        ));
    }
    let stored = walkdir::WalkDir::new(project.path(".mutgrade")).into_iter();
    for file in stored.flatten().filter(|it| it.file_type().is_file()) {
        let bytes = std::fs::read(file.path()).unwrap();
        texts.push((file.path().display().to_string(), bytes));
    }
    for (place, text) in &texts {
        let shown = TOKEN.as_bytes().windows(8).find_map(|it| text.find(it));
        let around = shown.map(|at| text[at.saturating_sub(200)..at + 8].as_bstr());
        assert_eq!(around, None, "in {place}");
    }
    String::from_iter(texts.iter().map(|it| it.1.to_str_lossy()))
}

const EVERYTHING: [&[&str]; 5] = [
    &["run"],
    &["prompt"],
    &["report", "--format", "html"],
    &["report", "--format", "junit"],
    &[
        "run",
        "--engine",
        "plain",
        "--report",
        ".mutgrade/plain.json",
    ],
];

fn python(test: &str) -> Project {
    let source = "def header(token, days):\n    return {'auth': token, 'fresh': days < 30}\n";
    Project::empty()
        .with_tools("python")
        .env("MUTGRADE_NO_CACHE", "0")
        .file("client.py", source)
        .file(
            "test_client.py",
            format!("import os, pytest\nfrom client import header\n\n{test}"),
        )
        .file("mutgrade.toml", crate::support::sample::FLIPS)
}

#[test]
#[ignore = "full tier"]
fn a_token_in_a_failure_a_recorded_call_or_a_name_is_masked() {
    let test = "@pytest.mark.parametrize('token', [os.environ['PAYMENTS']])\n\
                def test_header(token):\n    assert header(token, 1) == {'auth': token, 'fresh': True}\n";
    let project = python(test).env("PAYMENTS", TOKEN);
    let text = assert_hidden(
        &project,
        &[&EVERYTHING[..], &[&["audit", "--repeat", "1"]]].concat(),
    );
    assert!(text.contains("test_header[[secret PAYMENTS]]"), "{text}");
    assert!(text.contains("header('[secret PAYMENTS]', 1)"), "{text}");
}

#[test]
fn a_token_from_an_env_file_is_masked() {
    let test = "const { header } = require('./client.js');\n\
                const token = require('node:fs').readFileSync('.env.local', 'utf8').split('\"')[1];\n\
                require('node:test')('header', () => require('node:assert').deepEqual(header(token, 1), [token, true]));\n";
    let project = Project::javascript()
        .file(
            "client.js",
            "exports.header = (token, days) => {\n  return [token, days < 30];\n};\n",
        )
        .file("client.test.js", test)
        .file(".env.local", format!("\u{feff}API_KEY = \"{TOKEN}\"\r\n"));
    assert!(assert_hidden(&project, &EVERYTHING).contains("[secret API_KEY]"));
}

#[test]
fn a_token_in_a_red_baseline_is_masked() {
    let project = python("def test_red():\n    assert header(os.environ['TOKEN'], 1) == {}\n");
    let text = assert_hidden(&project.env("TOKEN", TOKEN), &[&["run"]]);
    assert!(text.contains("the tests fail") && text.contains("[secret TOKEN]"));
}

#[test]
fn a_token_typed_into_the_command_is_stored_as_its_variable() {
    let test = "def test_key():\n    assert os.environ['KEY'] == os.environ['TOKEN'] and header('', 1)['fresh']\n";
    let project = python(test).env("TOKEN", TOKEN);
    let command = format!("KEY='{TOKEN}' python3 -m pytest");
    let text = assert_hidden(&project, &[&["run", "--test", &command], &["prompt"]]);
    assert!(
        text.contains("score: 50") && text.contains("${TOKEN}"),
        "{text}"
    );
}
