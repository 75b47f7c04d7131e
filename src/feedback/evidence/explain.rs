//! Picks from the recorded calls those that best show why a mutant was missed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::compare::{Comparison, Mismatch, compare, ending};
use super::log::Call;
use super::noise::VARIES;
use super::schedule::Recording;
use super::subject::Subject;
use crate::feedback::test_files::{TestFiles, TestLocation};
use crate::language::Runtime;
use crate::report::evidence::{Case, Difference, Effect, Evidence, Gap, Kind, Observed};
use crate::secrets::masked;
use crate::suite::TestId;
use crate::verdict::Status;

const MAX_INPUTS: usize = 4;
const MAX_TESTS: usize = 5;
/// The characters of one value that are kept.
const MAX_WIDTH: usize = 200;

/// The evidence of each subject, in order.
pub(super) fn explain(
    subjects: &[Subject],
    recordings: &BTreeMap<usize, Recording>,
    tests: &TestFiles,
) -> Vec<Evidence> {
    let comparisons: Vec<_> = (subjects.iter())
        .map(|subject| {
            let recordings = recordings.get(&subject.index)?;
            let (mutant, probe) = (recordings.mutant.as_ref().ok()?, subject.probe.as_ref());
            let (probe, any_input) = (probe.map(|it| it.id), subject.is_in_signature);
            Some(compare(&recordings.original, mutant, probe, any_input))
        })
        .collect();
    // One assertion on a call kills every mutant that changes its outcome.
    let mut exposed = HashMap::new();
    for mismatch in comparisons.iter().flatten().flat_map(|it| &it.mismatches) {
        let is_exposed = mismatch.original.kind != Kind::Expression;
        *exposed.entry(identity(mismatch.call)).or_default() += usize::from(is_exposed);
    }
    // The mutants of one function share a search of the tests.
    let mut samples = HashMap::new();
    let explain = |(subject, comparison): (&Subject, &Option<Comparison>)| {
        let (mut evidence, location) = match recordings.get(&subject.index) {
            Some(recordings) => recorded(subject, recordings, comparison.as_ref(), &exposed, tests),
            None => (unrecorded(subject), None),
        };
        let mutant = &subject.judged.mutant;
        evidence.sample = location.map(|it| it.sample()).or_else(|| {
            let key = (
                [&mutant.file, &mutant.scope].map(Clone::clone),
                evidence.tests.clone(),
            );
            let search = || nearest(subject, &evidence.tests, tests).map(|it| it.sample());
            samples.entry(key).or_insert_with(search).clone()
        });
        evidence
    };
    subjects.iter().zip(&comparisons).map(explain).collect()
}

type Identity<'a> = (usize, Option<&'a str>, &'a str);

fn identity(call: &Call) -> Identity<'_> {
    (call.function, call.receiver.as_deref(), &call.arguments)
}

fn unrecorded(subject: &Subject) -> Evidence {
    let verdict = &subject.judged.verdict;
    let gap = match subject.source.language.runtime() {
        Runtime::Native => Gap::Language,
        _ if subject.source.language.is_component() => Gap::Language,
        _ if subject.is_recordable => Gap::TestsFailed,
        _ => Gap::TopLevel,
    };
    let (case, gap) = match (verdict.status, &verdict.covered_by) {
        (Status::NoCoverage, _) => (Case::NotReached, None),
        (_, Some(_)) => (Case::Reached, Some(gap)),
        (_, None) => (Case::Unknown, Some(gap)),
    };
    Evidence {
        case,
        gap,
        tests: verdict.covered_by.clone().unwrap_or_default(),
        ..subject.from_syntax.clone()
    }
}

/// The evidence of a mutant that was recorded, and the test that shows it best.
fn recorded<'a>(
    subject: &Subject,
    recordings: &Recording,
    comparison: Option<&Comparison>,
    exposed: &HashMap<Identity, usize>,
    tests: &'a TestFiles,
) -> (Evidence, Option<TestLocation<'a>>) {
    let location_of = |call: &Call| tests.at(call.test.as_ref()?);
    let all = recordings.original.iter();
    let mut calls: Vec<_> = all
        .filter(|it| !recordings.is_reached || subject.runs_in(it))
        .collect();
    let mut evidence = Evidence {
        calls: calls.len(),
        ..subject.from_syntax.clone()
    };
    let paired = comparison.iter().flat_map(|it| &it.paired);
    let paired: Vec<_> = paired.filter(|it| subject.runs_in(it)).collect();
    let mismatches = comparison.iter().flat_map(|it| &it.mismatches);
    let witness = mismatches.min_by_key(|it| {
        let is_state = it.original.kind > Kind::Yielded;
        (
            (
                it.original.kind == Kind::Expression,
                !subject.runs_in(it.call),
                is_state,
            ),
            Reverse(exposed[&identity(it.call)]),
            difficulty(it.call),
        )
    });
    (evidence.case, evidence.gap) = match (&recordings.mutant, witness) {
        _ if !recordings.is_reached => (Case::NotReached, None),
        (Err(gap), _) => (Case::Reached, Some(*gap)),
        (_, Some(it)) if it.original.kind != Kind::Expression => (Case::DifferentResult, None),
        _ if paired.is_empty() => (Case::Reached, Some(Gap::NoCalls)),
        _ => (Case::SameResult, None),
    };
    if evidence.case == Case::SameResult {
        let is_incomplete = |text: &String| {
            ["…", VARIES, "<function"]
                .iter()
                .any(|it| text.contains(it))
        };
        evidence.partial = recordings.lacks_calls
            || paired.len() < calls.len()
            || (paired.iter()).any(|it| it.outcomes.values().any(is_incomplete));
    }
    if recordings.is_reached {
        let mut lines = HashSet::new();
        let locations = calls.iter().filter(|it| lines.insert(&it.test));
        let mut seen = HashSet::new();
        let names = locations.filter_map(|it| Some(location_of(it)?.name()));
        let names = names.filter(|it| seen.insert(it.clone()));
        evidence.tests = names.take(MAX_TESTS).collect();
    }
    calls.sort_by_key(|it| difficulty(it));
    if evidence.case != Case::DifferentResult {
        let mut seen = HashSet::new();
        // Calls that differ only past the cut would look like one, repeated.
        let shown = calls.iter().map(|it| observed(subject, it, ending(it)));
        let distinct =
            Vec::from_iter(shown.filter(|it| seen.insert((it.call.clone(), it.receiver.clone()))));
        // From the shortest on, in even steps, which shows more of the range than the first few.
        let step = (distinct.len() / (2 * MAX_INPUTS)).max(1);
        evidence.inputs = distinct
            .into_iter()
            .step_by(step)
            .take(MAX_INPUTS)
            .collect();
    }
    let witness = witness.filter(|_| recordings.is_reached);
    evidence.difference = witness.map(|it| difference(subject, it, location_of(it.call)));
    let mut best_first = witness.map(|it| it.call).into_iter().chain(calls);
    (evidence, best_first.find_map(location_of))
}

/// Lower for a call that is easier to repeat in a test.
fn difficulty(call: &Call) -> impl Ord + use<'_> {
    let receiver = call.receiver.as_deref().unwrap_or_default();
    let is_noisy = call.arguments.contains(VARIES) || receiver.contains(VARIES);
    let size = call.arguments.len() + receiver.len();
    (
        call.test.is_none(),
        is_noisy,
        size,
        &call.test,
        &call.arguments,
        receiver,
    )
}

fn observed(subject: &Subject, call: &Call, outcome: Effect) -> Observed {
    let name = subject.function.as_ref().map_or("", |it| &it.name);
    // What a constructor is called on has nothing in it yet.
    let is_blank =
        |it: &&String| it.starts_with(&format!("{name}(")) || **it == format!("<{name} …>");
    let receiver = call.receiver.as_ref().filter(|it| !is_blank(it));
    Observed {
        call: format!("{name}({})", window(&call.arguments, 0)),
        receiver: receiver.map(|it| window(it, 0)),
        outcome: Effect {
            value: window(&outcome.value, 0),
            ..outcome
        },
    }
}

fn difference(
    subject: &Subject,
    mismatch: &Mismatch,
    location: Option<TestLocation>,
) -> Difference {
    let Mismatch {
        call,
        original,
        mutant,
    } = mismatch;
    let [old, new] = [original, mutant].map(|it| masked(&it.value));
    let pairs = old.chars().zip(new.chars());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let around = |it: &Effect| Effect {
        kind: it.kind,
        value: window(&it.value, shared),
    };
    Difference {
        original: Observed {
            outcome: around(original),
            ..observed(subject, call, original.clone())
        },
        mutant_outcome: around(mutant),
        test: location.as_ref().map(TestLocation::name),
        assertion: location.and_then(|it| it.assertion()),
    }
}

/// The part of a recorded value that holds its character at `focus`. Secrets are masked only here,
/// after the comparison, as a mutant may change nothing else.
fn window(value: &str, focus: usize) -> String {
    let text = masked(value);
    let skipped = match focus < MAX_WIDTH * 3 / 4 {
        true => 0,
        false => focus - MAX_WIDTH / 3,
    };
    let mut rest = text.chars().skip(skipped);
    let mut kept = String::from(if skipped > 0 { "…" } else { "" });
    kept.extend(rest.by_ref().take(MAX_WIDTH));
    kept.extend(rest.next().map(|_| '…'));
    kept
}

/// A test that names a covering test, the function, its class or its file.
fn nearest<'a>(
    subject: &Subject,
    covering: &[String],
    tests: &'a TestFiles,
) -> Option<TestLocation<'a>> {
    let mutant = &subject.judged.mutant;
    let covering = Vec::from_iter(covering.iter().map(|it| TestId::new(it)));
    let covering = covering.iter().map(TestId::function);
    let stem = Path::new(&*mutant.file)
        .file_stem()
        .and_then(|it| it.to_str());
    let words = covering.chain(mutant.scope.rsplit(['.', ':'])).chain(stem);
    tests.nearest(
        subject.source.language.family.base().name,
        &Vec::from_iter(words),
    )
}
