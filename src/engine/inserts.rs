//! What is put into a source on disk, so that any program that runs it tells what it reaches.

use crate::catalog::Mutant;
use crate::language::Edit;

/// The site that fires when a file loads. A file's sites are numbered from this one.
pub(super) const LOAD_SITE: usize = 0;
/// The site that fires when any of a file's code runs after it has loaded.
pub(super) const USE_SITE: usize = 1;
/// The number of the first site that stands for one place in the code.
pub(super) const FIRST_SITE: usize = 2;

/// One source to instrument.
pub(super) struct Subject<'a> {
    pub path: &'a str,
    pub source: &'a [u8],
    /// Each with the number that switches it on.
    pub mutants: &'a [(usize, &'a Mutant)],
    /// The name by which its code calls the probe. No other file has it.
    pub name: &'a str,
    pub wants_switches: bool,
}

pub(super) struct Inserts {
    /// Where the code that defines the probe's name goes.
    pub start: usize,
    /// Those at one offset are in the order of their text.
    pub edits: Vec<Edit>,
    /// For each of the subject's mutants, its place or why it has none.
    pub places: Vec<Result<Place, &'static str>>,
    /// How many sites the file has.
    pub sites: usize,
    /// Its code may remember something from one test to the next.
    pub keeps_state: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The site that fires before the mutant can have any effect.
    pub site: usize,
    pub has_switch: bool,
}
