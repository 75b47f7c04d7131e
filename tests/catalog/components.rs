//! The scripts of Vue and Svelte components.

use super::{column, list};
use crate::support::Project;

const FIXTURE: &str = "tests/fixtures/components";

#[test]
fn only_the_scripts_are_mutated_and_each_in_its_own_language() {
    let project = Project::empty()
        .file("a.vue", "\u{feff}<template>{{ 9 }}é</template>\r\n<script>f(1) // c</script><script setup>\r\n(g)(2)</script>")
        .file("b.vue", "<script lang=\"tsx\">const a = <b c={3 as number} />;</script>")
        .file("c.svelte", "<script module lang=ts>let a = <number>4;</script>{9}<script>$: b = 5</script>")
        .file("d.vue", "<template><p>9</p></template>");
    assert_eq!(project.mutgrade(&["list"]).success().stderr, "");
    let mutants = list(&project, &["--operators", "constant-swap"]);
    assert_eq!(column(&mutants, "original"), ["1", "2", "3", "4", "5"]);
    assert_eq!(
        column(&mutants, "language")[1..3],
        ["javascript", "typescript"]
    );
    let statements = list(&project, &["a.vue", "--operators", "drop-statement"]);
    assert_eq!(column(&statements, "original"), ["f(1)", "(g)(2)"]);
}

#[test]
#[ignore = "full tier"]
fn components_run_warm_under_vitest() {
    let project = Project::copy_of(FIXTURE).with_tools("components");
    let report = project.run(&["--operators", "arithmetic-swap,assignment-swap"]);
    report.assert_marks(&project);
    report.assert_judged_by("vitest");
    assert!(report.json["distrusted"].is_null());
}
