//! `meson test`.

use super::{About, Output, Runner};
use crate::language::Runtime;
use crate::shell::file_name;

static ABOUT: About = About {
    output: Output {
        ended_program: r"^ *[0-9]+/[0-9]+ (.+?) +(FAIL|TIMEOUT|UNEXPECTEDPASS|ERROR) +[0-9.]+s",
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
}
