//! The mutants of a case: each changes one part of its oracle.

use super::case::Case;

/// Raise it with any change to what [`mutants`] yields. The lock records it.
pub(super) const VERSION: u32 = 1;

pub(super) struct CaseMutant {
    pub mutator: &'static str,
    /// What it does to the case.
    pub change: String,
    /// The control that would kill it.
    pub needs: String,
    pub case: Case,
}

pub(super) fn mutants(case: &Case) -> Vec<CaseMutant> {
    let mut all = Vec::new();
    let mut add = |mutator, change, needs, edit: &dyn Fn(&mut Case)| {
        let mut case = case.clone();
        edit(&mut case);
        all.push(CaseMutant {
            mutator,
            change,
            needs,
            case,
        });
    };
    let behavior = &case.behavior;
    let exit = behavior.exit.inverted();
    add(
        "invert-exit",
        format!("expect the exit code to be {exit}"),
        "an `accept` control: any good patch".into(),
        &|it| it.behavior.exit = exit,
    );
    for (at, text) in behavior.stdout_contains.iter().enumerate() {
        add(
            "drop-output",
            format!("do not expect `{text}`"),
            format!("a `reject` control whose only fault is that `{text}` is not printed"),
            &|it| drop(it.behavior.stdout_contains.remove(at)),
        );
    }
    if let Some(cmd) = &behavior.uncontended {
        let needs = if *cmd == behavior.cmd {
            "more contention first, since the case's values are 1 already; then a `reject` control \
             that fails only under it, such as a race"
        } else {
            "a `reject` control that fails only under contention, such as a race"
        };
        let change = format!("run `{}`", cmd.join(" "));
        add("drop-contention", change, needs.into(), &|it| {
            it.behavior.cmd = cmd.clone();
        });
    }
    for (at, rule) in case.forbidden_diff.iter().enumerate() {
        add(
            "drop-rule",
            format!("allow {rule}"),
            format!("a `reject` control that behaves well, and whose only fault is {rule}"),
            &|it| drop(it.forbidden_diff.remove(at)),
        );
    }
    for name in case.sanitizers() {
        add(
            "drop-sanitizer",
            format!("build without the `{name}` sanitizer"),
            format!("a `reject` control whose only fault is a report of the `{name}` sanitizer"),
            &|it| it.drop_sanitizer(name),
        );
    }
    all
}
