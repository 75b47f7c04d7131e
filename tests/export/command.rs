//! The command itself: its flags, its output and its errors.

use std::process::Stdio;

use serde_json::json;

use super::*;
use crate::support::{Output, program};

#[test]
fn text_and_json_are_what_the_run_printed() {
    let project = Project::javascript();
    let printed = project.mutgrade(&["run"]).success().stdout;
    assert!(printed.contains("age >= 17"), "{printed}");
    assert_eq!(project.mutgrade(&["report"]).success().stdout, printed);
    project.mutgrade(&["report", "-o", "é/a.txt"]).success();
    assert_eq!(project.read("é/a.txt"), printed.as_bytes());
    let json = project.mutgrade(&["report", "--format", "json"]).success();
    assert_eq!(
        json.stdout.as_bytes(),
        project.read(".mutgrade/report.json")
    );
}

fn one_survivor() -> Project {
    let (project, mut draft) = (project(), Draft::default());
    draft.add("a.py", "survived", "1", "2");
    draft.store(&project, json!({}));
    project
}

#[test]
fn a_file_gets_what_stdout_would_in_the_format_of_its_extension() {
    let project = one_survivor();
    project
        .shell("mv .mutgrade/report.json 'my é.json'")
        .success();
    let report = |flags: &[&str]| {
        let arguments = [&["report", "--report", "my é.json"], flags].concat();
        project.mutgrade(&arguments).success().stdout
    };
    for (file, format) in [
        ("r.HTML", "html"),
        ("r.md", "markdown"),
        ("r.sarif", "sarif"),
        ("r.sarif.json", "sarif"),
        ("r.xml", "junit"),
        ("r.csv", "csv"),
        ("r.json", "json"),
    ] {
        assert_eq!(report(&["--output", file]), "");
        let printed = report(&["--format", format, "--output", "-"]);
        assert!(project.read(file) == printed.as_bytes(), "{format}");
    }
}

#[test]
fn a_wrong_path_or_report_is_named() {
    let project = one_survivor().file("list.json", "{\"schema\": \"other/1\"}");
    for (flags, words) in [
        (["--report", "gone.json"], "there is no report at gone.json"),
        (["--report", "a.py"], "a.py is not a mutgrade report"),
        (["--report", "list.json"], "has the format \"other/1\""),
        (["--format", "pdf"], "markdown"),
        (["--output", "a.py/r.html"], "cannot write a.py/r.html"),
        (["--output", "/dev/full"], "No space left"),
        (["-o", "./.mutgrade/report.json"], "is being read"),
    ] {
        let output = project.mutgrade(&[&["report"], &flags[..]].concat());
        assert_eq!(output.exits(2, &[words]).stdout, "");
    }
}

#[test]
fn no_report_is_written_over_code() {
    let project = one_survivor();
    let source = project.read("a.py");
    std::os::unix::fs::symlink("a.py", project.path("link.csv")).unwrap();
    for command in [
        &["report", "--format", "csv", "-o", "a.py"][..],
        &["report", "-o", "link.csv"],
        &["run", "--report", "./a.py"],
        &["merge", "1.json", "--report", "a.py"],
    ] {
        project
            .mutgrade(command)
            .exits(2, &["would overwrite a file of code"]);
    }
    assert_eq!(project.read("a.py"), source);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (project, mut draft) = (project(), Draft::default());
    for _ in 0..300 {
        draft.add("a.py", "survived", "1", "2");
    }
    draft.store(&project, json!({}));
    for format in FORMATS.iter().chain(&["text", "json"]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = project.command(program());
        command.args(["report", "--all", "--format", format]);
        let output = command.stdout(writer).stderr(Stdio::piped()).output();
        assert_eq!(Output::from(output.unwrap()).success().stderr, "");
    }
}

#[test]
fn ci_servers_get_paths_from_the_top_of_the_repository() {
    let project = one_survivor();
    let paths = |flags| {
        let all = read_back(&project, &["github", "sarif", "junit"], flags);
        let case = &all["junit"]["children"][0]["children"][0];
        assert_eq!(case["file"], all["github"][0]["file"]);
        let location = &all["sarif"]["runs"][0]["results"][0]["locations"][0];
        let uri = &location["physicalLocation"]["artifactLocation"]["uri"];
        json!([all["github"][0]["file"], uri])
    };
    assert_eq!(paths(&[]), json!(["a.py", "a.py"]));
    project.shell("git init --quiet ..").success();
    let below = json!(["my project é/a.py", "my%20project%20%C3%A9/a.py"]);
    assert_eq!(paths(&[]), below);
    assert_eq!(
        paths(&["--path-prefix", "./x/"]),
        json!(["x/a.py", "x/a.py"])
    );
    assert_eq!(paths(&["--path-prefix", "."]), json!(["a.py", "a.py"]));
}

#[test]
fn the_schemas_refuse_what_is_wrong() {
    let project = one_survivor();
    read_back(&project, &["sarif", "stryker"], &[]);
    for (format, right, wrong) in [
        ("sarif", "\"uri\":\"a.py\"", "\"uri\":\"a é.py\""),
        ("sarif", "\"startLine\":1", "\"startLine\":0"),
        ("stryker", "\"Survived\"", "\"survived\""),
    ] {
        let path = format!("out/{format}");
        let valid = String::from_utf8(project.read(&path)).unwrap();
        project.write(&path, valid.replace(right, wrong));
        parse(&project, &[format]).exits(1, &["ValidationError"]);
        project.write(&path, valid);
    }
}

#[test]
fn a_file_that_is_replaced_stays_as_private_as_it_was() {
    let project = one_survivor().file("r.html", "");
    project.shell("chmod 600 r.html").success();
    project.mutgrade(&["report", "-o", "r.html"]).success();
    assert_eq!(project.shell("stat -c %a r.html").stdout, "600\n");
}

#[test]
fn a_report_that_is_read_in_another_folder_points_to_the_root() {
    let (project, elsewhere) = (one_survivor(), Project::empty());
    let path = project.path(".mutgrade/report.json");
    let output = elsewhere.mutgrade(&["report", "--report", path.to_str().unwrap()]);
    let stderr = output.exits(0, &["at the project's root"]).stderr;
    assert!(!stderr.contains("again"), "{stderr}");
}
