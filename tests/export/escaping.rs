//! Whatever a source, a path or a test's name holds comes back from each parser as text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "</script>", "<script>", "<!--", "-->", "]]>", "<![CDATA[", "</details>", "</code>", "<b>", "&amp;", "&", "@@report@@",
    "`", "``", "```", "~~~", "|", "\\|", "\\", "@name", "#1", "*a*", "_", "$a$", "[a](b)", "www.example.com",
    "=", "+", "-", "@", ";", ",", "\"", "'", "%", "%0A", "::", "::error::", "{0}", "}",
    "\n", "\r\n", "\r", "\t", " ", "\0", "\u{1b}[1m", "\u{85}", "\u{ffff}", "\u{202e}", "é", "😀", "a",
];

/// Each has a `§` in its middle, which marks the user's text wherever it turns up.
fn awkward() -> impl Strategy<Value = String> {
    let half = || prop::collection::vec(prop::sample::select(PIECES), 0..3);
    (half(), half()).prop_map(|(head, tail)| head.concat() + "§" + &tail.concat())
}

/// As the formats for people show it: no control character but tabs and, if kept, line ends.
fn printable(text: &str, keeps_lines: bool) -> String {
    let text = if keeps_lines {
        text.replace("\r\n", "\n")
    } else {
        text.into()
    };
    let is_harmful =
        |it| "\r\0\u{1b}\u{85}\u{ffff}\u{202e}".contains(it) || it == '\n' && !keeps_lines;
    text.replace(is_harmful, "\u{fffd}")
}

fn check([file, scope, old, new, test]: &[String; 5], all: &Value, index: usize) {
    let entries = &all["stryker"]["files"][file];
    let signs = |it: &str| {
        it.replace("\r\n", "¶")
            .replace('\r', "␍")
            .replace('¶', "\r\n")
    };
    let entry = &entries["mutants"][0];
    assert_eq!(text(&entries["source"]), signs(&format!("x = {old}\n")));
    assert_eq!(entry["replacement"], signs(new));
    let mut tests = list(&all["stryker"]["testFiles"][""]["tests"]).iter();
    assert_eq!(
        tests.find(|it| it["id"] == entry["coveredBy"][0]).unwrap()["name"],
        *test
    );

    let row = &all["csv"][index];
    let formula = regex::Regex::new(r#"(^|[;\n])[\s"]*[-=+@]"#).unwrap();
    for (column, value) in [
        ("file", file),
        ("scope", scope),
        ("original", old),
        ("replacement", new),
    ] {
        let cell = text(&row[column]);
        assert!(!formula.is_match(cell), "{cell:?}");
        assert_eq!(
            cell.replace('\'', ""),
            printable(value, true).replace('\'', "")
        );
    }

    let case = &all["junit"]["children"][index]["children"][0];
    assert_eq!(case["classname"], printable(file, false));
    assert!(text(&case["name"]).contains(&printable(scope, false)));
    let marked = old.lines().find(|it| it.contains('§')).unwrap();
    let marked = printable(marked.trim_ascii_end(), false);
    assert!(text(&case["children"][0]["text"]).contains(marked.trim_end()));

    let code = list(&all["markdown"]["code"]);
    let place = format!("{file}:1");
    for name in [file, &place] {
        assert!(code.contains(&printable(name, false).into()), "{name:?}");
    }
    let block = &code[code
        .iter()
        .position(|it| *it == format!("m{index}"))
        .unwrap()
        + 1];
    assert!(text(block).contains(&marked), "{block} {marked:?}");

    let (command, result) = (
        &all["github"][index],
        &all["sarif"]["runs"][0]["results"][index],
    );
    assert_eq!(
        (&command["file"], &command["line"]),
        (&json!(file), &json!("1"))
    );
    let uri = text(&result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]);
    assert_eq!(
        percent_encoding::percent_decode_str(uri)
            .decode_utf8()
            .unwrap(),
        *file
    );
    let instruction = printable(&test.replace('\n', ""), false);
    assert!(text(&command["message"]).contains(&format!("<{instruction}>")));
    let message = text(&result["message"]["text"]);
    assert!(
        !message
            .replace("{{", "")
            .replace("}}", "")
            .contains(['{', '}']),
        "{message}"
    );
    assert!(
        !message.replace(r"\\", "").replace(r"\]", "").contains("]("),
        "{message}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, max_shrink_iters: 0, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn text_stays_text(mut rows in prop::collection::vec(prop::array::uniform5(awkward()), 150)) {
        let (project, mut draft) = (project(), Draft::default());
        for (index, [file, .., new, _]) in rows.iter_mut().enumerate() {
            *file = format!("{}{index}.py", file.replace(['/', '\0'], ""));
            *new += "!";
        }
        rows.sort();
        for [file, scope, old, new, test] in &rows {
            let mutant = draft.add(file, "survived", old, new);
            mutant["scope"] = json!(scope);
            mutant["covered_by"] = json!([test]);
            mutant["instruction"] = format!("<{}>", test.replace('\n', "")).into();
        }
        draft.store(&project, json!({}));
        let all = read_back(&project, &FORMATS, &["--all"]);

        prop_assert_eq!(&all["html"]["report"], &all["stryker"]);
        prop_assert_eq!(&all["html"]["script"], 3);
        let page = String::from_utf8(project.read("out/html")).unwrap();
        let data = page.lines().find_map(|it| it.strip_prefix("<script type=\"application/json\""));
        prop_assert!(!data.unwrap().contains('<'));
        prop_assert_eq!(list(&all["csv"]).len(), rows.len());
        prop_assert_eq!(list(&all["github"]).len(), rows.len() + 1);
        prop_assert!(!text(&all["markdown"]["prose"][0]).contains(['§', '@', '#', '`', '|']));
        let ours = "h2 p details summary table thead tbody tr th td code strong pre";
        let tags = list(&all["markdown"]["tags"]);
        prop_assert!(tags.iter().all(|tag| ours.split(' ').any(|it| tag == it)));
        prop_assert_eq!(tags.iter().filter(|it| *it == "td").count(), 6 * rows.len());
        rows.iter().enumerate().for_each(|(index, row)| check(row, &all, index));
    }
}

#[test]
fn the_name_of_a_changed_file_is_text_in_the_warning() {
    let (project, mut draft) = (project(), Draft::default());
    let name = "<script>` @name\n::error::%0A]]>.py";
    draft.add(name, "survived", "1", "2");
    draft.store(&project, json!({}));
    project.write(name, "");
    let all = read_back(&project, &FORMATS, &[]);
    let shown = printable(name, false);
    assert_eq!(all["html"]["script"], 3);
    assert!(text(&all["html"]["prose"][0]).contains(&shown));
    assert!(!text(&all["markdown"]["prose"][0]).contains('@'));
    assert_eq!(each(&all["github"], "/level"), json!(["warning", "notice"]));
    assert!(text(&all["github"][1]["message"]).contains(&shown));
}
