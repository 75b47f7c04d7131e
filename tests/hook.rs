//! `hook`: when an agent may stop.

use serde_json::json;

use crate::holdout::{edges, lines, test_of};
use crate::support::sample::{ADULT_PY, unittest};
use crate::support::{Output, Project, program};

fn committed(project: Project) -> Project {
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qm start";
    project
        .shell(&format!("git init -q && git add . && {commit}"))
        .success();
    project
}

fn hook_with(project: &Project, input: &str, arguments: &[&str]) -> Output {
    let path = project.outside("input");
    std::fs::write(&path, input).unwrap();
    let mut command = project.command(program());
    command
        .arg("hook")
        .args(arguments)
        .stdin(std::fs::File::open(path).unwrap());
    command.output().unwrap().into()
}

/// With the input that Claude Code documents for its Stop event.
fn hook(project: &Project, is_active: bool, arguments: &[&str]) -> Output {
    let event = json!({
        "session_id": "../s", "transcript_path": "t.jsonl", "cwd": project.root(),
        "permission_mode": "default", "hook_event_name": "Stop",
        "stop_hook_active": is_active, "last_assistant_message": "Done.",
    });
    hook_with(project, &event.to_string(), arguments)
}

#[track_caller]
fn assert_let_go(output: Output, words: &str) {
    let message = output.success().json()["systemMessage"].to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn it_blocks_until_the_changed_code_is_tested_and_minds_no_other() {
    let project = committed(Project::python(&[]));
    let quiet = hook(&project, false, &[]).success();
    assert_eq!(quiet.stdout + &quiet.stderr, "");

    project.write("old.py", "def old(age):\n    return age > 64\n");
    let blocked =
        hook(&project, false, &[]).exits(2, &["age >= 64", "Not reached", "mutgrade verify"]);
    assert!(blocked.stderr.starts_with("# Faults") && !blocked.stderr.contains("age >= 17"));
    project.write(
        "test_old.py",
        unittest(&["from old import old", "assert old(65) and not old(64)"]),
    );
    assert_eq!(hook(&project, true, &[]).success().stdout, "");
    hook(&project, false, &["--all"]).exits(2, &["age >= 17"]);
    hook(&project, false, &["--all", "--min-score", "75"]).success();
    let status = project.shell("git status --short").stdout;
    assert_eq!(status, "?? old.py\n?? test_old.py\n");

    project.write(
        "age.py",
        ADULT_PY.replace("17", "17  # mutgrade: ignore -- why"),
    );
    assert_let_go(hook(&project, false, &[]), "without 2 of");
}

#[test]
fn a_gutted_test_blocks_and_a_loosened_setting_is_told() {
    let strong = unittest(&["assert adult(18) and not adult(17)"]);
    let project = committed(Project::python(&[]).file("test_age.py", strong));
    project.write("test_age.py", unittest(&["adult(18)"]));
    hook(&project, false, &[]).exits(2, &["age >= 17"]);

    project.shell("git checkout -q test_age.py").success();
    project.write("old.py", "def old(age):\n    return age > 64\n");
    let project = project.configured("exclude = ['old.py']");
    assert_let_go(hook(&project, false, &[]), "a changed mutgrade.toml");
}

#[test]
fn red_tests_block_though_no_source_changed_but_never_for_ever() {
    let project = committed(Project::python(&[]));
    let attempt = |number: u8, is_active| {
        project.write(
            "test_age.py",
            unittest(&[&format!("self.assertTrue(adult({number}))")]),
        );
        hook(&project, is_active, &["--max-blocks", "2"])
    };
    attempt(1, false).exits(2, &["False is not true", "Do not delete"]);
    assert_let_go(attempt(1, true), "the tests fail");
    attempt(1, false).exits(2, &[]);
    attempt(2, true).exits(2, &[]);
    assert_let_go(attempt(3, true), "still fails");
}

#[test]
fn broken_settings_block_and_broken_wiring_does_not() {
    let project = Project::python(&[]).configured("test =");
    for _ in 0..3 {
        hook_with(&project, "", &[]).exits(2, &["mutgrade.toml"]);
    }
    assert_let_go(hook_with(&project, "\u{feff}{}\r\n", &[]), "mutgrade.toml");
    hook_with(&project, "{\"stop_hook", &[]).exits(1, &["not the JSON"]);
    hook(&project, false, &["--no-such-flag"]).exits(1, &["--no-such-flag"]);
    // With nowhere to count, only the host's own flag can end the loop.
    let project = Project::python(&[]).file(".mutgrade", "");
    hook(&project, false, &["--time", "0"]).exits(2, &["did not end"]);
    assert_let_go(hook(&project, true, &["--time", "0"]), "did not end");
}

#[test]
#[ignore = "full tier"]
fn a_held_out_mutant_neither_blocks_nor_shows() {
    let project = edges(&[]);
    let shown = Vec::from_iter(lines(&project.run(&[]), false));
    project.write("test_age.py", test_of(&shown));
    let passed = hook(&project, false, &[]).success();
    assert_eq!(passed.stdout + &passed.stderr, "");
}

#[test]
fn an_unmet_requirement_blocks_before_any_mutant() {
    let project = Project::python(&[]).file("SPEC.md", "- AC-1: Adults are 18 or over.\n");
    let project = project.configured("spec = 'SPEC.md'");
    let blocked = hook(&project, false, &[]).exits(2, &["AC-1 has no test", "Adults are 18"]);
    assert!(!blocked.stderr.contains("age >= 17"));
    let test = unittest(&["self.assertTrue(adult(30))"]).replace("test_adult", "test_ac_1");
    project.write("test_age.py", test);
    hook(&project, true, &[]).exits(2, &["age >= 17", "It belongs to `AC-1`"]);
}

#[test]
fn one_call_compares_with_one_commit() {
    let project = committed(Project::python(&[]));
    let trace = project.outside("trace");
    let project = project.env("GIT_TRACE", &trace);
    hook(&project, false, &[]).success();
    let trace = std::fs::read_to_string(trace).unwrap();
    assert_eq!(trace.matches("git merge-base").count(), 1, "{trace}");
}

#[test]
fn it_judges_the_worktree_that_the_agent_is_in() {
    let project = Project::python(&[]).file("sub/notes", "");
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qm start";
    let tree = project.outside("tree");
    let add = format!("git worktree add -q '{}'", tree.display());
    project
        .shell(&format!("git init -q .. && git add . && {commit} && {add}"))
        .success();
    let own = tree.join(project.root().file_name().unwrap());
    std::fs::write(own.join("old.py"), ADULT_PY).unwrap();
    let at = |cwd| {
        hook_with(
            &project,
            &json!({ "cwd": cwd, "stop_hook_active": false }).to_string(),
            &[],
        )
    };
    at(tree).exits(2, &["old.py"]);
    at(own.join("sub")).exits(2, &["old.py"]);
    at(project.path("sub")).success();
}

#[test]
#[ignore = "full tier"]
fn it_asks_only_about_the_agents_own_change() {
    let project = committed(Project::python(&[]));
    project.write("test_more.py", unittest(&["assert not adult(3)"]));
    assert_eq!(hook(&project, false, &[]).success().stdout, "");

    project
        .shell("git mv age.py years.py && sed -i 's/from age/from years/' test_*.py")
        .success();
    assert_eq!(hook(&project, false, &[]).success().stdout, "");

    project.write("years.py", ADULT_PY.replace("17", "18"));
    hook_with(&project, r#"{"permission_mode": "plan"}"#, &[]).success();
    hook(&project, false, &[]).exits(2, &["age >= 18"]);
}

#[test]
fn it_checks_what_an_agent_does_after_another_hook_has_sent_it_back() {
    let project = committed(Project::python(&[]));
    hook(&project, false, &[]).success();
    project.write("old.py", "def old(age):\n    return age > 64\n");
    hook(&project, true, &[]).exits(2, &["age >= 64"]);
}

#[test]
fn every_mutant_counts_where_git_ignores_the_project() {
    let project = Project::python(&[]);
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qm start";
    let start = format!("cd .. && git init -q && echo 'my*' >.gitignore && git add . && {commit}");
    project.shell(&start).success();
    hook(&project, false, &[]).exits(2, &["age >= 17"]);
}

#[test]
fn its_verdicts_are_kept_where_neither_the_agent_nor_the_tests_write() {
    let notes = ["open(os.environ['MARKS'], 'a').write('.')"];
    let project = committed(Project::python(&notes));
    let (marks, caches) = (
        project.outside("marks"),
        project.temp().with_file_name("caches"),
    );
    let project =
        (project.env("MARKS", &marks).env("MUTGRADE_NO_CACHE", "0")).env("XDG_CACHE_HOME", &caches);
    let passes = |project: &Project| {
        std::fs::write(&marks, "").unwrap();
        hook(project, false, &["--all", "--min-score", "50"]).success();
        std::fs::read(&marks).unwrap().len()
    };
    assert!(passes(&project) > 0);
    assert_eq!(passes(&project), 0);
    assert!(!project.path(".mutgrade/cache.sqlite").exists());
    assert!(caches.join("mutgrade").read_dir().unwrap().count() > 0);

    let exposed = project.outside("caches");
    let project = project.env("XDG_CACHE_HOME", &exposed);
    assert!(passes(&project) > 0 && passes(&project) > 0 && !exposed.exists());
}
