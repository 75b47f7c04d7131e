//! `meson test`.

mod commands;
mod listing;

use std::path::Path;

use super::build_setup::BuildChoice;
use super::{About, Detected, Output, Runner, TestProgram, autotools, make, on_path};
use crate::language::Runtime;
use crate::shell::file_name;
pub(super) use commands::commands;
pub(super) use listing::folder;

static ABOUT: About = About {
    output: Output {
        ended_program: r"^ *[0-9]+/[0-9]+ (.+?) +(FAIL|TIMEOUT|UNEXPECTEDPASS|ERROR) +[0-9.]+s",
        none_ran: r"^No (suitable )?tests defined\.$",
        some_ran: r"^Ok: +[1-9]",
        some_failed: r"^(Fail|Timeout|Unexpected Pass): +[1-9]",
        ..Output::NONE
    },
    ..About::new("meson", "Meson", Runtime::Native)
};

pub(super) struct Meson;

impl Runner for Meson {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn recognise(&self, words: &[String]) -> Option<usize> {
        let by_module = || super::python::arguments_of("meson", words);
        let verb = (file_name(&words[0]) == "meson")
            .then_some(1)
            .or_else(by_module)?;
        (words.get(verb)? == "test").then_some(verb + 1)
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        let has_other = || {
            autotools::commands(root)
                .or_else(|| make::detect(root))
                .is_some()
        };
        let can_test = || on_path("meson").is_some() && commands::has_tests(root);
        commands(root, &BuildChoice::OPEN).filter(|_| can_test() || !has_other())
    }

    fn listing_arguments(&self, words: &[String]) -> Option<String> {
        Some(listing::arguments(words))
    }

    fn listed_programs(
        &self,
        words: &[String],
        listing: &str,
        _home: &Path,
    ) -> Option<Vec<TestProgram>> {
        listing::programs(words, listing)
    }
}
