//! `mcp`, as the official client SDK sees it. The assertions are in the fixture.

use crate::holdout::{edges, test_of};
use crate::support::{Output, Project, program, repository, tools};

fn play(project: &Project, scenario: &str) {
    std::fs::create_dir(project.outside("sdk")).unwrap();
    let client = project.outside("sdk/client.mjs");
    std::fs::copy(repository().join("tests/fixtures/mcp/client.mjs"), &client).unwrap();
    let packages = tools("mcp").join("node_modules");
    std::os::unix::fs::symlink(packages, project.outside("sdk/node_modules")).unwrap();
    let mut node = project.command("node");
    node.arg(client).arg(program()).arg(scenario);
    Output::from(node.output().unwrap()).success();
}

#[test]
fn a_client_runs_prompts_and_verifies_with_progress_and_sees_nothing_held_out() {
    let strong = test_of(&Vec::from_iter(1..=12));
    play(&edges(&[]).file("strong.txt", strong), "loop");
}

#[test]
#[ignore = "full tier"]
fn a_cancelled_call_or_a_signal_ends_the_tests() {
    let hangs = [
        "with open(os.environ['PID_FILE'], 'w') as file: file.write(str(os.getpid()))",
        "__import__('time').sleep(999)",
    ];
    let project = Project::python(&hangs).configured("engine = 'plain'");
    let file = project.outside("pid");
    play(
        &project
            .env("PID_FILE", &file)
            .env("MUTGRADE_ALLOW_WRITE", &file),
        "cancel",
    );
}

#[test]
fn it_ends_quietly_when_its_input_does() {
    let output = Project::python(&[]).mutgrade(&["mcp"]).success();
    assert_eq!(output.stdout + &output.stderr, "");
}

#[test]
fn a_run_since_a_revision_follows_a_weakened_test() {
    let project = Project::python(&[]);
    let commit = "git -c user.name=t -c user.email=t@example.com commit -qm start";
    project
        .shell(&format!("git init -q && git add . && {commit}"))
        .success();
    play(&project, "since");
}
