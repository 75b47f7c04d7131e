use std::fs;

use proptest::prelude::*;

use super::Patch;

const FILE: &str = "one\ntwo\n\nthree\nfour\n";
const CHANGED: &str = "one\ntwo\n\n3\nfour\n";
const HEAD: &str = "--- a/src/f\n+++ b/src/f\n";
const BODY: &str = " two\n \n-three\n+3\n four\n";

/// What `src/f` holds after the patch, or the fault.
fn patched(file: impl AsRef<[u8]>, patch: impl AsRef<[u8]>) -> Result<String, String> {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("src")).unwrap();
    fs::write(root.path().join("src/f"), file).unwrap();
    let patch = Patch::new("p".into(), patch.as_ref());
    let applied = patch.apply(root.path(), &|_| None).unwrap();
    applied.map_err(|it| it.describe(&patch))?;
    Ok(fs::read_to_string(root.path().join("src/f")).unwrap_or("gone".into()))
}

fn envelope(hunks: &str) -> String {
    format!("*** Begin Patch\n*** Update File: src/f\n{hunks}*** End Patch\n")
}

fn block(old: &str, new: &str) -> String {
    format!("<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n")
}

#[test]
fn an_envelope_takes_the_first_place_after_its_anchors_and_its_last_hunk() {
    let file = "f\nx\ng\nx\nx\n";
    let result = |hunks| patched(file, envelope(hunks)).unwrap();
    assert_eq!(result("-x\n+1\n"), "f\n1\ng\nx\nx\n");
    assert_eq!(result("@@ g\n-x\n+1\n@@ g\n-x\n+2\n"), "f\nx\ng\n1\n2\n");
    assert_eq!(result("-x\n+1\n*** End of File\n"), "f\nx\ng\nx\n1\n");
    assert_eq!(result("@@\n+1\n"), "f\nx\ng\nx\nx\n1\n");
    assert_eq!(result("*** Move to: g\n"), "gone");
    let anew = "*** Begin Patch\n*** Delete File: src/f\n*** Add File: src/f\n+1\n*** End Patch";
    assert_eq!(patched(file, anew).unwrap(), "1\n");
}

#[test]
fn a_rule_sees_no_prose_but_all_code_and_each_directive() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("a.js"), "/* a\n*/\nold(); // b\n").unwrap();
    let hunk = " /* a\n+c\n */\n-old(); // b\n+f('// d'); // e\n+// @ts-ignore\n";
    let patch = format!("--- a.js\n+++ a.js\n@@ -1,3 +1,5 @@\n{hunk}");
    let patch = Patch::new("p".into(), patch.as_bytes());
    let applied = patch.apply(root.path(), &|_| None).unwrap().unwrap();
    let code = applied.changes.iter().map(|it| it.code.trim_ascii());
    let expected = ["", "old();", "f('// d');", "// @ts-ignore"];
    assert_eq!(Vec::from_iter(code), expected.map(str::as_bytes));
}

#[test]
fn each_way_of_writing_a_patch_gives_the_same_file() {
    let hunk = format!("@@ -2,4 +2,4 @@\n{BODY}");
    let clean = format!("{HEAD}{hunk}");
    let indented = clean.replace('\n', "\n   ");
    let spellings = [
        clean.clone(),
        clean.trim_end().into(),
        format!("{clean} \n   \n"),
        format!("{HEAD}@@ @@\n{BODY}   \n\t\n"),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("\n \n", "\n\n") + "\n\n",
        clean.replace("two\n", "two  \n"),
        format!("--- src/f\n+++ src/f\n{hunk}"),
        format!("--- ./src/f.orig\t2020-01-01 10:00:00\n+++ ./src/f  2020-01-01 10:00:00\n{hunk}"),
        format!("--- a\\src\\f\n+++ b\\src\\f\n{hunk}"),
        format!("diff -ru old/src/f new/src/f\n--- old/src/f\n+++ new/src/f\n{hunk}"),
        format!("diff --git i/src/f w/src/f\nindex 1..2 100644\n--- i/src/f\n+++ w/src/f\n{hunk}"),
        format!("diff --git a/src/f b/src/f\n{hunk}"),
        format!("From 1\nSubject: x\n\n- why\n---\n src/f | 2 +-\n\n{clean}-- \n2.47.3\n\n"),
        format!("Before:\n```cpp\n-x\n```\nNow:\n\n```diff\n{clean}```\n\n- It is shorter.\n"),
        format!("1. Apply:\n   ~~~~\n   {indented}~~~~\n"),
        format!("{clean}\nThat is all.\n"),
        format!("{clean}\n- It is shorter,\n  and as right.\n- That is all.\n"),
        format!("{clean}\n---\n\nThat is all.\n"),
        format!("{HEAD}@@ -2,7 +2,7 @@\n{BODY}\nThat is all.\n"),
        format!("{HEAD}@@ ... @@\n{BODY}\nThat is all.\n"),
        format!("```diff\n{HEAD}@@ -2,5 +2,5 @@\n{BODY}\n```\n"),
        format!("{HEAD}@@ -2,5 +2,5 @@\n{BODY} \n"),
        format!("--- /dev/null\n+++ b/g\n@@ -0,1 +1,2 @@\n+g\n\n{clean}"),
        format!("--- src/f (original)\n+++ src/f (modified)\n{hunk}"),
        format!("--- src/f\t1970-01-01 00:00:00\n+++ src/f\t1970-01-01 00:00:00\n{hunk}"),
        format!("{HEAD}@@ -1,2 +1,2 @@\n one\n two\n\n-three\n+3\n"),
        format!("{HEAD}@@ -40,9 +40,2 @@ int f()\n{BODY}"),
        format!("{HEAD}@@ -2,1 +2,1 @@\n{BODY}"),
        format!("{HEAD}@@ -2,5 +2,5 @@\n{BODY}--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+g\n"),
        format!("{HEAD}@@ ... @@\n{BODY}"),
        format!("{HEAD}@@ -4 +4 @@\n-three\n+3\n"),
        format!("--- f\n+++ f\n{hunk}"),
        format!("<think>\n{HEAD}@@ -1 +1 @@\n-one\n+1\nNo.</think>\n{clean}"),
        format!("Perhaps\n{HEAD}@@ -1 +1 @@\n-one\n+1\n</think>\n\n```diff\n{clean}```"),
        format!("*** Begin Patch\n*** Update File: src/f\n{BODY}*** End Patch"),
        format!(
            "```\n{}```\nDone.",
            envelope("@@ one\n@@ two\n-three\n+3\n\n")
        ),
        envelope("@@ -3,2 +3,2 @@\n-three\n+3\n four\n*** End of File\n").replace('\n', "\r\n"),
        format!("src/f\n```\n{}```\n", block("three\n", "3\n")),
        format!(
            "```\n### src/f\n{}```\n",
            block("two\n\nthree\n", "two\n\n3\n")
        ),
        format!(
            "In `src/f`:\n{}And then, as a second step:\n{}",
            block("three\n", "drei\n"),
            block("drei\n", "3\n")
        ),
        format!("{HEAD}@@ -4,0 +4 @@\n+3\n@@ -4 +3,0 @@\n-three\n"),
    ];
    for patch in spellings {
        assert_eq!(patched(FILE, &patch).as_deref(), Ok(CHANGED), "{patch}");
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(
            patched(windows(FILE), &patch),
            Ok(windows(CHANGED)),
            "{patch}"
        );
    }
}

#[test]
fn lines_that_look_like_headers_or_fences_are_content() {
    let patch = format!("```diff\n{HEAD}@@ -1,3 +1,3 @@\n ```\n--- a\n+++ b\n end\n```\n");
    assert_eq!(
        patched("```\n-- a\nend\n", patch).unwrap(),
        "```\n++ b\nend\n"
    );
}

#[test]
fn a_fault_has_its_line_and_its_cause() {
    let faults = [
        ("I cannot do that.\n".into(), "p:1: there is no patch"),
        (
            format!("<think>\n{HEAD}@@ -1 +1 @@\n-one\n+1\n"),
            "p:6: the answer ends in the middle",
        ),
        (
            envelope("-one\n").replace("*** End Patch", ""),
            "p:1: no `*** End Patch`",
        ),
        (
            envelope("@@ five\n-one\n"),
            "p:4: src/f has no line \"five\"",
        ),
        (block("one\n", "1\n"), "p:1: the block names no file"),
        (
            format!("src/f\n{}", block("five\n", "5\n")),
            "p:3: the hunk expects \"five\"",
        ),
        (
            format!("@@ -2,4 +2,4 @@\n{BODY}"),
            "p:1: the hunk names no file",
        ),
        (HEAD.into(), "p:1: no hunk follows"),
        (
            format!("{HEAD}@@ -2,4 +2,4 @@\n two\n...\n-three\n+3\n"),
            "p:5: this line is in the hunk of line 3",
        ),
        (
            format!("{HEAD}@@ @@\n-one\n+1\n two\n\nthree\n- four\n"),
            "p:8: this line is in the hunk of line 3",
        ),
        (
            format!("{HEAD}@@ -1 +1 @@\n-one\n+1\n...\n-four\n"),
            "p:7: this line looks like a change",
        ),
        (
            format!("{HEAD}@@ -2,4 +2,4 @@\n two\n \n-three\n"),
            "p:3: the patch ends in the middle",
        ),
        (
            format!("```\n{HEAD}@@ -1,5 +1,5 @@\n-one\n+1\n two\n"),
            "p:4: the patch ends in the middle",
        ),
        (
            format!("{HEAD}@@ -1,2 +1,1 @@\n one\n-2\n"),
            "p:5: the hunk expects \"2\" where src/f:2 has \"two\"",
        ),
        (
            format!("{HEAD}@@ -1 +1 @@\n-one\n+1\n@@ -1 +1 @@\n-one\n+I\n"),
            "p:6: two hunks change",
        ),
        (
            "--- /dev/null\n+++ b/src/f\n@@ -0,0 +1 @@\n+x\n".into(),
            "p:1: src/f is to be new",
        ),
        (
            "--- a/src/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n".into(),
            "p:1: src/f is to be deleted",
        ),
        (
            "--- a/g\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n".into(),
            "p:1: cannot read g",
        ),
        (
            "--- /dev/null\n+++ b/src/f/g\n@@ -0,0 +1 @@\n+x\n".into(),
            "p:1: src/f is a file",
        ),
        (
            "diff --git a/x b/x\nGIT binary patch\n".into(),
            "p:2: refused: the patch changes a binary",
        ),
        (
            "diff --git a/x b/x\nnew file mode 120000\n".into(),
            "p:2: refused: the patch changes a symbolic",
        ),
        ("-\0-\0-\0".into(), "p:1: the patch is UTF-16"),
        (" ".repeat(17 << 20), "p:1: the patch is larger than 16 MiB"),
    ];
    for (patch, start) in faults {
        let fault = patched(FILE, &patch).unwrap_err();
        assert!(fault.starts_with(start), "{fault}\nis not {start}");
    }
}

#[test]
fn a_date_at_the_epoch_means_no_file() {
    let patch = "--- old/src/f\t2020-01-01 10:00:00.0 +0100\n+++ new/src/f\t1970-01-01 01:00:00.0 +0100\n@@ -1 +0,0 @@\n-x\n";
    assert_eq!(patched("x\n", patch).unwrap(), "gone");
}

#[test]
fn a_hunk_that_fits_twice_needs_its_line() {
    let twice = |header| patched("x\ny\nx\n", format!("{HEAD}{header}\n-x\n+z\n"));
    assert_eq!(twice("@@ -3 +3 @@").unwrap(), "x\ny\nz\n");
    assert!(
        twice("@@ @@")
            .unwrap_err()
            .contains("at line 1 as well as at line 3")
    );
}

fn text() -> impl Strategy<Value = String> {
    let lines = [
        "a",
        "b",
        "",
        " c",
        "-- x",
        "++ y",
        "@@ -1 +1 @@",
        "```",
        "- ",
        "\\",
    ];
    let lines = prop::collection::vec(prop::sample::select(lines.to_vec()), 0..25);
    (lines, prop::sample::select(vec!["", "\n"])).prop_map(|(lines, end)| lines.join("\n") + end)
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn a_diff_of_two_texts_turns_one_into_the_other(old in text(), new in text(), context in 0..4_usize, fence in any::<bool>()) {
        prop_assume!(old != new);
        let diff = similar::TextDiff::from_lines(&old, &new);
        let diff = diff.unified_diff().context_radius(context).header("a/src/f", "b/src/f").to_string();
        let diff = if fence { format!("```diff\n{diff}```\n") } else { diff };
        prop_assert_eq!(patched(&old, &diff), Ok(new), "{}", diff);
    }

    #[test]
    fn a_damaged_patch_is_applied_or_has_a_line(at in 0..60_usize, cut in 0..9_usize, noise in "[-+@ \\n\\\\0-9\"`é]{0,6}") {
        let mut patch = format!("{HEAD}@@ -2,4 +2,4 @@\n{BODY}");
        patch.replace_range(at..(at + cut).min(patch.len()), &noise);
        if let Err(fault) = patched(FILE, &patch) {
            let line: usize = fault.split(':').nth(1).unwrap().parse().unwrap();
            prop_assert!((1..=patch.lines().count()).contains(&line), "{}", fault);
        }
    }
}
