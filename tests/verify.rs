//! `verify`: a few mutants against today's tests.

use crate::support::Project;
use crate::support::sample::unittest;

/// The IDs of the mutant that the sample's test misses and of the one that it kills.
fn ids(project: &Project, arguments: &[&str]) -> [String; 2] {
    let report = project.run(arguments);
    ["age >= 17", "age < 17"].map(|new| {
        let mutant = report.mutant(project, "age.py", "age > 17", new);
        mutant["id"].as_str().unwrap().to_owned()
    })
}

#[test]
fn it_passes_only_once_every_mutant_is_detected_and_leaves_the_report() {
    let project = Project::python(&[]);
    let [missed, killed] = ids(&project, &[]);
    let report = project.read(".mutgrade/report.json");
    let both = project
        .mutgrade(&["verify", &killed, &missed])
        .exits(1, &[]);
    assert!(both.stdout.contains("1 of 2 detected"), "{both:?}");
    project.write("test_edge.py", unittest(&["self.assertFalse(adult(17))"]));
    let result = project.mutgrade(&["verify", &missed[..8], &missed, "--format", "json"]);
    let result = result.success().json();
    assert_eq!(result["mutants"].as_array().unwrap().len(), 1);
    assert_eq!(result["mutants"][0]["status"], "killed");
    assert_eq!(project.read(".mutgrade/report.json"), report);
}

#[test]
fn a_red_suite_or_an_unknown_id_proves_nothing() {
    let project = Project::python(&[]);
    let [missed, _] = ids(&project, &[]);
    (project.mutgrade(&["verify", "ffff0000"])).exits(2, &["no mutant has the ID"]);
    project.write("test_edge.py", unittest(&["self.assertTrue(adult(17))"]));
    (project.mutgrade(&["verify", &missed])).exits(3, &["fail with nothing mutated"]);
}

#[test]
#[ignore = "full tier"]
fn it_follows_the_flags_of_the_last_run_and_so_does_the_prompts_command() {
    let strong = unittest(&["self.assertFalse(adult(17))"]);
    let project = Project::python(&[]).file("test_edge.py", strong);
    let weak = "python3 -m unittest test_age";
    let [missed, _] = ids(&project, &["--test", weak]);
    project.mutgrade(&["verify", &missed]).exits(1, &[weak]);
    let other = "python3 -m unittest test_edge";
    (project.mutgrade(&["verify", &missed, "--test", other])).success();
    let prompt = project.mutgrade(&["prompt", "--no-evidence", "--format", "json"]);
    assert_eq!(
        prompt.success().json()["verify"],
        format!("mutgrade verify --test '{weak}' {missed}")
    );
}
