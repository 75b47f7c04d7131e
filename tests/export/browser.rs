//! The HTML report in a real browser, and the viewer that it holds.

use serde_json::json;

use super::*;
use crate::support::Output;

const MARKUP: &str = "</script><!--<script>throw 1</script><img src=x>";

fn chromium(project: &Project) -> String {
    let found = project.shell("command -v \"${CHROMIUM:-chromium}\"");
    assert!(
        found.code == Some(0),
        "this test needs Chromium: install it (`apt-get install chromium`), or name it in CHROMIUM"
    );
    found.stdout.trim_end().into()
}

#[test]
#[ignore = "full tier"]
fn the_page_works_offline_and_shows_scores_sources_diffs_and_tests() {
    let line = format!("\tconst label = '😀{MARKUP}'; return age > 17 && label;");
    let test = format!(
        "const test = require('node:test'), assert = require('node:assert');\n\
         test('is adult {MARKUP}', () => assert.ok(require('./100% é #1.js').adult(30)));\n\
         test('loads', () => require('./old.js').small(1));\n"
    );
    let project = project()
        .file(
            "100% é #1.js",
            format!("\u{feff}exports.adult = (age) => {{\r\n{line}\r\n}};\r\n"),
        )
        .file("old.js", "exports.small = (n) => {\n  return n < 5;\n};\n")
        .file("a.test.js", test)
        .configured("operators = ['relational-flip']");
    let report = project.run(&[]);
    report.assert_split(1, 3);
    project.write("old.js", "exports.small = 'rewritten';\n");
    project
        .mutgrade(&["report", "--output", "out/page.html"])
        .success();

    let shots = repository().join("target/screenshots");
    let script = repository().join("tests/fixtures/export/browse.mjs");
    project.write("browse.mjs", std::fs::read(script).unwrap());
    let id = |new| {
        text(
            &report
                .mutants()
                .iter()
                .find(|it| it["replacement"] == new)
                .unwrap()["id"],
        )
    };
    let mut browse = project.command("node");
    browse.arg("browse.mjs").arg(chromium(&project)).arg(shots);
    browse.args([
        "100％ é #1.js",
        id(">="),
        "100％ é #1.js",
        id("<"),
        "old.js",
        id("<="),
    ]);
    let seen = Output::from(browse.output().unwrap()).success().json();

    assert_eq!(seen["faults"], json!([]));
    let scores = json!([
        ["All files", "25.00"],
        ["100％ é #1.js", "50.00"],
        ["old.js", "0.00"]
    ]);
    assert_eq!(seen["scores"], scores);
    for words in ["25.0% (1 of 4 detected)", "Changed or gone", "old.js"] {
        assert!(text(&seen["header"]).contains(words), "{}", seen["header"]);
    }
    let [survivor, kill, stale] = list(&seen["visits"]) else {
        panic!("{seen}");
    };
    assert_eq!(survivor["source"][1], line);
    assert_eq!([&survivor["before"], &survivor["after"]], [1, 2]);
    assert_eq!(each(&seen["visits"], "/marked"), json!([">", ">", "<"]));
    assert_eq!(survivor["diff"], json!([line.replace("> 17", ">= 17")]));
    let name = format!("a.test.js > is adult {MARKUP}");
    for (visit, words) in [(survivor, "Covered by 1 test"), (kill, "Killed by")] {
        let drawer = text(&visit["drawer"]);
        assert!(drawer.contains(words) && drawer.contains(&name), "{drawer}");
    }
    assert!(text(&stale["source"][0]).contains("this file has changed"));
    assert_eq!(stale["diff"], json!(["line 2: <="]));
    let tests = [
        format!("✅ {name} [Killing]"),
        "☂ a.test.js > loads [Covering]".into(),
    ];
    assert_eq!(seen["tests"], json!(tests));
}

#[test]
#[ignore = "full tier"]
fn the_viewer_is_the_published_one_with_its_licences() {
    let project = Project::empty();
    let mut vendor = project.command(repository().join("scripts/vendor-viewer"));
    Output::from(vendor.arg("fresh").output().unwrap()).success();
    let mut compare = project.command("diff");
    compare
        .args(["-rq", "fresh"])
        .arg(repository().join("vendor/mutation-testing-elements"));
    Output::from(compare.output().unwrap()).success();
}
