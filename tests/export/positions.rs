//! Each format's places, cut out of the source in that format's own units.

use bstr::ByteSlice;
use serde_json::json;

use super::*;

/// Each path with its URI and its bytes.
const SOURCES: [(&str, &str, &[u8]); 3] = [
    (
        "src/my é #1.js",
        "src/my%20%C3%A9%20%231.js",
        "\u{feff}exports.a = (n) => n > 1;\r\nexports.b = (n) => {\r\n\tconst s = '😀é';\tif (n < s.length) {\r\n\t\treturn '😀' + n;\r\n\t}\r\n};".as_bytes(),
    ),
    (
        "src/latin.js",
        "src/latin.js",
        b"exports.c = (n) => ['caf\xe9 \xff\xfe', n > 2];\n",
    ),
    (
        "src/100%,a:b.js",
        "src/100%25%2Ca%3Ab.js",
        "exports.d = (n) => ['\u{2028}', /* \r */ n > 3];\n".as_bytes(),
    ),
];

fn judged() -> (Project, crate::support::Report) {
    let mut project = project().file(
        "a.test.js",
        "require('node:test')('loads', () => require('./src/latin.js'));\n",
    );
    for (file, _, bytes) in SOURCES {
        project = project.file(file, bytes);
    }
    let report = project.run(&["--test", "node --test a.test.js"]);
    (project, report)
}

#[test]
fn places_hold_with_a_bom_crlf_tabs_emoji_and_latin_1() {
    let (project, report) = judged();
    let all = read_back(&project, &["sarif", "stryker", "github"], &["--all"]);
    let run = &all["sarif"]["runs"][0];
    assert_eq!(run["columnKind"], "utf16CodeUnits");
    assert_eq!(list(&run["results"]).len(), report.mutants().len());
    assert!((report.mutants().iter()).any(|it| text(&it["original"]).contains("\r\n")));
    let decoded = |bytes: &[u8]| bytes.to_str_lossy().replace('\u{feff}', "");
    for mutant in report.mutants() {
        let (path, uri, bytes) = SOURCES.iter().find(|it| mutant["file"] == it.0).unwrap();
        let [start, end] =
            ["start_byte", "end_byte"].map(|it| mutant[it].as_u64().unwrap() as usize);
        let new = text(&mutant["replacement"]);
        let mutated = decoded(&bytes[..start]) + new + &decoded(&bytes[end..]);
        let expected = (text(&mutant["original"]).to_owned(), mutated);

        let mut results = list(&run["results"]).iter();
        let result = results.find(|it| it["partialFingerprints"]["mutantId/v1"] == mutant["id"]);
        let location = &result.unwrap()["locations"][0]["physicalLocation"];
        assert_eq!(location["artifactLocation"]["uri"], *uri);
        let ends = [["startLine", "startColumn"], ["endLine", "endColumn"]];
        let ends = ends.map(|end| end.map(|it| &location["region"][it]));
        assert_eq!(cut(&decoded(bytes), ends, new), expected);

        let file = &all["stryker"]["files"][path];
        let entry = list(&file["mutants"])
            .iter()
            .find(|it| it["id"] == mutant["id"]);
        let signs = |it: String| it.replace('\u{2028}', "␤").replace("\r *", "␍ *");
        let expected = (signs(expected.0), signs(expected.1));
        assert_eq!(cut_mutant(file, entry.unwrap()), expected);

        let mut commands = list(&all["github"]).iter();
        let command = commands.find(|it| text(&it["message"]).contains(text(&mutant["id"])));
        let place = ["file", "line"].map(|it| text(&command.unwrap()[it]));
        assert_eq!(place, [*path, &mutant["line"].to_string()]);
    }
}

#[test]
fn a_file_that_has_changed_or_is_gone_is_not_annotated_and_still_counts() {
    let (project, mut draft) = (project(), Draft::default());
    for file in ["changed.py", "gone.py", "same.py"] {
        draft.add(file, "survived", "[\n1]", "2");
        draft.add(file, "killed", "3", "4");
    }
    draft.store(&project, json!({}));
    project.write("changed.py", "x = [\n1]\ntoday = 3\n");
    std::fs::remove_file(project.path("gone.py")).unwrap();
    project
        .mutgrade(&["report"])
        .exits(0, &["`changed.py`, `gone.py`."]);

    let all = read_back(&project, &FORMATS, &[]);
    for format in FORMATS {
        let found = all[format].to_string();
        assert!(!found.contains("today"), "{format}");
        assert!(
            found.contains("Changed or gone") != (format == "csv"),
            "{format}"
        );
    }
    assert_eq!(all["csv"][0]["notes"], "file has changed");
    assert_eq!(viewer_scores(&project), json!([50, 50, 50, 50]));
    for file in all["stryker"]["files"].as_object().unwrap().values() {
        let texts = list(&file["mutants"])
            .iter()
            .map(|it| cut_mutant(file, it).0);
        assert_eq!(Vec::from_iter(texts), ["[\n1]", "3"]);
    }
    let results = &all["sarif"]["runs"][0]["results"];
    let lines = each(results, "/locations/0/physicalLocation/region/endLine");
    assert_eq!(lines, json!([null, null, 2]));
    assert_eq!(
        each(&all["github"], "/line"),
        json!([null, null, "1", null])
    );
}

#[test]
fn a_mutant_whose_place_was_edited_in_the_report_gets_none() {
    let (project, mut draft) = (project(), Draft::default());
    for (field, value) in [
        ("start_byte", 99_999),
        ("end_byte", u64::MAX),
        ("end_byte", 0),
        ("line", 0),
    ] {
        draft.add("a.py", "survived", "1", "2")[field] = value.into();
    }
    draft.store(&project, json!({}));
    let all = read_back(&project, &FORMATS, &[]);
    let regions = each(
        &all["sarif"]["runs"][0]["results"],
        "/locations/0/physicalLocation/region",
    );
    assert_eq!(regions, json!(vec![json!({ "startLine": 1 }); 4]));
}
