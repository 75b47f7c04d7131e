//! The mutators that other tools' comments name, as `grammars/mutators.toml` describes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::language;

/// What a mutant does, as far as that tells which mutator would make it.
#[derive(Clone, Copy)]
pub(in crate::catalog::generation) struct Change<'a> {
    pub operator: &'a str,
    /// The text of the rule's site.
    pub old: &'a [u8],
    /// The new token, where one is swapped.
    pub new: &'a str,
}

/// An operator, with any patterns for the old and the new text.
struct Kind(String, Vec<Regex>);

/// The mutants that one of another tool's names stands for.
pub(super) struct Mutator {
    pub name: String,
    kinds: Vec<Kind>,
}

impl Mutator {
    pub fn makes(&self, change: Change) -> bool {
        self.kinds.iter().any(|Kind(operator, patterns)| {
            let mut texts = patterns.iter().zip([change.old, change.new.as_bytes()]);
            operator == change.operator && texts.all(|(pattern, text)| pattern.is_match(text))
        })
    }
}

type Names = BTreeMap<String, Vec<String>>;

pub(super) static STRYKER: LazyLock<Vec<Mutator>> = LazyLock::new(|| load("stryker"));
pub(super) static MULL: LazyLock<Vec<Mutator>> = LazyLock::new(|| load("mull"));

fn load(tool: &str) -> Vec<Mutator> {
    let names = &language::data::<BTreeMap<String, Names>>("mutators.toml")[tool];
    let mutator = |name: &String| Mutator {
        name: name.clone(),
        kinds: kinds(name, names),
    };
    names.keys().map(mutator).collect()
}

fn kinds(item: &str, names: &Names) -> Vec<Kind> {
    if let Some(items) = names.get(item) {
        return items.iter().flat_map(|it| kinds(it, names)).collect();
    }
    let mut words = item.split(' ');
    let operator = words.next().unwrap_or_default().into();
    let compile = |(pattern, end)| {
        let mut builder = RegexBuilder::new(&format!("^(?:{pattern}){end}"));
        builder.unicode(false).build().expect("built in")
    };
    vec![Kind(operator, words.zip(["", "$"]).map(compile).collect())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_stands_for_operators_that_exist() {
        let sets = crate::catalog::sets::all();
        for Kind(operator, _) in STRYKER.iter().chain(&*MULL).flat_map(|it| &it.kinds) {
            assert!(
                sets.iter().any(|it| it.operators.contains(operator)),
                "{operator}"
            );
        }
    }
}
