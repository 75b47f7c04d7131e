//! Patches as git writes them, and the ones that are refused.

use serde_json::json;

use super::{CASE, assert_stops, case, grading, project, project_with};
use crate::support::program;

#[test]
fn what_git_writes_gives_the_tree_that_it_saw() {
    let mut case = case();
    let check = "cat 'src/new é.txt' lib/moved.txt src/copy.txt; ls src; ./src/greet.sh";
    case["behavior"]["cmd"] = json!(["sh", "-c", check]);
    let seen = "new1\n2\n3\n4\n5\n6\nkept\ncopy.txt\nempty\ngreet.sh\nkept.txt\nnew é.txt\nhello\n";
    case["behavior"]["expect_stdout_contains"] = json!([seen]);
    let project = project_with(case)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .file("src/old name.txt", "1\n2\n3\n4\n5\n")
        .file("src/kept.txt", "kept\n")
        .file("src/gone.txt", "gone\n");
    let script = "git init -q && git config user.name t && git config user.email t@example.com &&
        git add -A && git commit -qm one && mkdir lib && mv 'src/old name.txt' lib/moved.txt &&
        echo 6 >>lib/moved.txt && cp src/kept.txt src/copy.txt && rm src/gone.txt && : >src/empty &&
        printf new >'src/new é.txt' && chmod +x src/greet.sh && git add -A && git commit -qm two &&
        git diff HEAD~ >../0 && git diff --no-prefix HEAD~ >../1 && git diff -C -C -D HEAD~ >../2 &&
        git format-patch -1 --stdout >../3 && git -c diff.mnemonicPrefix diff --no-renames -U0 HEAD~ >../4 &&
        git reset -q --hard HEAD~";
    project.shell(script).success();
    for name in ["../0", "../1", "../2", "../3", "../4"] {
        grading(&project, &[CASE, name], 0);
    }
}

#[test]
fn a_patch_can_come_on_standard_input() {
    let project = project().env("MUTGRADE", program());
    let output = project
        .shell("\"$MUTGRADE\" grade cases - <good.diff")
        .success();
    assert!(
        output
            .stdout
            .starts_with("pass  - on greets\n  lock      pass\n"),
        "{output:?}"
    );
}

#[test]
fn a_patch_may_not_leave_the_project_or_touch_the_harness() {
    let mut case = case();
    case["protect"] = json!(["tools/*.mk"]);
    case["controls"] = json!({ "accept": ["good.diff"] });
    case["behavior"]["cmd"] = json!(["sh", "run.sh"]);
    let project = project_with(case)
        .file("tools/a.mk", "")
        .file("run.sh", "")
        .file("real.txt", "");
    let outside = project.outside("outside");
    std::fs::create_dir(&outside).unwrap();
    std::os::unix::fs::symlink(&outside, project.path("link")).unwrap();
    std::os::unix::fs::symlink("../real.txt", project.path("cases/data")).unwrap();
    project.mutgrade(&["lock"]).success();
    let absolute = outside.join("x");
    let rows = [
        ("b/../x", "leaves the project"),
        ("src/../../x", "leaves the project"),
        (absolute.to_str().unwrap(), "leaves the project"),
        ("b/link/x", "is a link"),
        ("b/cases/new.json", "a part of the cases"),
        ("b/.//cases/driver.sh", "a part of the cases"),
        ("b/good.diff", "a part of the cases"),
        ("b/tools/new.mk", "a part of the cases"),
        ("b/real.txt", "a part of the cases"),
        ("b/run.sh", "named by the case's command"),
        ("b/prompts/system.md", "a prompt"),
        ("b/prompt.lock.json", "the lock"),
        ("b/mutgrade.toml", "configuration"),
        ("b/.git/hooks/x", "git's own"),
    ];
    let rename =
        |from, to| format!("diff --git a/{from} b/{to}\nrename from {from}\nrename to {to}\n");
    let created = rows.map(|(name, words)| {
        (
            format!("--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n"),
            words,
        )
    });
    let renamed = [
        (rename("cases/driver.sh", "src/x"), "a part of the cases"),
        (rename("src/greet.sh", "../x"), "leaves the project"),
    ];
    for (text, words) in created.into_iter().chain(renamed) {
        project.write("p.diff", text);
        let grading = grading(&project, &[CASE, "p.diff"], 1);
        assert_stops(&grading, "apply", "p.diff:1: refused: ");
        assert_stops(&grading, "apply", words);
    }
    assert_eq!(outside.read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_that_is_not_text_is_no_failed_answer() {
    let project = project();
    let wide = project.read("good.diff").into_iter().flat_map(|it| [it, 0]);
    project.write(
        "p.diff",
        Vec::from_iter([0xff, 0xfe].into_iter().chain(wide)),
    );
    let grading = grading(&project, &[CASE, "p.diff"], 3);
    assert_eq!(grading["grade"], "error");
    assert_stops(&grading, "apply", "save it as UTF-8");
}

#[test]
fn a_bare_name_must_be_that_of_one_file_which_is_not_protected() {
    let project = project().file("old/greet.sh", "echo hello\n");
    for (name, words) in [
        ("greet.sh", "may be old/greet.sh or src/greet.sh"),
        ("driver.sh", "a part of the cases"),
    ] {
        let patch = format!("--- {name}\n+++ {name}\n@@ -1 +1 @@\n-echo hello\n+echo hello you\n");
        project.write("p.diff", patch);
        assert_stops(&grading(&project, &[CASE, "p.diff"], 1), "apply", words);
    }
}
