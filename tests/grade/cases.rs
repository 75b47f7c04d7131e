//! Reading cases, and the command line that names them.

use serde_json::json;

use super::{CASE, case, grade, grading, project};

#[test]
fn a_case_with_a_bom_and_crlf_reads_and_hashes_like_a_clean_one() {
    let project = project();
    let clean = grade(&project, &[CASE, "good.diff"]).success().stdout;
    project.write(
        CASE,
        format!("\u{feff}{:#}\n", case()).replace('\n', "\r\n"),
    );
    assert_eq!(
        grade(&project, &[CASE, "good.diff"]).success().stdout,
        clean
    );
}

#[test]
fn a_malformed_case_gets_its_place_and_cause() {
    let project = project();
    let rows = [
        (
            "\"driver\"",
            "\"drivr\"",
            ":4: unknown key `drivr`\nfix: did you mean `driver`?",
        ),
        ("\"greets\",", "\"greets\"", ":3: expected `,` or `}`"),
        ("\"greets\"", "\" \"", ": `id` is empty"),
        ("[\"src/greet.sh\"]", "\"src/greet.sh\"", ":3: invalid type"),
        (
            "src/greet.sh",
            "../greet.sh",
            ":3: ../greet.sh leaves the project",
        ),
        (
            "driver.sh",
            "absent.sh",
            ": `driver` names cases/absent.sh, which is not there",
        ),
        ("\"eval\"", "\"\"", ":5: a rule must be one line"),
        (
            "\"eval\"",
            "{\"pattern\": \"(\"}",
            ":5: the pattern `(` is malformed: unclosed group",
        ),
        (
            "\"eval\"",
            "{\"contains\": \"x\", \"lines\": \"add\"}",
            ":5: unknown value `add`",
        ),
        (
            "\"cmd\"",
            "\"expect_exit\": 256, \"cmd\"",
            ":6: `behavior.expect_exit` must be from 0",
        ),
        (
            "\"cmd\"",
            "\"timeout\": 0, \"cmd\"",
            ":6: `behavior.timeout` must be",
        ),
        (
            "\"cmd\"",
            "\"repeats\": 0, \"cmd\"",
            ":6: `behavior.repeats` must be",
        ),
        (
            "\"cmd\"",
            "\"contention_args\": [\"-j\"], \"cmd\"",
            ":6: `behavior.contention_args` has `-j`",
        ),
        (
            "\"id\"",
            "\"compile\": {}, \"build\": \"make\", \"id\"",
            ": it has both `compile` and `build`",
        ),
        ("\"id\"", "\"version\": 2, \"id\"", ":2: unknown version 2"),
    ];
    let sound = "{\n\"id\": \"greets\",\n\"source_files\": [\"src/greet.sh\"],\n\"driver\": \"cases/driver.sh\",\n\
        \"forbidden_diff\": [\"eval\"],\n\"behavior\": {\"cmd\": [\"true\"]}}";
    for (old, new, message) in rows {
        project.write(CASE, sound.replace(old, new));
        grade(&project, &[CASE, "good.diff"]).exits(2, &[&format!("{CASE}{message}")]);
        project.mutgrade(&["lock"]).exits(2, &[CASE]);
    }
    project.write(CASE, " ".repeat(2 << 20));
    grade(&project, &[CASE, "good.diff"]).exits(2, &["larger than 1 MiB"]);
}

#[test]
fn a_source_that_never_was_there_is_the_cases_fault() {
    let mut case = case();
    case["source_files"] = json!(["src/gret.sh"]);
    let grading = grading(&super::project_with(case), &[CASE, "good.diff"], 2);
    super::assert_stops(&grading, "compile", "`source_files` names src/gret.sh");
}

#[test]
fn wrong_operands_are_usage_errors() {
    let project = project().file("twin.json", case().to_string());
    grade(&project, &[CASE]).exits(2, &["no patch to grade"]);
    grade(&project, &[CASE, "absent.diff"]).exits(2, &["cannot read absent.diff"]);
    grade(&project, &["src", "good.diff"]).exits(2, &["src holds no case"]);
    grade(&project, &[CASE, "twin.json", "good.diff"]).exits(2, &["is also that of"]);
}
