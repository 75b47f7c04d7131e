//! The bundled multi-producer queue, as its guide tells it.

use serde_json::{Value, json};

use super::{assert_stops, grade, grading, layers};
use crate::support::Project;

const ONE: &str = "cases/one-producer.json";
const TWO: &str = "cases/two-producers.json";
const RACY: &str = "patches/plain-counter.diff";

fn queue() -> Project {
    Project::copy_of("examples/queue-cpp")
}

fn assert_the_race_needs_two_producers(project: &Project, times: usize) {
    let arguments = [vec![ONE, TWO], vec![RACY; times]].concat();
    let all = grade(project, &arguments).exits(1, &[]).json();
    let (one, two) = all["gradings"].as_array().unwrap().split_at(times);
    assert_eq!(two.len(), times);
    for (one, two) in one.iter().zip(two) {
        assert_eq!(layers(one), "pass pass pass pass pass");
        assert_stops(two, "behavior", "ThreadSanitizer: data race");
    }
}

#[test]
fn a_racy_patch_passes_one_producer_and_fails_two() {
    assert_the_race_needs_two_producers(&queue(), 1);
}

#[test]
#[ignore = "full tier"]
fn it_does_so_twenty_times_out_of_twenty() {
    assert_the_race_needs_two_producers(&queue(), 20);
}

#[test]
#[ignore = "full tier"]
fn it_does_so_under_clang() {
    assert_the_race_needs_two_producers(&queue().with_tools("cpp").env("CXX", "clang++"), 1);
}

fn survivors(audit: &Value) -> Vec<&Value> {
    let mutants = audit["case_mutants"].as_array().unwrap().iter();
    mutants
        .filter(|it| it["status"] == "survived")
        .map(|it| &it["mutator"])
        .collect()
}

#[test]
#[ignore = "full tier"]
fn one_producer_fails_its_audit_and_two_pass_it() {
    let output = grade(&queue(), &["--audit", "--no-source-mutants", "cases"]);
    let audits = &output.exits(1, &[]).json()["audits"];
    let score = |it: &Value| json!([it["case"], it["grade"], it["killed"], it["total"]]);
    assert_eq!(
        score(&audits[0]),
        json!(["queue-one-producer", "fail", 5, 7])
    );
    assert_eq!(survivors(&audits[0]), ["drop-contention", "drop-sanitizer"]);
    assert_eq!(
        score(&audits[1]),
        json!(["queue-two-producers", "pass", 7, 7])
    );
    assert_eq!(audits[1]["case_mutants"][6]["killed_by"], json!([RACY]));
}

#[test]
#[ignore = "full tier"]
fn a_dropped_lock_is_offered_as_a_control() {
    let project = queue().file("mutgrade.toml", "operators = ['none']");
    let audit = &grade(&project, &["--audit", TWO]).success().json()["audits"][0];
    let offer = &audit["source_mutants"][0];
    assert_eq!(
        json!([offer["operator"], offer["status"]]),
        json!(["drop-lock", "rejected"])
    );
}

#[test]
fn a_one_word_edit_to_the_prompt_fails_the_lock() {
    let project = queue();
    project.mutgrade(&["lock", "--check"]).success();
    project
        .shell("sed -i s/Never/Rarely/ prompts/system.md")
        .success();
    let check = project.mutgrade(&["lock", "--check"]).exits(1, &[]);
    assert_eq!(check.stdout, "changed: prompts/system.md\n");
    let grading = grading(&project, &[TWO, "patches/emplace.diff"], 1);
    assert_eq!(layers(&grading), "fail skipped skipped skipped skipped");
}

#[test]
fn a_hanging_driver_times_out() {
    let project = queue();
    let hang = "sed -i 's/^  Queue queue;/&\\n  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));/' cases/queue_test.cpp";
    project.shell(hang).success();
    project
        .shell(&format!(
            "sed -i 's/\"repeats\": 3/\"timeout\": 0.5/' {TWO}"
        ))
        .success();
    let grading = grading(&project, &["--no-lock", TWO, "patches/emplace.diff"], 1);
    assert_stops(&grading, "behavior", "timeout: it did not end in 0.5 s");
    assert_eq!(project.temp().read_dir().unwrap().count(), 0);
}
