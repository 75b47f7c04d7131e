//! Which test to try first, learned from the kills so far.

use std::collections::HashMap;
use std::sync::Arc;

use crate::catalog::Mutant;

/// What a test costs beside its own time, in milliseconds.
const OVERHEAD_MS: f64 = 1.0;

/// How often each test has killed, at each place.
#[derive(Default)]
pub(in crate::engine) struct Killers(HashMap<Place, HashMap<usize, u32>>);

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Line(Arc<str>, usize),
    Scope(Arc<str>, Arc<str>),
    File(Arc<str>),
}

impl Killers {
    pub fn record(&mut self, mutant: &Mutant, test: usize) {
        for (place, _) in neighbourhood(mutant).into_iter().take(3) {
            *self.0.entry(place).or_default().entry(test).or_default() += 1;
        }
    }

    /// `reaching`, by the chance of a kill for each millisecond spent.
    ///
    /// `prior` gives a test's chance before any kill, which is well below 1, and its milliseconds.
    pub fn order(
        &self,
        mutant: &Mutant,
        reaching: &[usize],
        prior: impl Fn(usize) -> (f64, f64),
    ) -> Vec<usize> {
        let near = neighbourhood(mutant).into_iter();
        let near: Vec<_> = near
            .filter_map(|(place, weight)| Some((self.0.get(&place)?, weight)))
            .collect();
        let promise = |test: usize| {
            let kills = near
                .iter()
                .filter_map(|(kills, weight)| Some(f64::from(*kills.get(&test)?).sqrt() * weight));
            let (chance, ms) = prior(test);
            (kills.sum::<f64>() + chance) / (ms + OVERHEAD_MS)
        };
        let mut ranked: Vec<_> = reaching.iter().map(|&test| (promise(test), test)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, test)| test).collect()
    }
}

/// The mutant's own three places and then the lines above it, with how much a kill there tells.
fn neighbourhood(mutant: &Mutant) -> [(Place, f64); 5] {
    let file = || mutant.file.clone();
    let line = |above: usize| Place::Line(file(), mutant.line.saturating_sub(above));
    [
        (line(0), 100.0),
        (Place::Scope(file(), mutant.scope.clone()), 4.0),
        (Place::File(file()), 0.01),
        (line(1), 10.0),
        (line(2), 3.0),
    ]
}
