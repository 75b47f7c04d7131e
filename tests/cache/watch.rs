//! `watch`, through saves as editors and git make them.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::sample::{ADULT_PY, unittest};
use crate::support::{Project, eventually, program};

struct Watch(Child, Lines<BufReader<ChildStdout>>);

impl Watch {
    fn start(project: &Project) -> Self {
        let mut command = project.command(program());
        let command = command.args(["watch", "--format", "json"]);
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn round(&mut self) -> Value {
        serde_json::from_str(&self.1.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.0.wait().unwrap();
    }
}

fn lines(round: &Value, list: &str) -> Value {
    let mutants = round[list].as_array().unwrap_or_else(|| panic!("{round}"));
    mutants.iter().map(|it| it["line"].clone()).collect()
}

#[test]
fn each_save_shows_what_it_changed_and_no_error_ends_it() {
    let project = Project::python(&[]).cached().file(".ignore", "test_age.py");
    let repository = "git init -q .. && echo '*.log' >../.gitignore";
    project.shell(repository).success();
    let mut watch = Watch::start(&project);
    assert_eq!(lines(&watch.round(), "newly_missed"), json!([2]));

    project.write("server.log", "");
    project.write(
        "test_age.py~",
        unittest(&["assert adult(18) and not adult(17)"]),
    );
    std::fs::rename(project.path("test_age.py~"), project.path("test_age.py")).unwrap();
    let round = watch.round();
    assert_eq!(round["changed"], json!(["test_age.py"]));
    assert_eq!(lines(&round, "newly_detected"), json!([2]));

    project.write("age.py", ADULT_PY.replace("17", "99"));
    assert!(
        watch.round()["error"]
            .to_string()
            .contains("the tests fail")
    );
    project.write("age.py", "def adult(age:\n");
    assert!(watch.round()["error"].is_string());

    project.write(
        "age.py",
        format!("{ADULT_PY}def old(age):\n    return age > 64\n"),
    );
    assert_eq!(lines(&watch.round(), "newly_missed"), json!([4, 4]));
    drop(watch);
    assert_eq!(project.temp().read_dir().unwrap().count(), 0);
}

#[test]
fn a_save_cancels_the_round_that_it_outdates() {
    let hangs = ["open(os.environ['MARKS'] + '-hung', 'w'); __import__('time').sleep(999)"];
    let project = Project::python(&hangs).cached();
    let mut watch = Watch::start(&project);
    eventually(|| project.outside("marks-hung").exists());
    project.write(
        "test_age.py",
        unittest(&["assert adult(18) and not adult(17)"]),
    );
    assert_eq!(watch.round()["summary"]["score"], 100.0);
}
