//! How a case is built, and which sanitizers that asks for.

use std::collections::BTreeSet;

use regex::{Captures, Regex, regex};
use serde::Deserialize;

use super::Case;

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "`std` and `flags` in {braces}"
)]
pub(in crate::grade) struct Compile {
    pub std: Option<String>,
    pub flags: Vec<String>,
    pub compiler: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::grade) enum Recipe<'a> {
    Compile(&'a Compile),
    Shell(&'a str),
    Nothing,
}

fn sanitize_flag() -> &'static Regex {
    regex!("-fsanitize=([a-z,-]+)")
}

impl Case {
    pub(in crate::grade) fn recipe(&self) -> Recipe<'_> {
        match (&self.compile, &self.build) {
            (Some(compile), _) => Recipe::Compile(compile),
            (_, Some(line)) => Recipe::Shell(line),
            _ => Recipe::Nothing,
        }
    }

    /// The sanitizers that `-fsanitize=` names, in the flags or in the build's line.
    pub(in crate::grade) fn sanitizers(&self) -> BTreeSet<&str> {
        let flags = self.compile.iter().flat_map(|it| &it.flags);
        let lists = flags
            .chain(&self.build)
            .flat_map(|it| sanitize_flag().captures_iter(it));
        let names = lists.flat_map(|it| it.extract::<1>().1[0].split(','));
        names.filter(|it| !it.is_empty()).collect()
    }

    pub(in crate::grade) fn drop_sanitizer(&mut self, name: &str) {
        let without = |found: &Captures| {
            let kept: Vec<_> = found[1].split(',').filter(|it| *it != name).collect();
            match kept[..] {
                [] => String::new(),
                _ => format!("-fsanitize={}", kept.join(",")),
            }
        };
        let flags = self.compile.iter_mut().flat_map(|it| &mut it.flags);
        for text in flags.chain(&mut self.build) {
            *text = sanitize_flag().replace_all(text, without).into_owned();
        }
    }
}
