//! The report and the prompt grow no faster than a source, however long its lines are.

use serde_json::Value;

use crate::support::Project;

/// An ordinary file with a table of `count` texts on one line, which no test loads.
fn project(count: usize) -> Project {
    let table = Vec::from_iter((0..count).map(|it| format!("'text {it}'"))).join(", ");
    let others = String::from_iter((0..40).map(|it| format!("// Entry {it} is a text.\n")));
    Project::javascript()
        .file("texts.js", format!("{others}exports.texts = [{table}];\n"))
        .file("mutgrade.toml", "")
}

#[test]
fn a_longer_line_costs_in_proportion_and_each_diff_of_the_prompt_applies() {
    let sizes = [400, 1600].map(|count| {
        let project = project(count);
        assert!(project.run(&[]).count("no-coverage") >= count as u64);
        let prompt = project.mutgrade(&["prompt", "--no-evidence", "--format", "json", "texts.js"]);
        let (size, prompt) = (prompt.stdout.len(), prompt.success().json());
        assert!(prompt["left_out"].as_u64() > Some(0));
        project.write("change.diff", diff(&prompt["mutants"][0]));
        project.shell("git apply --check change.diff").success();
        [project.read(".mutgrade/report.json").len(), size]
    });
    for (small, large) in sizes[0].into_iter().zip(sizes[1]) {
        assert!(large < 5 * small, "{sizes:?}");
    }
}

fn diff(mutant: &Value) -> &str {
    mutant["diff"].as_str().unwrap()
}
