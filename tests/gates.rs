//! Gates for each module, and against a stored report.

use crate::support::Project;
use crate::support::sample::{ADULT_PY, FLIPS, unittest};

/// age.py scores 50%, and lib/full.py 100% with these ages.
fn project(ages: &str) -> Project {
    let project = Project::python(&[]).file("lib/full.py", ADULT_PY);
    test_with(&project, ages);
    project
}

fn test_with(project: &Project, ages: &str) {
    let check = format!("for age in [{ages}]: self.assertEqual(full.adult(age), age > 17)");
    project.write("test_full.py", unittest(&["from lib import full", &check]));
}

#[test]
fn each_module_meets_the_longest_gate_that_fits_it() {
    let project = project("17, 18").configured("[gates]\n'**' = 100");
    let output = project
        .mutgrade(&["run"])
        .exits(1, &["age.py: the score, 50.0%, is under 100%"]);
    assert!(!output.stderr.contains("full.py: the score"));
    project.mutgrade(&["run", "--gate", "age.py=50"]).success();
    project
        .mutgrade(&["run", "--gate", "typo.py=50"])
        .exits(2, &["matches no file"]);
    project.write("mutgrade.toml", "[gates]\n'age.py' = 101");
    project
        .mutgrade(&["run"])
        .exits(2, &["mutgrade.toml:", "from 0 to 100"]);
}

#[test]
fn the_score_may_not_fall_below_a_stored_one() {
    let project = project("17, 18");
    project.run(&["--report", "main.json"]);
    // Alone it scores under the stored 75%, and yet nothing fell.
    project
        .mutgrade(&["run", "age.py", "--against", "main.json"])
        .success();
    test_with(&project, "18");
    let fell = "the score fell from 75.0% (3 of 4) in main.json to 50.0% (2 of 4)";
    project
        .mutgrade(&["run", "lib", "--against", "main.json"])
        .exits(1, &[fell]);
    let replacing = ["run", "--against", "main.json", "--report", "./main.json"];
    project.mutgrade(&replacing).exits(2, &["would replace"]);
}

#[test]
fn a_stored_score_of_other_mutants_is_refused() {
    let project = project("17, 18");
    let against =
        |flags: &[&str]| project.mutgrade(&[&["run", "--against", "main.json"], flags].concat());
    project.run(&["--report", "main.json", "--sample", "3"]);
    against(&[]).exits(2, &["a `--sample` of 3 in 4 mutants"]);
    project.run(&["--report", "main.json", "lib"]);
    against(&[]).exits(2, &["it names `lib`, and this run none"]);
    against(&["age.py"]).exits(2, &["part of the project"]);
    against(&["./lib/"]).success();
    project.run(&["--report", "main.json"]);
    against(&["--operators", "core"]).exits(2, &["--operators is `relational-flip` in that"]);
    against(&["--no-filter", "all"]).exits(2, &["--no-filter is none in that report and `all`"]);
    against(&["--sample", "1"]).success();
}

#[test]
fn a_stored_report_that_is_missing_or_damaged_gets_a_fix_that_fits_it() {
    let project = project("18").file("cut.json", "{");
    for command in [&["run", "--against"][..], &["merge"]] {
        for (file, fix) in [
            ("gone.json", "fix: check the path"),
            ("cut.json", "fetch it again"),
        ] {
            project
                .mutgrade(&[command, &[file]].concat())
                .exits(2, &[fix]);
        }
    }
}

#[test]
fn a_stored_kill_of_a_mutant_that_is_now_ignored_does_not_count() {
    let project = project("17, 18");
    project.run(&["--report", "main.json"]);
    project.write(
        "lib/full.py",
        format!("# mutgrade: ignore-file\n{ADULT_PY}"),
    );
    project
        .mutgrade(&["run", "age.py", "--against", "main.json"])
        .exits(1, &["to 50.0% (1 of 2)"]);
}

#[test]
fn a_score_does_not_fall_by_being_stored() {
    // A careless reading of 11 in 12 gives the next larger number.
    let names = ["a", "b", "c", "d", "e"];
    let source = names.map(|it| ADULT_PY.replace("adult", it)).concat();
    let calls = names.map(|it| format!("self.assertEqual([more.{it}(17), more.{it}(18)], [0, 1])"));
    let project = Project::python(&["import more", &calls.join("; ")]).file("more.py", source);
    project.run(&["--report", "main.json"]).assert_split(11, 1);
    project
        .mutgrade(&["run", "--against", "main.json"])
        .success();
}

#[test]
fn a_files_own_gate_beats_a_longer_glob_and_a_flag_beats_its_key_however_it_is_spelled() {
    let project = project("18").configured("[gates]\n'./lib' = 100");
    project.mutgrade(&["run", "--gate", "lib/=50"]).success();
    project.write("mutgrade.toml", FLIPS);
    project
        .mutgrade(&["run", "--gate", "**/*.py=0", "--gate", "age.py=90"])
        .exits(1, &["age.py: the score, 50.0%, is under 90%"]);
}

#[test]
fn the_report_of_another_project_is_refused_and_one_from_before_a_rewrite_is_not() {
    let project = Project::python(&[]);
    let commit = "git add . && git -c user.name=a -c user.email=a@example.com commit -qm a";
    project.shell(&format!("git init -q && {commit}")).success();
    project.run(&["--report", "../own.json"]);
    // The other project even has a file of the same name.
    let other =
        Project::python(&[]).file("age.py", "def grown(n): return 18 <= n\nadult = grown\n");
    let stored = project.path("../other.json");
    other.run(&["--report", stored.to_str().unwrap()]);
    project
        .mutgrade(&["run", "--against", "../other.json"])
        .exits(
            2,
            &["seems to be of another project", "has 0 of its 2 mutants"],
        );

    project.write("years.py", "def is_grown(n):\n    return 18 <= n\n");
    let test = unittest(&["self.assertTrue(adult(30))"]);
    project.write(
        "test_age.py",
        test.replace("age import", "years import is_grown as"),
    );
    project.shell(&format!("rm age.py && {commit}")).success();
    project
        .mutgrade(&["run", "--against", "../own.json"])
        .success();
}

#[test]
fn a_gate_that_looks_like_a_fraction_is_warned_of() {
    let project = Project::python(&[]).configured("min_score = 0.8");
    let words = [
        "`min_score` is in percent",
        "for 80%, write 80",
        "the gate `age.py`",
        "write 57",
    ];
    project
        .mutgrade(&["run", "--gate", "age.py=0.57"])
        .exits(0, &words);
    assert!(
        !project
            .run(&["--min-score", "0"])
            .notes
            .contains("in percent")
    );
}
