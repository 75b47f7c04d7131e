//! The words that the test frameworks of a language use, from `grammars/<language>/tests.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::assertion::Matcher;
use crate::language::{self, Family};

pub(super) type Words = BTreeSet<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Conventions {
    /// The functions that declare a test, and those that declare a group of tests.
    pub(super) tests: Words,
    pub(super) groups: Words,
    /// The methods that declare a test for each row of a table, and fill the row into its title.
    pub(super) tables: Words,
    /// The macros that declare a test, each with the name that the test gets. There `$1` is the
    /// first argument as written, `#1` is the string in it, and `*` is known only at run time.
    pub(super) macros: BTreeMap<String, String>,
    /// What the name of such a macro may start with.
    pub(super) macro_prefixes: Words,
    /// The methods, options or tags that give a test each mark.
    pub(super) skip: Words,
    pub(super) only: Words,
    pub(super) expected_failure: Words,
    /// What a report puts between the name of a test and that of a part of it.
    pub(super) subtest_separator: String,
    /// The functions that assert, though nothing like `assert.` or `expect` stands before them.
    pub(super) bare_assertions: Words,
    /// Other methods of a test's context `t` that assert. Their operands are not read.
    pub(super) context_assertions: Words,
    /// The names that each kind of assertion goes by.
    matchers: BTreeMap<Matcher, Words>,
    pub loading: Loading,
}

/// What the frameworks' own code does as a file of tests is imported.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Loading {
    /// How the decorators and calls start that only mark a test or a fixture.
    pub decorators: Words,
    /// The classes that run no code when another inherits from them.
    pub bases: Words,
    /// What the runner has imported before any test, so that importing it again does nothing.
    pub imports: Words,
    /// How the names start that a runner looks up and uses by itself.
    pub hooks: Words,
}

impl Conventions {
    pub fn of(family: &'static Family) -> &'static Self {
        static ALL: LazyLock<BTreeMap<&str, Conventions>> = LazyLock::new(|| {
            let load = |it: &Family| (it.name, language::data(&format!("{}/tests.toml", it.name)));
            let bases = language::families().iter().map(Family::base);
            bases.map(load).collect()
        });
        &ALL[family.base().name]
    }

    pub(super) fn matcher(&self, name: &str) -> Option<Matcher> {
        Some(*self.matchers.iter().find(|it| it.1.contains(name))?.0)
    }
}
