//! Files that are left out because their content shows that they are minified.

use super::{distinct, list};
use crate::support::Project;

fn repeated(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(separator)
}

fn bundle() -> String {
    repeated(60, "", |it| format!("function f{it}(a,b){{return a+b}}"))
}

#[test]
fn a_minified_file_is_left_out_whatever_its_name() {
    let arrows = repeated(60, ",", |it| format!("f{it}=a=>a+1"));
    for code in [
        bundle(),
        format!("/*! licence */\nimport a from 'a';\n{0}\n{0}\n", bundle()),
        format!("export const {arrows};"),
        format!(
            "export default[{}]",
            repeated(200, ",", |it| it.to_string())
        ),
    ] {
        let project = Project::empty().file("a.js", "x = 1").file("b.js", code);
        assert_eq!(distinct(&list(&project, &[]), "file"), ["a.js"]);
        let explained = project.mutgrade(&["list", "--explain"]).success().stdout;
        assert!(explained.contains("minified        b.js"), "{explained}");
    }
}

#[test]
fn a_long_line_of_data_does_not_cost_its_file() {
    let numbers = |separator| repeated(500, separator, |it| it.to_string());
    let (tight, spaced) = (numbers(","), numbers(", "));
    for (file, code) in [
        (
            "a.js",
            format!("const t=[{tight}];\nconst u=[{tight}];\nf(t)\n"),
        ),
        ("a.py", format!("TABLE = [{spaced}]\n")),
        ("a.ts", format!("export const text = '{}';", bundle())),
    ] {
        assert_eq!(
            distinct(&list(&Project::empty().file(file, code), &[]), "file"),
            [file]
        );
    }
}

#[test]
fn a_minified_file_that_mutate_names_is_taken() {
    let project = Project::empty()
        .file("b.js", bundle())
        .file("mutgrade.toml", "mutate = ['b.js']");
    assert_eq!(distinct(&list(&project, &[]), "file"), ["b.js"]);
}
