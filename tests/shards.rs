//! `--shard` and `merge`.

use serde_json::{Value, json};

use crate::spec::shop;
use crate::support::sample::ADULT_PY;
use crate::support::{Output, Project};

const COMMIT: &str = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";

/// Runs one shard, and gives the path of its report.
#[track_caller]
fn shard(project: &Project, shard: &str, flags: &[&str]) -> String {
    let path = project.outside(&format!("{}.json", shard.replace('/', " of ")));
    let path = path.to_str().unwrap();
    let run = ["run", "--jobs", "1", "--shard", shard, "--report", path];
    project.mutgrade(&[&run, flags].concat()).success();
    path.into()
}

#[track_caller]
fn shards(project: &Project, count: usize, flags: &[&str]) -> Vec<String> {
    let all = (1..=count).rev();
    Vec::from_iter(all.map(|index| shard(project, &format!("{index}/{count}"), flags)))
}

fn merge(project: &Project, reports: &[String], flags: &[&str]) -> Output {
    let reports = Vec::from_iter(reports.iter().map(String::as_str));
    project.mutgrade(&[&["merge"], &reports[..], flags].concat())
}

/// The stored report, without what two unsharded runs need not agree on.
pub fn stored(project: &Project) -> Value {
    let mut report: Value = serde_json::from_slice(&project.read(".mutgrade/report.json")).unwrap();
    for mutant in report["mutants"].as_array_mut().unwrap() {
        let fields = mutant.as_object_mut().unwrap();
        fields.retain(|name, _| !["killed_by", "cause", "output"].contains(&&**name));
    }
    report
}

/// Merges in an empty folder, and gives the report.
#[track_caller]
fn assert_merges_to_the_whole(project: &Project, count: usize, flags: &[&str]) -> Value {
    let (reports, elsewhere) = (shards(project, count, flags), Project::empty());
    let merged = merge(&elsewhere, &reports, &[]).success();
    let run = ["run", "--jobs", "1", "--no-cache"];
    let whole = project.mutgrade(&[&run, flags].concat()).success();
    assert_eq!(stored(&elsewhere), stored(project));
    assert_eq!(merged.stdout, whole.stdout);
    stored(&elsewhere)
}

/// Its tests are a script that no mutant can fail, so that its shards are quick.
fn quick() -> Project {
    Project::empty()
        .file("age.py", ADULT_PY)
        .file("tests/ages.json", "[30]")
        .configured("test = 'cat age.py'")
}

#[test]
#[ignore = "full tier"]
fn pytest_shards_merge_with_their_spec_holdout_and_evidence() {
    let project = shop().file("unused.py", ADULT_PY);
    let flags = ["--spec", "SPEC.md", "--holdout", "30", "--evidence"];
    let report = assert_merges_to_the_whole(&project, 3, &flags);
    let share = &report["spec"]["requirements"][1]["mutants"];
    assert!(share["summary"]["total"].as_u64() > Some(0) && report["reach"].is_object());
    assert!(report.to_string().contains("\"evidence\""));
}

#[test]
#[ignore = "full tier"]
fn node_shards_merge_with_their_spec_and_cross_check() {
    let project = Project::copy_of("examples/csv-export");
    let test = "node --test test/strong.test.js";
    let flags = ["--spec", "SPEC.md", "--cross-check", "3", "--test", test];
    let report = assert_merges_to_the_whole(&project, 2, &flags);
    assert_eq!(report["cross_check"]["checked"], 3);
}

#[test]
#[ignore = "full tier"]
fn cpp_shards_merge() {
    let report = assert_merges_to_the_whole(&Project::copy_of("examples/limit-cpp"), 2, &[]);
    assert!(report["summary"]["killed"] != 0 && report["summary"]["survived"] != 0);
}

#[test]
fn empty_shards_merge_and_a_sample_is_taken_before_the_split() {
    let project = Project::copy_of("examples/limit-python");
    let report = assert_merges_to_the_whole(&project, 4, &["--sample", "2"]);
    assert_eq!(report["summary"]["total"], 2);
}

#[test]
fn listed_shards_share_out_the_catalog_and_keep_their_mutants_after_an_edit() {
    let project = Project::copy_of("examples/limit-js");
    let ids = |flags: &[&str]| {
        let list = project.mutgrade(&[&["list", "--format", "json"], flags].concat());
        let mutants = list.success().json()["mutants"].as_array().unwrap().clone();
        Vec::from_iter(mutants.iter().map(|it| it["id"].to_string()))
    };
    let parts = ["1/3", "2/3", "3/3"].map(|it| ids(&["--shard", it]));
    let (mut together, mut whole) = (parts.concat(), ids(&[]));
    together.sort();
    whole.sort();
    assert!(together == whole && parts.iter().all(|it| it.len() < whole.len()));
    project.write("src/a.js", "exports.a = (a) => a + 1 > 2;\n");
    assert!(ids(&["--shard", "2/3"]).ends_with(&parts[1]));
    for wrong in ["0/3", "4/3", "1/0", "1", "a/b", "1/99999999999999999999"] {
        let list = project.mutgrade(&["list", "--shard", wrong]);
        list.exits(2, &["K is from 1 to N"]);
    }
}

#[test]
fn missing_repeated_and_foreign_reports_are_refused_and_nothing_is_written() {
    let project = quick();
    let reports = shards(&project, 3, &[]);
    merge(&project, &reports[1..], &[]).exits(2, &["shard 3/3 is missing", "fix:"]);
    merge(&project, &reports, &[&reports[1]]).exits(2, &["shard 2/3 is repeated", "2 of 3.json"]);
    let other = shard(&project, "1/2", &[]);
    merge(&project, &reports, &[&other]).exits(2, &["1 of 2.json", "number of shards is 2"]);
    merge(&project, &reports, &["gone.json"]).exits(2, &["there is no report at gone.json"]);
    merge(&project, &reports, &["age.py"]).exits(2, &["age.py is not a mutgrade report"]);
    assert!(!project.path(".mutgrade/report.json").exists());
    merge(&project, &reports, &[]).success();
    merge(&project, &reports, &[".mutgrade/report.json"]).exits(2, &["not the report of a shard"]);
}

#[test]
fn a_test_that_flakes_in_one_shard_kills_nothing_in_another() {
    let fault = "if os.path.exists(it := os.environ['FAULT']): self.fail(os.remove(it))";
    let project = Project::python(&[fault]).file("age.py", ADULT_PY.repeat(4));
    let fault = project.outside("fault");
    let project = project.env("FAULT", &fault);
    let flags = ["--repeat", "2", "--operators", "all"];
    let trusting = shard(&project, "1/2", &flags);
    let own: Value = serde_json::from_slice(&std::fs::read(&trusting).unwrap()).unwrap();
    assert!(own["summary"]["killed"].as_u64() > Some(0));
    std::fs::write(fault, "").unwrap();
    let reports = [trusting, shard(&project, "2/2", &flags)];
    merge(&project, &reports, &["--min-score", "0"]).exits(1, &["have no verdict"]);
    let merged = &stored(&project)["summary"];
    assert_eq!(
        [&merged["killed"], &merged["error"]],
        [&json!(0), &own["summary"]["killed"]]
    );
}

#[test]
fn shards_with_other_flags_are_refused() {
    let project = quick();
    let first = [shard(&project, "1/2", &[])];
    for (flags, cause) in [
        (["--test", "cat  age.py"], "--test is `cat  age.py`"),
        (["--engine", "plain"], "--engine is `plain`"),
        (["--holdout", "10"], "--holdout is `10`"),
        (["--operators", "core"], "operators is core"),
        (["--sample", "1"], "the selection is 1 mutant ("),
    ] {
        let second = shard(&project, "2/2", &flags);
        merge(&project, &first, &[&second]).exits(2, &[cause, "1 of 2.json", "2 of 2.json"]);
    }
}

#[test]
fn shards_of_other_files_are_refused_and_logs_do_not_count() {
    for has_git in [false, true] {
        let project = quick();
        if has_git {
            project.shell(&format!("git init -q && {COMMIT}")).success();
        }
        let first = [shard(&project, "1/2", &[])];
        let outcome = |project: &Project| merge(project, &first, &[&shard(project, "2/2", &[])]);
        let copy = || {
            let copy = Project::empty();
            let mut cp = project.command("cp");
            assert!(
                cp.args(["-R", "."])
                    .arg(copy.root())
                    .status()
                    .unwrap()
                    .success()
            );
            copy
        };
        let report = std::fs::read(&first[0]).unwrap();
        outcome(&copy().file("job-2.log", "").file("tests/1.json", report)).success();
        for file in ["tests/ages.json", "test_new.py", "age.py"] {
            let edited = copy().file(file, format!("{ADULT_PY}\n"));
            outcome(&edited).exits(2, &[&format!("{file} differs"), "same revision"]);
        }
        if has_git {
            let later = copy().file("rates.csv", "");
            later.shell(COMMIT).success();
            outcome(&later).exits(2, &["the commit is"]);
        }
    }
}

#[test]
fn gates_belong_to_the_merge_even_where_it_has_no_checkout() {
    let project = Project::python(&[]).configured("min_score = 51\ngates = { 'age.py' = 60 }");
    for flags in [
        ["--min-score", "1"],
        ["--gate", "age.py=1"],
        ["--against", "a.json"],
    ] {
        let run = project.mutgrade(&[&["run", "--shard", "1/2"], &flags[..]].concat());
        run.exits(2, &["to `mutgrade merge`"]);
    }
    let suite = ["run", "--shard", "1/2", "--suite", "a=test_age.py"];
    project.mutgrade(&suite).exits(2, &["cannot be merged"]);

    let (reports, elsewhere) = (shards(&project, 2, &[]), Project::empty());
    for place in [&project, &elsewhere] {
        merge(place, &reports, &[]).exits(1, &["50.0%, is under 51%", "age.py: the score"]);
        let lower = ["--min-score", "50", "--gate", "age.py=50"];
        merge(place, &reports, &lower).success();
        merge(place, &reports, &["--gate", "ages.py=1"]).exits(2, &["matches no file"]);
    }
    let mut better = stored(&elsewhere);
    better["summary"]["score"] = json!(75);
    elsewhere.write("main.json", better.to_string());
    merge(&elsewhere, &reports, &["--against", "main.json"]).exits(1, &["the score fell"]);
    merge(&elsewhere, &reports, &["--against", &reports[0]]).exits(2, &["one shard"]);
}

#[test]
fn shards_since_a_revision_merge_and_meet_a_stored_report() {
    let project = Project::python(&[]);
    project.run(&["--report", "main.json"]);
    project.shell(&format!("git init -q && {COMMIT}")).success();
    let (since, elsewhere) = (["--since", "HEAD"], Project::empty());
    let nothing = shards(&project, 2, &since);
    merge(
        &elsewhere,
        &nothing,
        &["--min-score", "100", "--gate", "age.py=100"],
    )
    .success();

    project.write(
        "test_age.py",
        crate::support::sample::unittest(&["adult(30)"]),
    );
    let report = assert_merges_to_the_whole(&project, 2, &since);
    assert_eq!(report["summary"]["survived"], 2);
    let reports = ["1 of 2.json", "2 of 2.json"].map(|it| project.outside(it));
    let reports = reports.map(|it| it.to_str().unwrap().to_owned());
    let main = project.path("main.json");
    let against = ["--against", main.to_str().unwrap()];
    merge(&project, &reports, &against).exits(1, &["fell from 50.0%"]);
    merge(&elsewhere, &reports, &against).exits(2, &["run `merge` in a checkout"]);
}

#[test]
fn a_locked_shard_is_held_to_the_whole_catalog() {
    let project = quick();
    project.mutgrade(&["lock", "--catalog"]).success();
    merge(&project, &shards(&project, 2, &["--locked"]), &[]).success();
    project.write("more.py", ADULT_PY);
    let run = project.mutgrade(&["run", "--locked", "--shard", "1/1000"]);
    run.exits(1, &["more.py"]);
}
