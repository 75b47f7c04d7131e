//! Runs the examples that each operator carries.

use std::sync::Arc;

use bstr::ByteSlice;

use super::generate::ParsedFile;
use super::matcher::Matcher;
use super::operator::Operator;
use super::skipped::Skipped;
use super::{Source, filter};
use crate::error::Result;
use crate::language::Family;

/// A line for each way in which this operator is not as its examples say.
///
/// An example must hold in every dialect that parses it, and at least one must.
pub(crate) fn check(family: &'static Family, operator: &Arc<Operator>) -> Result<Vec<String>> {
    let matcher = |language| Matcher::new(language, std::slice::from_ref(operator), Vec::new());
    let matchers = family
        .languages()
        .map(matcher)
        .collect::<Result<Vec<_>>>()?;
    let mut faults = Vec::new();
    let (matching, all) = (
        operator.examples.values().filter(|it| !it.is_empty()),
        &operator.examples,
    );
    if !(1..all.len()).contains(&matching.count()) {
        faults.push("it needs an example that gives mutants and one that gives none".into());
    }
    for (code, expected) in all {
        let (mut expected, mut is_parsed) = (expected.clone(), false);
        expected.sort();
        for matcher in &matchers {
            let Some(given) = mutated(matcher, code)? else {
                continue;
            };
            is_parsed = true;
            if given != expected {
                let dialect = matcher.language.dialect;
                faults.push(format!(
                    "in {dialect}, {code:?} gives {given:?}, not {expected:?}"
                ));
            }
        }
        faults.extend((!is_parsed).then(|| format!("{code:?} does not parse")));
    }
    Ok(faults)
}

/// Each mutated form of some code, sorted, unless the code does not parse.
fn mutated(matcher: &Matcher, code: &str) -> Result<Option<Vec<String>>> {
    let (path, source) = (
        "example".into(),
        Source::new(matcher.language, code.into(), Arc::default()),
    );
    let mut file = ParsedFile::new(&path, &source, matcher)?;
    if !file.outline.syntax.errors.is_empty() {
        return Ok(None);
    }
    let mutants = file
        .generate(filter::enabled(&[])?, Skipped::default())?
        .mutants;
    let mut forms: Vec<String> = mutants
        .iter()
        .map(|it| it.apply(&source.bytes).to_str_lossy().into())
        .collect();
    forms.sort();
    Ok(Some(forms))
}
