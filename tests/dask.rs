//! The Dask extra, on a scheduler and workers that each test starts on loopback.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::shards::stored;
use crate::support::sample::{ADULT_PY, unittest};
use crate::support::{Output, Project, program, repository};

/// Where `$STALL` is set, the test notes its process there and never ends.
const STALL: &str = "if 'STALL' in os.environ: \
    os.symlink(str(os.getpid()), os.environ['STALL']); __import__('time').sleep(600)";
const COMMIT: &str = "git add -A && GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z \
    git -c user.name=a -c user.email=a@example.com commit -qm a";

/// A process that ends with the test, however that ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
fn eventually<T>(attempt: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// One machine's checkout. All are at the same commit.
fn checkout() -> Project {
    let more = ["second", "third"].map(|it| ADULT_PY.replace("adult", it));
    let test = unittest(&[STALL, "self.assertTrue(adult(30))"]);
    let project = Project::empty()
        .with_tools("dask")
        .file("age.py", ADULT_PY.to_owned() + &more.concat())
        .file("test_age.py", test)
        .env("PYTHONPATH", repository().join("python"))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    project.shell(&format!("git init -q && {COMMIT}")).success();
    std::fs::create_dir(project.outside("bin")).unwrap();
    std::os::unix::fs::symlink(program(), project.outside("bin/mutgrade")).unwrap();
    project
}

fn python(project: &Project, arguments: &[&str]) -> Command {
    let path = project.shell("printf %s \"$PATH\"").stdout;
    let mut command = project.command("python3");
    let bin = project.outside("bin");
    command.env("PATH", format!("{}:{path}", bin.display()));
    command.args(arguments);
    command
}

/// Dask serves HTTP even with no dashboard, so that too is kept to loopback.
fn start(project: &Project, arguments: &[&str]) -> Running {
    let mut command = python(project, &[&["-m", "dask"], arguments].concat());
    command.args(["--host", "127.0.0.1", "--no-dashboard"]);
    command.args(["--dashboard-address", "127.0.0.1:0"]);
    Running(command.stderr(Stdio::null()).spawn().unwrap())
}

struct Cluster {
    address: String,
    _scheduler: Running,
    home: Project,
}

impl Cluster {
    fn new() -> Self {
        let home = checkout();
        let file = home.outside("scheduler.json");
        let flags = ["--port", "0", "--scheduler-file", file.to_str().unwrap()];
        let scheduler = start(&home, &[&["scheduler"], &flags[..]].concat());
        let address = eventually(|| {
            let info: serde_json::Value =
                serde_json::from_slice(&std::fs::read(&file).ok()?).ok()?;
            Some(info["address"].as_str()?.to_owned())
        });
        Self {
            address,
            _scheduler: scheduler,
            home,
        }
    }

    fn worker(&self, project: &Project) -> Running {
        let flags = ["worker", &self.address, "--no-nanny", "--nthreads", "1"];
        start(project, &flags)
    }

    fn client(&self, flags: &[&str]) -> Command {
        let own = ["-m", "mutgrade.dask", &self.address, "--checkout", "."];
        let mut command = python(&self.home, &[&own, flags].concat());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, flags: &[&str]) -> Output {
        self.client(flags).output().unwrap().into()
    }
}

/// A checkout whose tests stall.
fn stalling() -> Project {
    let project = checkout();
    let stall = project.outside("stall");
    project.env("STALL", stall)
}

fn wait_for_stall(project: &Project) {
    eventually(|| project.outside("stall").read_link().ok());
}

/// How many processes were started in this checkout's environment, and still run.
fn processes(project: &Project) -> usize {
    let mark = format!("STALL={}", project.outside("stall").display());
    let all = Path::new("/proc").read_dir().unwrap().flatten();
    let environments = all.filter_map(|it| std::fs::read(it.path().join("environ")).ok());
    let is_marked = |it: &Vec<u8>| it.split(|byte| *byte == 0).any(|it| it == mark.as_bytes());
    environments.filter(is_marked).count()
}

#[test]
#[ignore = "full tier"]
fn a_worker_that_is_killed_mid_run_costs_no_verdict_and_leaves_no_process() {
    let (cluster, sound, doomed) = (Cluster::new(), checkout(), stalling());
    let (_survivor, victim) = (cluster.worker(&sound), cluster.worker(&doomed));
    let flags = ["--workers", "2", "--shards", "3", "--operators", "all"];
    let client = cluster.client(&flags).spawn().unwrap();
    wait_for_stall(&doomed);
    assert!(processes(&doomed) > 2);
    drop(victim);
    let merged = Output::from(client.wait_with_output().unwrap()).exits(0, &["3 so far"]);
    eventually(|| (processes(&doomed) == 0).then_some(()));

    let whole = sound.mutgrade(&["run", "--no-cache", "--operators", "all"]);
    assert_eq!(merged.stdout, whole.success().stdout);
    assert_eq!(stored(&cluster.home), stored(&sound));
    assert_ne!(stored(&sound)["summary"]["killed"], 0);

    let script = repository().join("tests/fixtures/dask/library.py");
    let mut library = python(&cluster.home, &[script.to_str().unwrap(), &cluster.address]);
    let printed = Output::from(library.output().unwrap()).success().stdout;
    assert!(printed.starts_with("False report.json"), "{printed}");
    assert_eq!(stored(&cluster.home)["summary"]["total"], 3);
    let gated = cluster.run(&["--sample", "3", "--min-score", "100"]);
    gated.exits(1, &["is under 100%"]);
    let red = cluster.run(&["--test", "false"]);
    red.exits(
        3,
        &["shard 1/1 failed on tcp://127.0.0.1:", "the tests fail"],
    );
}

#[test]
#[ignore = "full tier"]
fn a_worker_with_other_files_or_another_mutgrade_is_refused() {
    let (cluster, other) = (Cluster::new(), checkout());
    cluster
        .run(&["--timeout", "3"])
        .exits(3, &["0 of 1 workers"]);
    let _worker = cluster.worker(&other);
    other.write("test_age.py", unittest(&["pass"]));
    cluster
        .run(&[])
        .exits(2, &["tcp://127.0.0.1:", "its test_age.py differs"]);
    other.shell(COMMIT).success();
    cluster.run(&[]).exits(2, &["it is at commit", "fix:"]);
    cluster
        .run(&["--checkout", "gone"])
        .exits(2, &["there is no folder gone"]);

    let wrapper = other.outside("bin/mutgrade");
    std::fs::remove_file(&wrapper).unwrap();
    let text = "#!/bin/sh\n[ $1 != --version ] || exec echo mutgrade 9.0.0\nexec ";
    let text = format!("{text}'{}' \"$@\"\n", program().display());
    let _other = other.script(wrapper.to_str().unwrap(), &text);
    cluster.run(&[]).exits(2, &["it has mutgrade 9.0.0"]);
    assert!(!cluster.home.path(".mutgrade/report.json").exists());
}

#[test]
#[ignore = "full tier"]
fn a_client_that_is_stopped_leaves_no_run_on_the_workers() {
    let (cluster, stalled) = (Cluster::new(), stalling());
    let _worker = cluster.worker(&stalled);
    for signal in [Signal::INT, Signal::KILL] {
        let client = cluster.client(&[]).spawn().unwrap();
        wait_for_stall(&stalled);
        kill_process(Pid::from_child(&client), signal).unwrap();
        let code = client.wait_with_output().unwrap().status.code();
        assert_eq!(code, (signal == Signal::INT).then_some(130));
        eventually(|| (processes(&stalled) == 1).then_some(()));
        std::fs::remove_file(stalled.outside("stall")).unwrap();
    }
}

#[test]
#[ignore = "full tier"]
fn there_is_no_default_scheduler() {
    let project = checkout();
    for words in [&[][..], &[""], &["--since", "main"]] {
        let mut client = python(&project, &[&["-m", "mutgrade.dask"], words].concat());
        Output::from(client.output().unwrap()).exits(2, &["SCHEDULER"]);
    }
}

#[test]
#[ignore = "full tier"]
fn candidates_are_all_scored_though_a_worker_is_killed() {
    let (cluster, sound, doomed) = (Cluster::new(), checkout(), stalling());
    let (_survivor, victim) = (cluster.worker(&sound), cluster.worker(&doomed));
    let script = "import sys, distributed, mutgrade.dask\n\
        scorer = mutgrade.Scorer('.', ['--function', 'adult', '--operators', 'relational-flip', '--time-limit', '20'])\n\
        candidates = [{'test_model.py': it} for it in sys.argv[2:]]\n\
        with distributed.Client(sys.argv[1]) as client:\n  \
        print([it.score for it in mutgrade.dask.score(client, scorer, candidates, checkout='.', workers=2)])";
    let tests = ["self.assertTrue(adult(18))", "adult(18)"].map(|it| unittest(&[STALL, it]));
    let arguments = [
        "-c",
        script,
        &cluster.address,
        &tests[0],
        &tests[1],
        &tests[0],
    ];
    // Only a candidate is to stall there, and not the project's own test.
    for project in [&cluster.home, &sound, &doomed] {
        std::fs::write(project.path("test_age.py"), unittest(&["adult(30)"])).unwrap();
    }
    let mut client = python(&cluster.home, &arguments);
    let client = client.stdout(Stdio::piped()).spawn().unwrap();
    wait_for_stall(&doomed);
    drop(victim);
    let output = Output::from(client.wait_with_output().unwrap()).success();
    assert_eq!(output.stdout, "[50.0, 0.0, 50.0]\n");
    eventually(|| (processes(&doomed) == 0).then_some(()));
}
