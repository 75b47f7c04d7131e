//! Pairs the mutants of two reports whose IDs differ because their code was moved or renamed.
//!
//! Functions are paired first, by how many mutants of the same shape they have. A mutant's *shape* is
//! its operator and its text with every name blanked.

use std::collections::{BTreeMap, HashMap, HashSet};

use regex::{Captures, regex};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::{Judged, Report};
use crate::catalog::MutantId;

/// A clue that more functions than this have says nothing about any of them.
const MAX_SHARERS: usize = 64;
/// With no name in common, fewer mutants than this may be alike by chance.
const MIN_ANONYMOUS: usize = 3;
/// Longer functions are not aligned, which takes quadratic time.
const MAX_MUTANTS: usize = 5000;

/// The mutants of one function that the other report lacks.
struct Function<'a> {
    file: &'a str,
    scope: &'a str,
    /// The other report has this function too.
    has_stayed: bool,
    mutants: Vec<&'a Judged>,
    shapes: Vec<String>,
}

/// Each such mutant of `a`, with the one that it has become in `b`.
pub(super) fn between<'a>(a: &'a Report, b: &'a Report) -> Vec<(&'a Judged, &'a Judged)> {
    // A sample or a part lacks mutants for other reasons.
    let is_whole = |it: &Report| it.mutants().len() == it.catalog_size;
    let are_alike = a.extent == b.extent && a.extent != crate::catalog::Extent::Changed;
    if !(is_whole(a) && is_whole(b) && are_alike) {
        return Vec::new();
    }
    let (old, new) = (functions(a, b), functions(b, a));
    let mut by_clue = HashMap::<_, Vec<_>>::new();
    for (at, function) in old.iter().enumerate() {
        (function.clues().into_iter()).for_each(|it| by_clue.entry(it).or_default().push(at));
    }
    let mut candidates = Vec::new();
    for (to, function) in new.iter().enumerate() {
        let sharers = function.clues().into_iter().flat_map(|it| by_clue.get(&it));
        let sharers = sharers.filter(|it| it.len() <= MAX_SHARERS).flatten();
        for &from in HashSet::<_>::from_iter(sharers) {
            candidates.extend(old[from].likeness(function).map(|it| (it, from, to)));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
    let (mut left, mut taken, mut pairs) = (HashSet::new(), HashSet::new(), Vec::new());
    for (_, from, to) in candidates {
        if !left.contains(&from) && taken.insert(to) {
            left.insert(from);
            pairs.extend(old[from].aligned(&new[to]));
        }
    }
    pairs
}

fn functions<'a>(report: &'a Report, other: &Report) -> Vec<Function<'a>> {
    let others = other.mutants().iter().map(|it| &it.mutant);
    let ids = HashSet::<&MutantId>::from_iter(others.clone().map(|it| &it.id));
    let places = HashSet::<_>::from_iter(others.map(|it| (&*it.file, &*it.scope)));
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for judged in (report.mutants().iter()).filter(|it| !ids.contains(&it.mutant.id)) {
        let place = (&*judged.mutant.file, &*judged.mutant.scope);
        by_place.entry(place).or_default().push(judged);
    }
    let function = |((file, scope), mutants): ((&'a str, &'a str), Vec<&'a Judged>)| Function {
        file,
        scope,
        has_stayed: places.contains(&(file, scope)),
        shapes: mutants.iter().map(|it| shape(it)).collect(),
        mutants,
    };
    let all = by_place.into_iter().filter(|it| it.1.len() <= MAX_MUTANTS);
    all.map(function).collect()
}

fn shape(Judged { mutant, .. }: &Judged) -> String {
    let keywords = regex!(
        "^(and|or|not|is|in|if|else|return|raise|throw|break|continue|[Tt]rue|[Ff]alse|None|null)$"
    );
    let blank = |token: &Captures| match &token[0] {
        word if keywords.is_match(word) || word.starts_with(['"', '\'']) => word.to_owned(),
        space if space.trim().is_empty() => String::new(),
        _ => "_".into(),
    };
    let tokens = regex!(r#""[^"\n]*"|'[^'\n]*'|\b[\p{L}_]\w*|\s+"#);
    let [old, new] =
        [&mutant.original, &mutant.replacement].map(|it| tokens.replace_all(it, blank));
    format!("{}\n{old}\n{new}", mutant.operator)
}

impl<'a> Function<'a> {
    fn name(&self) -> &str {
        self.scope.rsplit(['.', ':']).next().unwrap_or_default()
    }

    /// What it may have in common with the function that it was.
    fn clues(&self) -> HashSet<String> {
        let whole = self.shapes.join("\n");
        let placed = [self.file, self.scope].map(|it| format!("{it}\n{whole}"));
        let names = [self.name().into(), format!("{}\n{}", self.file, self.scope)];
        let parts = self.shapes.iter().cloned();
        parts.chain(placed).chain(names).chain([whole]).collect()
    }

    fn aligned(&self, new: &Self) -> Vec<(&'a Judged, &'a Judged)> {
        let steps = capture_diff_slices(Algorithm::Myers, &self.shapes, &new.shapes);
        let equal = steps.iter().filter(|it| matches!(it, DiffOp::Equal { .. }));
        let pairs = equal.flat_map(|it| it.old_range().zip(it.new_range()));
        Vec::from_iter(pairs.map(|(from, to)| (self.mutants[from], new.mutants[to])))
    }

    /// Higher for a likelier pair. `None` if `new` is not what this function has become.
    fn likeness(&self, new: &Self) -> Option<f64> {
        let pairs = self.aligned(new);
        let share =
            |count: usize| 2.0 * count as f64 / (self.shapes.len() + new.shapes.len()) as f64;
        let is_unchanged = |(a, b): &&(&Judged, &Judged)| a.mutant.original == b.mutant.original;
        let unchanged = pairs.iter().filter(is_unchanged).count();
        let is_in_place = (self.file, self.scope) == (new.file, new.scope);
        let has_its_name = self.name() == new.name() && !self.scope.starts_with('<');
        let is_clear = pairs.len() >= MIN_ANONYMOUS && !(self.has_stayed && new.has_stayed);
        let ties = [is_in_place, has_its_name, self.file == new.file].map(f64::from);
        (share(pairs.len()) >= 0.6 && (is_in_place || has_its_name || is_clear))
            .then(|| share(pairs.len()) + share(unchanged) + ties.iter().sum::<f64>() / 4.0)
    }
}
