use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::catalog::{self, Catalog, Selection};
use crate::config::Config;
use crate::verdict::{Status, Verdict};

const TESTS: [&str; 4] = ["d", "a", "c", "b"];

fn catalog() -> &'static Catalog {
    static CATALOG: std::sync::LazyLock<Catalog> = std::sync::LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        for file in ["a.py", "a/b.py"] {
            let path = folder.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            let source = "def f(a, b):\n    if a < b:\n        return a + 1\n    return b * 2\n";
            std::fs::write(path, source).unwrap();
        }
        let mut config = Config::default();
        config.holdout = Some(40.0);
        catalog::build(folder.path(), &config, &Selection::default()).unwrap()
    });
    &CATALOG
}

/// The report of a run in which each mutant's fate follows from `seed` and its ID.
fn report(catalog: &Catalog, seed: u8) -> Report {
    let fates = catalog.mutants.iter();
    let fates = fates.map(|it| (it, blake3::keyed_hash(&[seed; 32], it.id.0.as_bytes())));
    let fates = Vec::from_iter(fates.map(|(it, hash)| (it, hash.as_bytes().map(usize::from))));
    let verdicts = fates.iter().map(|(_, fate)| {
        let mut verdict = Verdict::new(Status::ALL[fate[0] % Status::ALL.len()]);
        verdict.engine = Some("warm".into());
        Some(verdict)
    });
    let mut report = Report::new(catalog, None, verdicts.collect(), None);
    let groups = fates.iter().map(|(mutant, fate)| {
        let tests = (0..TESTS.len()).filter(|test| fate[1] >> test & 1 == 1);
        (tests.collect(), vec![mutant.id.clone()])
    });
    report.reach = (!fates.is_empty()).then(|| Reach::new(&TESTS, groups));
    report
}

/// As JSON, since that is how a shard travels.
fn shards(count: usize, seed: u8) -> Vec<Value> {
    let shard = |index| {
        let mut catalog = catalog().clone();
        let cut = catalog.cut(Shard { index, count });
        let mut report = report(&catalog, seed);
        let (plan, clues) = (Plan::default(), None);
        report.shard = Some(Box::new(Part { cut, plan, clues }));
        json!(report)
    };
    (1..=count).map(shard).collect()
}

fn merge(shards: Vec<Value>) -> Result<Value> {
    let mut merger = Merger::default();
    for (place, shard) in shards.into_iter().enumerate() {
        let report = serde_json::from_value(shard).unwrap();
        merger.add(format!("{place}.json"), report)?;
    }
    Ok(json!(merger.finish()?.report))
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn shards_in_any_order_give_the_unsharded_report(
        (seed, shards) in (1..30usize, any::<u8>())
            .prop_flat_map(|(count, seed)| (Just(seed), Just(shards(count, seed)).prop_shuffle())),
    ) {
        prop_assert_eq!(merge(shards).unwrap(), json!(report(catalog(), seed)));
    }

    #[test]
    fn no_shard_may_be_left_out_or_repeated(count in 2..30usize, which: prop::sample::Index) {
        let (mut shards, which) = (shards(count, 0), which.index(count));
        let name = format!("shard {}/{count}", which + 1);
        let twice = merge([&shards[..], &shards[which..=which]].concat());
        let is_named = |outcome: Result<_>, fault| {
            outcome.is_err_and(|it| it.message().starts_with(&format!("{name} is {fault}")))
        };
        prop_assert!(is_named(twice, "repeated"));
        shards.remove(which);
        prop_assert!(is_named(merge(shards), "missing"));
    }
}

#[test]
fn an_edited_or_foreign_report_is_refused() {
    for (pointer, value, cause) in [
        ("/version", json!("9.0.0"), "version of mutgrade is 9.0.0"),
        ("/complete", json!(false), "1.json is incomplete"),
        ("/extent", json!("changed"), "selected in different ways"),
        ("/sources/a.py", json!("0"), "a.py differs"),
        ("/holdout/key_digest", json!("0"), "the key"),
        ("/mutants", json!([]), "1.json is damaged"),
        ("/shard/index", json!(1), "1.json is damaged"),
        ("/shard/count", json!(0), "1.json is damaged"),
        ("/shard/places/0", json!(usize::MAX), "was edited"),
        ("/shard", json!(null), "not the report of a shard"),
    ] {
        let mut shards = shards(2, 0);
        *shards[1].pointer_mut(pointer).unwrap() = value;
        let error = merge(shards).unwrap_err();
        assert!(error.message().contains(cause), "{pointer}: {error}");
    }
}

#[test]
fn what_any_shard_found_out_about_the_tests_is_kept() {
    let mut shards = shards(3, 0);
    let difference =
        json!({"id": "m", "engine": "warm", "status": "killed", "plain_status": "survived"});
    shards[1]["distrusted"] = json!({"a": "flaky"});
    shards[2]["distrusted"] = json!({"b": "reads-source"});
    shards[1]["cross_check"] = json!({"checked": 2, "differences": []});
    shards[2]["cross_check"] = json!({"checked": 1, "differences": [difference]});
    shards[1]["reach"] = json!(null);
    shards[1]["test"] = json!("warm");
    let merged = merge(shards.clone()).unwrap();
    assert_eq!(
        merged["distrusted"],
        json!({"a": "flaky", "b": "reads-source"})
    );
    assert_eq!(
        merged["cross_check"],
        json!({"checked": 3, "differences": [difference]})
    );
    assert_eq!(
        (&merged["test"], merged.get("reach")),
        (&json!("warm"), None)
    );

    shards[2]["test"] = json!("tox");
    let error = merge(shards).unwrap_err();
    assert!(error.message().starts_with("2.json and 1.json"), "{error}");
}

#[test]
fn a_kill_stands_only_if_a_test_that_all_shards_trust_has_made_it() {
    for (killers, status, left) in [
        (json!(["a"]), "error", json!(null)),
        (json!(["a", "b"]), "killed", json!(["b"])),
        (json!([]), "killed", json!([])),
    ] {
        let mut shards = shards(2, 0);
        shards[0]["distrusted"] = json!({"a": "flaky"});
        let mutant = &mut shards[1]["mutants"][0];
        (mutant["status"], mutant["killed_by"]) = (json!("killed"), killers);
        let id = mutant["id"].clone();
        let merged = merge(shards).unwrap();
        let mut mutants = merged["mutants"].as_array().unwrap().iter();
        let mutant = mutants.find(|it| it["id"] == id).unwrap();
        assert_eq!(
            [&mutant["status"], &mutant["killed_by"]],
            [&json!(status), &left]
        );
    }
}
