//! The GitHub Action's own steps, run by a stand-in for the runner.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::builds::Builds;
use crate::support::sample::{ADULT_JS, FLIPS};
use crate::support::{Output, Project, eventually, program, repository, tools};

const COMMIT: &str = "git add -A && git -c user.name=test -c user.email=test commit -qm change";
const REUSED: &str = "cache: reused 2 of 2";
const TEST: &str = "const { adult } = require('./age.js');\nconst { old } = require('./old.js');\n\
    require('node:test')('is adult', () => require('node:assert').ok(adult(30) && old(99)));\n";

#[derive(Debug, Deserialize)]
struct Job {
    outputs: BTreeMap<String, String>,
    /// The workflow commands that the runner would obey.
    commands: Vec<String>,
    failed: bool,
    log: String,
    summary: String,
}

impl Job {
    fn of(output: std::process::Output) -> Self {
        serde_json::from_value(Output::from(output).success().json()).unwrap()
    }

    /// Asserts the outputs `exit-code`, `score` and `missed`.
    #[track_caller]
    fn ends(self, outputs: [&str; 3]) -> Self {
        let found = ["exit-code", "score", "missed"].map(|it| &*self.outputs[it]);
        assert_eq!(found, outputs, "{}", self.log);
        assert_eq!(self.failed, outputs[0] != "0", "{}", self.log);
        self
    }

    fn commands(&self, start: &str) -> Vec<&String> {
        Vec::from_iter(self.commands.iter().filter(|it| it.starts_with(start)))
    }

    #[track_caller]
    fn explains(self, words: &str) {
        let errors = self.commands("::error");
        assert!(self.failed && errors.len() == 1, "{}", self.log);
        assert!(errors[0].contains(words), "{errors:?}");
        assert!(self.summary.contains(words), "{}", self.summary);
    }
}

/// A branch that adds `app/age.js` to `origin/main`, which has `app/old.js`. Each file has one
/// mutant that is killed and one that survives.
fn branch() -> Project {
    let project = Project::empty()
        .file("app/mutgrade.toml", FLIPS)
        .file("app/old.js", ADULT_JS.replace("adult", "old"))
        .file("app/age.test.js", TEST);
    let base = "git update-ref refs/remotes/origin/main HEAD";
    let line = format!("git init -q && {COMMIT} && {base}");
    project.shell(&line).success();
    project.write("app/age.js", ADULT_JS);
    project.shell(COMMIT).success();
    // The tests may themselves run in a pull request.
    project
        .env("GITHUB_BASE_REF", "")
        .env("GITHUB_EVENT_NAME", "push")
}

fn pull_request() -> Project {
    branch().env("GITHUB_BASE_REF", "main")
}

fn runner(project: &Project) -> Command {
    let mut runner = project.command(tools("yaml").join("bin/python"));
    runner.arg(repository().join("tests/fixtures/action/runner.py"));
    runner.env_remove("MUTGRADE_NO_CACHE");
    runner
}

/// Where the runner keeps its caches and its temporary folder.
fn home(project: &Project) -> PathBuf {
    project.root().with_file_name("runner")
}

fn step(project: &Project, inputs: Value) -> Command {
    let mut all = json!({"binary": program().to_str(), "working-directory": "./app/"});
    let inputs = inputs.as_object().unwrap().clone();
    all.as_object_mut().unwrap().extend(inputs);
    let mut runner = runner(project);
    runner.args([repository(), home(project)]);
    runner.arg(all.to_string());
    runner
}

fn job(project: &Project, inputs: Value) -> Job {
    Job::of(step(project, inputs).output().unwrap())
}

#[test]
fn a_pull_request_is_judged_by_its_change_and_annotated() {
    let project = pull_request();
    let job = job(&project, json!({"min-score": "50"})).ends(["0", "50.0", "1"]);
    let warnings = job.commands("::warning");
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].starts_with("::warning file=app/age.js,line=2,"));
    assert!(job.summary.contains("age.js") && !job.summary.contains("old.js"));
    let read = |output| fs::read_to_string(&job.outputs[output]).unwrap();
    assert!(read("html").contains("exports.adult"));
    assert!(read("report").contains("relational-flip"));
    assert_eq!(project.shell("git status --porcelain").stdout, "");
}

#[test]
fn the_event_decides_what_is_judged() {
    let project = branch();
    job(&project, json!({})).ends(["0", "50.0", "2"]);
    job(&project, json!({"since": "HEAD", "min-score": "99"})).ends(["0", "", "0"]);
    let (event, base) = (project.outside("event"), project.shell("git rev-parse @~"));
    let queue = json!({"merge_group": {"base_sha": base.stdout.trim_end()}});
    fs::write(&event, queue.to_string()).unwrap();
    let project = project
        .env("GITHUB_EVENT_NAME", "merge_group")
        .env("GITHUB_EVENT_PATH", event);
    job(&project, json!({})).ends(["0", "50.0", "1"]);
    job(&project, json!({"since": ""})).ends(["0", "50.0", "2"]);
}

#[test]
#[ignore = "full tier"]
fn a_failed_gate_still_reports_and_its_verdicts_serve_the_next_checkout() {
    let project = pull_request();
    let failed = job(&project, json!({"min-score": "51"})).ends(["1", "50.0", "1"]);
    assert!(failed.summary.contains("age.js") && !failed.log.contains(REUSED));
    failed.explains("51");
    for (cache, is_reused) in [("True", true), ("false", false)] {
        fs::remove_dir_all(project.path("app/.mutgrade")).unwrap();
        let again = job(&project, json!({"cache": cache})).ends(["0", "50.0", "1"]);
        assert_eq!(again.log.contains(REUSED), is_reused, "{}", again.log);
    }
}

#[test]
#[ignore = "full tier"]
fn shards_leave_the_gate_and_the_summary_to_the_merge() {
    let (project, merge) = (
        branch(),
        json!({"merge": "../../*.json", "min-score": "51"}),
    );
    job(&project, merge.clone()).explains("no file matches");
    for shard in ["1/2", "2/2"] {
        let part = job(&project, json!({"shard": shard}));
        assert!(!part.failed && part.commands.is_empty() && part.summary.is_empty());
        let report = Path::new(&part.outputs["report"]);
        fs::copy(report, project.path("..").join(report.file_name().unwrap())).unwrap();
        if shard == "1/2" {
            job(&project, merge.clone()).explains("missing");
        }
    }
    let whole = job(&project, merge).ends(["1", "50.0", "2"]);
    assert_eq!(whole.commands("::warning").len(), 2);
}

#[test]
fn inputs_and_the_output_of_tests_stay_text() {
    let project = pull_request();
    let odd = "$(touch made) `touch made`; \"é\" 100%";
    let refused = job(&project, json!({"since": odd})).ends(["2", "", ""]);
    refused.explains("$(touch made) `touch made`; \"é\" 100%");
    assert_eq!(project.shell("git status --porcelain").stdout, "");
    let noisy = "echo ::warning::noise; echo noise >> \"$GITHUB_STEP_SUMMARY\" && exit 7";
    project.write("app/check", noisy);
    let red = job(&project, json!({"arguments": "--test \\\n'sh check'\n"})).ends(["3", "", ""]);
    assert!(red.log.contains("::warning::noise") && red.commands("::warning").is_empty());
    assert!(!red.summary.lines().any(|it| it == "noise"));
    assert_eq!(red.outputs["report"], "");
    red.explains("exit 7");
}

#[test]
fn a_wrong_input_is_named() {
    let project = pull_request();
    for (inputs, words) in [
        (json!({"binary": "./age.js"}), "binary: cannot find"),
        (json!({"working-directory": "ap"}), "no folder `ap`"),
        (json!({"cache": "yes"}), "neither true nor false"),
        (json!({"arguments": "--test 'a"}), "arguments: No closing"),
        (json!({"min-score": "-1"}), "--min-score"),
        (json!({"against": "gone.json"}), "gone.json"),
        (json!({"shard": "1/2", "merge": "*"}), "both given"),
    ] {
        job(&project, inputs).explains(words);
    }
}

#[test]
fn a_shallow_checkout_is_told_what_to_set() {
    let project = pull_request();
    let shallow = "git clone -q --depth 1 \"file://$PWD\" shallow";
    project.shell(shallow).success();
    let inputs = json!({"working-directory": "shallow/app", "since": "origin/base"});
    job(&project, inputs).explains("fetch-depth: 0");
}

#[test]
#[ignore = "full tier"]
fn a_cancelled_job_ends_its_tests() {
    let project = pull_request();
    let noted = project.outside("pid");
    let hang = "--test 'echo $$ > $NOTED.new; mv $NOTED.new $NOTED; sleep 600'";
    let mut runner = step(&project, json!({"arguments": hang}));
    let runner = runner.env("NOTED", &noted).stdout(Stdio::piped());
    let runner = runner.spawn().unwrap();
    eventually(|| noted.exists());
    kill_process(Pid::from_child(&runner), Signal::INT).unwrap();
    Job::of(runner.wait_with_output().unwrap()).ends(["130", "", ""]);
    let test = fs::read_to_string(noted).unwrap();
    assert!(!fs::exists(format!("/proc/{}", test.trim_end())).unwrap());
}

#[test]
#[ignore = "full tier"]
fn without_a_binary_it_builds_its_checkout_once() {
    let (builds, project) = (Builds::in_turn(), pull_request());
    let checkout = builds.clone_of_the_working_tree();
    // A release build of every dependency would take minutes.
    let cargo = "#!/bin/sh\nexec \"$CARGO\" \"$@\" --debug\n";
    let project = project.script("../bin/cargo", cargo);
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", project.path("../bin").display());
    for is_built in [true, false] {
        let mut runner = runner(&project);
        runner.envs(builds.variables()).env("PATH", &path);
        runner.args([&checkout, &home(&project)]);
        runner.arg(json!({"working-directory": "app"}).to_string());
        let job = Job::of(runner.output().unwrap()).ends(["0", "50.0", "1"]);
        assert_eq!(job.log.contains("Compiling mutgrade"), is_built);
    }
}

#[test]
#[ignore = "full tier"]
fn actionlint_accepts_the_action_and_the_sample_workflows() {
    let project = Project::empty().with_tools("actionlint");
    let steps = runner(&project).arg(repository()).output().unwrap();
    let steps = Output::from(steps).success().stdout;
    project.write(".github/workflows/steps.yml", steps);
    let project = project.env("FROM", repository());
    let lay_out = "git init -q && mkdir mutgrade && cp \"$FROM\"/action.yml mutgrade && \
        cp \"$FROM\"/examples/workflows/* .github/workflows && actionlint && \
        sed -i s,OWNER/REPOSITORY@REF,./mutgrade, .github/workflows/*";
    project.shell(&format!("{lay_out} && actionlint")).success();
    // It holds the samples to the action's inputs.
    let renamed = project.shell("sed -i s/min-score:/minimum:/ mutgrade/action.yml; actionlint");
    let stdout = renamed.exits(1, &[]).stdout;
    assert_eq!(stdout.matches("\"min-score\" is not defined").count(), 2);
}
