//! Which environment variables count: all but those that name one shell, job or login.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use serde::Deserialize;

use super::{ENVIRONMENT, Parts, RunInputs, portable};
use crate::cache::digest::digest;

pub(super) type Variables = BTreeMap<String, OsString>;

#[derive(Deserialize)]
struct Lists {
    unseen: Vec<String>,
    volatile: Vec<String>,
    always: Vec<String>,
}

static LISTS: LazyLock<Lists> =
    LazyLock::new(|| toml::from_str(include_str!("variables.toml")).expect("built in"));

fn globs(names: &[String]) -> GlobSet {
    // The user's were checked when mutgrade.toml was read.
    GlobSet::new(names.iter().flat_map(|it| Glob::new(it))).unwrap_or_default()
}

/// Whether its value differs in each shell or job.
pub(super) fn is_volatile(name: &str) -> bool {
    static VOLATILE: LazyLock<GlobSet> = LazyLock::new(|| globs(&LISTS.volatile));
    VOLATILE.is_match(name) && !LISTS.always.iter().any(|it| it == name)
}

/// The variables that count, with their values. `named` are those that the project's code names.
pub(super) fn counted(given: RunInputs, named: &BTreeSet<String>) -> Variables {
    let unseen = globs(&LISTS.unseen);
    let ignored = globs(&given.config.cache_ignore_env);
    let counted = |(name, value): (OsString, OsString)| {
        let name = name.to_string_lossy().into_owned();
        if unseen.is_match(&name) || ignored.is_match(&name) {
            None
        } else if !is_volatile(&name) || named.contains(&name) {
            Some((name, value))
        } else {
            // A test may be skipped for want of a token, but cannot care which one it is.
            name.ends_with("_TOKEN").then(|| (name, OsString::new()))
        }
    };
    std::env::vars_os().filter_map(counted).collect()
}

/// One digest of them all, and of each a single byte: enough to name it, and too little to guess
/// a secret from.
pub(super) fn parts(given: RunInputs, variables: &Variables) -> Parts {
    let (mut parts, mut all) = (Parts::new(), Vec::new());
    for (name, value) in variables {
        let value = portable(given.root, value.as_encoded_bytes());
        let own = digest([name.as_bytes(), &value]);
        parts.insert(format!("the variable {name}"), own[..2].to_owned());
        all.push(own);
    }
    parts.insert(ENVIRONMENT.into(), digest(all));
    parts
}
