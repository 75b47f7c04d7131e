//! Why two shards cannot be of one run.

use std::collections::BTreeMap;

use super::super::Report;
use super::super::part::Part;
use crate::text::phrase::counted;

const SAME_FILES: &str = "run every shard on the same revision, with no edit in between";
const SAME_FLAGS: &str = "give every shard the same flags, but for K";

/// What differs, said of `this` and then of `that`, and the fix.
pub(super) type Mismatch = (String, &'static str);

/// The difference that comes first among causes, since one in the files brings others with it.
pub(super) fn between(this: (&Report, &Part), that: (&Report, &Part)) -> Result<(), Mismatch> {
    let ((report, part), (other_report, other)) = (this, that);
    same(
        "the version of mutgrade",
        [report, other_report].map(|it| it.version.clone()),
        "install the same version on every machine",
    )?;
    same(
        "the number of shards",
        [part, other].map(|it| it.cut.shard.count.to_string()),
        "give every shard the same N, and remove the reports of earlier runs",
    )?;
    let checkouts = [part, other].map(|it| &it.plan.checkout);
    let commits = checkouts.map(|it| it.commit.clone().unwrap_or("none".into()));
    same("the commit", commits, SAME_FILES)?;
    let mut sources = report.sources.iter();
    let edited = sources.find(|it| {
        other_report
            .sources
            .get(it.0)
            .is_some_and(|own| own != it.1)
    });
    let file = first_difference(checkouts.map(|it| &it.files)).map(String::as_str);
    if let Some(file) = file.or(edited.map(|it| &**it.0)) {
        return Err((format!("{file} differs"), SAME_FILES));
    }
    let operators = [report, other_report].map(|it| it.operators.clone());
    same("the choice of operators", operators, SAME_FLAGS)?;
    let flags = [this, that].map(flags);
    if let Some(flag) = first_difference([&flags[0], &flags[1]]) {
        let value = |it: &BTreeMap<_, String>| match it.get(flag) {
            Some(value) => format!("`{value}`"),
            None => "not given".into(),
        };
        same(flag, flags.each_ref().map(value), SAME_FLAGS)?;
    }
    let keys = [report, other_report].map(|it| it.holdout.as_ref().map(|it| it.key_digest()));
    if keys[0] != keys[1] {
        let fix = "give every shard the same MUTGRADE_HOLDOUT_KEY";
        return Err(("the key of `--holdout` differs".into(), fix));
    }
    let fix = "give every shard the same paths, --since, --function, --lines and --no-filter";
    same(
        "the catalog",
        [report, other_report].map(|it| mutants(it.catalog_size, &it.catalog_digest)),
        fix,
    )?;
    if report.extent != other_report.extent {
        return Err(("their mutants were selected in different ways".into(), fix));
    }
    same(
        "the selection",
        [part, other].map(|it| mutants(it.cut.selected, &it.cut.selection_digest)),
        "give every shard the same --sample",
    )?;
    match [&report.test, &other_report.test] {
        [Some(test), Some(other)] => same(
            "the test command",
            [test, other].map(|it| format!("`{it}`")),
            "set `test` in mutgrade.toml, so that it is not worked out on each machine",
        ),
        _ => Ok(()),
    }
}

fn same(what: &str, [this, that]: [String; 2], fix: &'static str) -> Result<(), Mismatch> {
    match this == that {
        true => Ok(()),
        false => Err((
            format!("{what} is {this} in the first and {that} in the second"),
            fix,
        )),
    }
}

fn mutants(count: usize, digest: &str) -> String {
    format!("{} (digest {digest})", counted(count, "mutant"))
}

fn flags((report, part): (&Report, &Part)) -> BTreeMap<String, String> {
    let mut flags = part.plan.settings.clone();
    let holdout = report.holdout.iter();
    let holdout = holdout.map(|it| ("--holdout", it.percent.to_string()));
    for (flag, value) in report.flags.pairs().into_iter().chain(holdout) {
        let values = flags.entry(flag.to_owned());
        values
            .and_modify(|it| *it += &format!(",{value}"))
            .or_insert(value);
    }
    flags
}

fn first_difference([a, b]: [&BTreeMap<String, String>; 2]) -> Option<&String> {
    let mut keys = a.keys().chain(b.keys()).filter(|_| a != b);
    keys.find(|it| a.get(*it) != b.get(*it))
}
