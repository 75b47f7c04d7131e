//! Compares the calls of a function on the original with those on a mutant.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::log::Call;
use super::noise::{VARIES, differ, stable, varying};
use crate::report::evidence::{Effect, Kind};

/// A call of the original, and the first way in which it went otherwise on the mutant.
pub(super) struct Mismatch<'a> {
    pub call: &'a Call,
    pub original: Effect,
    pub mutant: Effect,
}

/// The result of comparing a mutant's calls with the original's.
pub(super) struct Comparison<'a> {
    pub mismatches: Vec<Mismatch<'a>>,
    /// The original's calls that have a counterpart.
    pub paired: Vec<&'a Call>,
}

fn input(call: &Call) -> (Option<&str>, Option<&str>, &str) {
    let (test, receiver) = (call.test.as_deref(), call.receiver.as_deref());
    (test, receiver, &call.arguments)
}

/// Pairs calls from one line of a test: first by equal input, then in order where `may_pair`.
fn pair<'a, 'b>(
    ones: &'a [Call],
    others: &'b [Call],
    may_pair: impl Fn(&Call, &Call) -> bool,
) -> Vec<(&'a Call, &'b Call)> {
    let mut by_input: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (index, call) in others.iter().enumerate() {
        by_input.entry(input(call)).or_default().push_back(index);
    }
    let exact = |call| by_input.get_mut(&input(call))?.pop_front();
    let exact: Vec<_> = ones.iter().map(exact).collect();
    let taken: HashSet<_> = exact.iter().flatten().collect();
    let mut left: HashMap<_, VecDeque<usize>> = HashMap::new();
    for index in (0..others.len()).filter(|it| !taken.contains(it)) {
        left.entry(&others[index].test)
            .or_default()
            .push_back(index);
    }
    let pairs = ones.iter().zip(&exact).filter_map(|(one, exact)| {
        let index = exact.or_else(|| left.get_mut(&one.test)?.pop_front())?;
        may_pair(one, &others[index]).then(|| (one, &others[index]))
    });
    pairs.collect()
}

/// The calls that two runs of the same code share, with what varies between them masked.
pub(super) fn stable_calls(first: &[Call], second: &[Call]) -> Vec<Call> {
    let merge = |(a, b): (&Call, &Call)| {
        let ends_alike = [Kind::Returned, Kind::Raised]
            .iter()
            .all(|it| a.outcomes.contains_key(it) == b.outcomes.contains_key(it));
        let both = |kind: &Kind| Some((*kind, stable(outcome(a, *kind)?, outcome(b, *kind)?)));
        let kinds = a.outcomes.keys().chain(b.outcomes.keys());
        let probes = a.probes.keys().filter(|it| b.probes.contains_key(it));
        let values = |&id: &usize| {
            let [first, second] = [a, b].map(|it| it.probes[&id].join(", "));
            (id, vec![stable(&first, &second)])
        };
        ends_alike.then(|| Call {
            receiver: (a.receiver.as_ref().zip(b.receiver.as_ref())).map(|(a, b)| stable(a, b)),
            arguments: stable(&a.arguments, &b.arguments),
            probes: probes.map(values).collect(),
            outcomes: kinds.filter_map(both).collect(),
            ..a.clone()
        })
    };
    let pairs = pair(first, second, |_, _| true).into_iter();
    pairs.filter_map(merge).collect()
}

fn outcome(call: &Call, kind: Kind) -> Option<&str> {
    let stated = call.outcomes.get(&kind).map(String::as_str);
    match kind {
        Kind::Receiver => stated.or(call.receiver.as_deref()),
        Kind::Arguments => stated.or(Some(&call.arguments)),
        Kind::Yielded => stated.or(Some("")),
        _ => stated,
    }
}

/// How the call ended or, for a generator, what it gave.
pub(super) fn ending(call: &Call) -> Effect {
    let kinds = [Kind::Raised, Kind::Yielded, Kind::Returned].into_iter();
    let mut stated = kinds.filter_map(|kind| Some((kind, call.outcomes.get(&kind)?.clone())));
    let (kind, value) = stated.next().unwrap_or((Kind::Yielded, String::new()));
    Effect { kind, value }
}

/// `probe` is the changed expression. With `any_input`, the mutant changes the arguments
/// themselves.
pub(super) fn compare<'a>(
    originals: &'a [Call],
    mutants: &[Call],
    probe: Option<usize>,
    any_input: bool,
) -> Comparison<'a> {
    let is_alike = |a: &Call, b: &Call| {
        let receivers = a.receiver.as_ref().zip(b.receiver.as_ref());
        (any_input || !differ(&a.arguments, &b.arguments, &|_| false))
            && receivers.is_none_or(|(a, b)| !differ(a, b, &|_| false))
    };
    let pairs = pair(originals, mutants, is_alike);
    let noisy_words = noisy_words(originals.iter().chain(mutants));
    let mismatch = |&(call, other): &(&'a Call, &Call)| {
        let of_kind = |kind: Kind| {
            let values = |it: &Call| Some(it.probes.get(&probe?)?.join(", "));
            let [original, mutant] = [call, other].map(|it| match kind {
                Kind::Expression => values(it),
                _ => outcome(it, kind).map(str::to_owned),
            });
            let is_noisy = |at: usize| noisy_words.get(&kind).is_some_and(|it| it.contains(&at));
            let (original, mutant) = (original?, mutant?);
            differ(&original, &mutant, &is_noisy)
                .then(|| [original, mutant].map(|value| Effect { kind, value }))
        };
        let raises = |it: &Call| it.outcomes.contains_key(&Kind::Raised);
        let endings = (raises(call) != raises(other)).then(|| [ending(call), ending(other)]);
        let kinds = [Kind::Raised, Kind::Returned, Kind::Yielded, Kind::Receiver];
        let mut kinds = (kinds.into_iter())
            .chain((!any_input).then_some(Kind::Arguments))
            .chain([Kind::Expression]);
        let [original, mutant] = endings.or_else(|| kinds.find_map(of_kind))?;
        Some(Mismatch {
            call,
            original,
            mutant,
        })
    };
    Comparison {
        mismatches: pairs.iter().filter_map(mismatch).collect(),
        paired: pairs.iter().map(|it| it.0).collect(),
    }
}

/// The words that vary in any call with a stable input. In another call they may agree by chance,
/// as a duration in milliseconds does.
fn noisy_words<'a>(calls: impl Iterator<Item = &'a Call>) -> BTreeMap<Kind, HashSet<usize>> {
    let mut found: BTreeMap<_, HashSet<_>> = BTreeMap::new();
    for call in calls.filter(|it| !it.arguments.contains(VARIES)) {
        for (kind, text) in &call.outcomes {
            found.entry(*kind).or_default().extend(varying(text));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(results: &[(&str, &str)]) -> Vec<Call> {
        let call = |&(arguments, result): &(&str, &str)| Call {
            arguments: arguments.into(),
            outcomes: [(Kind::Returned, result.into())].into(),
            ..Call::default()
        };
        results.iter().map(call).collect()
    }

    #[test]
    fn calls_pair_by_input_whatever_their_order() {
        let original = calls(&[("1", "a"), ("2", "b"), ("3", "c")]);
        let mutant = calls(&[("9", "z"), ("2", "x"), ("1", "a")]);
        let comparison = compare(&original, &mutant, None, false);
        let [only] = &comparison.mismatches[..] else {
            panic!("one call differs")
        };
        assert_eq!((&*only.call.arguments, &*only.mutant.value), ("2", "x"));
        assert_eq!(comparison.paired.len(), 2);
    }

    #[test]
    fn a_word_that_varies_in_one_call_is_trusted_in_none() {
        let first = calls(&[("1", "{ ms: 0 }"), ("2", "{ ms: 0 }")]);
        let second = calls(&[("1", "{ ms: 1 }"), ("2", "{ ms: 0 }")]);
        let mutant = calls(&[("1", "{ ms: 1 }"), ("2", "{ ms: 1 }")]);
        let original = stable_calls(&first, &second);
        assert!(
            compare(&original, &mutant, None, false)
                .mismatches
                .is_empty()
        );
        assert_eq!(compare(&first, &mutant, None, false).mismatches.len(), 2);
    }
}
