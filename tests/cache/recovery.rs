//! Stopped runs resume, runs share a cache, damage is mended and dead sandboxes are removed.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process};

use super::{FILE, MARK, two_modules};
use crate::support::{Output, Project, eventually, program};

const MUTANTS: usize = 8;

/// Each mutant is killed unless its number is among `missed`. The test notes the number of each
/// that it meets, and first does `prelude`, in which that is `met`.
fn numbered(missed: &str, prelude: &str) -> Project {
    let lines = (0..MUTANTS).map(|it| format!("exports.f{it} = (a) => a === 1;\n"));
    let check = format!(
        "{MARK}\nconst fs = require('fs'), at = (name) => `${{process.env.MARKS}}-${{name}}`;\n\
         const met = Object.values(require('../age.js')).findIndex((f) => !f(1));\n\
         {prelude}\n\
         if (met >= 0) fs.appendFileSync(at('met'), `${{met}}`);\n\
         if (met >= 0 && !{missed}.includes(met)) throw new Error('wrong');\n"
    );
    let project = Project::checking("[]").file("age.js", lines.collect::<String>());
    project
        .file("test/check.js", check)
        .configured("timeout = 600\nengine = 'plain'")
}

/// Hangs on the mutant of this number while the file `hang` exists.
fn hanging_at(mutant: usize) -> String {
    format!(
        "if (met === {mutant} && fs.existsSync(at('hang'))) {{ fs.renameSync(at('hang'), at('hung')); \
         Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }}"
    )
}

fn start(project: &Project, arguments: &[&str]) -> Child {
    let mut run = project.command(program());
    run.args(["run", "--format", "json"]).args(arguments);
    run.stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn run_until_hung(project: &Project) -> Child {
    fs::write(project.outside("marks-hang"), "").unwrap();
    let run = start(project, &[]);
    eventually(|| project.outside("marks-hung").exists());
    run
}

/// The mutants that the test has met since the last call.
fn met(project: &Project) -> String {
    let met = fs::read_to_string(project.outside("marks-met")).unwrap_or_default();
    fs::write(project.outside("marks-met"), "").unwrap();
    met
}

fn sandboxes(project: &Project) -> Vec<PathBuf> {
    let entries = project.temp().read_dir().unwrap().flatten();
    let mut paths = Vec::from_iter(entries.map(|it| it.path()));
    paths.sort();
    paths
}

#[test]
fn a_run_resumes_after_ctrl_c_and_after_sigkill() {
    for signal in [Signal::INT, Signal::KILL] {
        let project = numbered("[6]", &hanging_at(7));
        let mut run = run_until_hung(&project);
        kill_process(Pid::from_child(&run), signal).unwrap();
        run.wait().unwrap();
        assert_eq!(met(&project), "0123456");
        project.run(&[]).says("reused 7 of 8").assert_split(7, 1);
        assert_eq!(met(&project), "7");
    }
}

#[test]
fn a_warm_engine_resumes_too() {
    let hang = "if not adult(30) and os.path.exists(os.environ['MARKS'] + '-hang'): \
                os.rename(*[os.environ['MARKS'] + it for it in ('-hang', '-hung')]); \
                __import__('time').sleep(600)";
    let project = Project::python(&[hang])
        .cached()
        .configured("jobs = 1\ntimeout = 600");
    project.write(
        "age.py",
        "def adult(age):\n    young = 5 > 9\n    return age > 17\n",
    );
    let mut run = run_until_hung(&project);
    run.kill().unwrap();
    run.wait().unwrap();
    let report = project.run(&[]).says("reused ");
    report.assert_judged_by("unittest");
    report.assert_equals(&project.cold(&[]));
}

#[test]
#[ignore = "full tier"]
fn kills_with_no_control_after_them_need_a_witness() {
    // Controls follow the first and the fourth kill. From the fifth mutant on, all may fail.
    let outage = "if (met === 4 && fs.existsSync(at('fault'))) fs.renameSync(at('fault'), at('down'));\n\
                  if (fs.existsSync(at('down')) && met !== 7) throw new Error('no service');";
    for is_down in [false, true] {
        let missed = if is_down { "[4, 5]" } else { "[]" };
        let project = numbered(missed, &format!("{outage}\n{}", hanging_at(7)));
        if is_down {
            fs::write(project.outside("marks-fault"), "").unwrap();
        }
        let mut run = run_until_hung(&project);
        run.kill().unwrap();
        run.wait().unwrap();
        assert_eq!(
            fs::remove_file(project.outside("marks-down")).is_ok(),
            is_down
        );
        met(&project);
        let survived = project.run(&[]).count("survived");
        let expected = if is_down { ("6745", 2) } else { ("67", 0) };
        assert_eq!((&*met(&project), survived), expected);
    }
}

#[test]
fn no_verdict_outlives_a_failed_control() {
    let outage = "if (met === 2 && fs.existsSync(at('fault'))) fs.renameSync(at('fault'), at('down'));\n\
                  if (fs.existsSync(at('down'))) throw new Error('no service');";
    let project = numbered("[2, 3]", outage);
    fs::write(project.outside("marks-fault"), "").unwrap();
    project
        .mutgrade(&["run"])
        .exits(3, &["the tests are flaky"]);
    fs::remove_file(project.outside("marks-down")).unwrap();
    project.run(&[]).says("nothing reused").assert_split(6, 2);
}

#[test]
fn no_verdict_outlives_a_failed_baseline() {
    // Only the user's own command fails, and only once a warm worker has met the last mutant.
    let met = "if not adult(30): open(os.environ['MARKS'] + '-met', 'w').close()";
    let is_real = "'mutgrade_worker' not in sys.modules and os.path.exists(os.environ['MARKS'])";
    let wait = "while not os.path.exists(os.environ['MARKS'] + '-met'): pass";
    let lines = [
        met,
        &format!("if {is_real}:"),
        &format!("    {wait}"),
        "    self.fail()",
    ];
    let project = Project::python(&lines).cached().configured("jobs = 2");
    project.mutgrade(&["run"]).exits(3, &["the tests fail"]);
    fs::remove_file(project.outside("marks")).unwrap();
    project.run(&[]).says("nothing reused").assert_split(1, 1);
}

#[test]
fn a_full_disk_stops_the_run_and_loses_no_verdict() {
    let wordy = "if (met >= 0) console.log('word '.repeat(2000));";
    let project = numbered("[]", wordy);
    project.run(&["--sample", "1"]);
    // Each verdict now takes a page. POSIX counts this limit in blocks of 512 bytes.
    let blocks = (project.read(FILE).len() + 3 * 4096) / 512;
    let line = format!("ulimit -f {blocks} && exec '{}' run", program().display());
    met(&project);
    let words = [
        "no room to write .mutgrade/cache.sqlite",
        "free some space and run again",
    ];
    project.shell(&line).exits(3, &words);
    let before = met(&project).len();
    assert!(before > 1 && sandboxes(&project).is_empty());
    project.run(&[]).says("reused ").assert_split(8, 0);
    // The one that found no room is judged again, and so is a witness.
    assert!(before + met(&project).len() <= MUTANTS - 1 + 2);
}

#[test]
#[ignore = "full tier"]
fn a_damaged_cache_is_rebuilt() {
    let project = Project::checking("[[30, true]]");
    project.run(&[]);
    let sound = project.read(FILE);
    let newer = [&sound[..63], &[99], &sound[64..]].concat();
    // SQLite itself sees nothing wrong with this one.
    let forged = sound.replace("\"survived\"", "\"timeout\" ");
    let scrambled = [&sound[..4096], &vec![0xa5; sound.len() - 4096]].concat();
    let cut = sound[..sound.len() / 2].to_vec();
    for damaged in [b"not a database".repeat(99), cut, scrambled, forged, newer] {
        project.write(FILE, damaged);
        let report = project.run(&[]).says("nothing reused: it was damaged");
        report.assert_split(1, 1);
        project.run(&[]).says("reused 2 of 2");
    }
}

#[test]
fn a_cache_that_cannot_be_opened_is_done_without() {
    let project = Project::checking("[[30, true]]").file("notes.txt", "mine");
    project
        .shell(&format!("mkdir .mutgrade && ln -s ../notes.txt {FILE}"))
        .success();
    project
        .run(&[])
        .says("not used: .mutgrade/cache.sqlite")
        .assert_split(1, 1);
    assert_eq!(project.read("notes.txt"), b"mine");
}

#[test]
#[ignore = "full tier"]
fn old_states_are_pruned() {
    let project = Project::checking("[]").file("test/check.sh", "grep -q '> 17' age.js\n");
    let sizes = Vec::from_iter((0..28).map(|state| {
        project.write("state.txt", state.to_string());
        project.run(&["--test", "sh test/check.sh", "--sample", "1"]);
        let cache = rusqlite::Connection::open(project.path(FILE)).unwrap();
        let query = "SELECT count(DISTINCT state) FROM items WHERE state != ''";
        cache
            .query_row(query, [], |it| it.get::<_, u32>(0))
            .unwrap()
    }));
    assert_eq!(sizes, Vec::from_iter((1..=28).map(|it| it.min(24))));
    project.write("state.txt", "0");
    project
        .run(&["--test", "sh test/check.sh", "--sample", "1"])
        .says("nothing reused");
}

#[test]
#[ignore = "full tier"]
fn runs_at_once_do_no_harm() {
    let project = two_modules();
    let runs = [&[][..], &[], &["age.js"]].map(|it| start(&project, it));
    let outputs = runs.map(|it| Output::from(it.wait_with_output().unwrap()).success());
    for output in &outputs {
        assert_eq!(output.json()["summary"]["score"], 50.0);
        assert!(
            !output.stderr.contains("cache: not used"),
            "{}",
            output.stderr
        );
    }
    let report = project.run(&[]).says("reused 4 of 4");
    report.assert_equals(&project.cold(&[]));
}

#[test]
fn only_the_sandboxes_of_a_dead_run_are_removed() {
    let project = numbered("[]", &hanging_at(0));
    let mut run = run_until_hung(&project);
    let live = sandboxes(&project);
    let (other, linked) = (
        project.temp().join("mutgrade-notes"),
        project.outside("linked"),
    );
    fs::create_dir(&other).unwrap();
    fs::create_dir(&linked).unwrap();
    let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap();
    fs::write(linked.join("mutgrade-sandbox-1.lock"), boot).unwrap();
    let foreign = project.temp().join("mutgrade-foreign");
    fs::create_dir(&foreign).unwrap();
    fs::write(foreign.join("mutgrade-sandbox-1.lock"), "another machine").unwrap();
    std::os::unix::fs::symlink(&linked, project.temp().join("mutgrade-link")).unwrap();
    let all = sandboxes(&project);
    project.run(&["--sample", "1"]);
    assert!(live.len() == 1 && sandboxes(&project) == all);
    run.kill().unwrap();
    run.wait().unwrap();
    project.run(&["--sample", "1"]).says("reused 1 of 1");
    let rest = Vec::from_iter(all.into_iter().filter(|it| *it != live[0]));
    assert!(sandboxes(&project) == rest && linked.join("mutgrade-sandbox-1.lock").exists());
}
