//! CTest's rules for whether a test program has passed.

use std::time::Duration;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::shell::Finished;

/// How a program's outcome is told. By default it is by its exit code.
#[derive(Clone, Default)]
pub(crate) struct PassRule {
    /// One of these must be in the output, and then the exit code does not count.
    pub(super) required: Vec<Regex>,
    pub(super) forbidden: Vec<Regex>,
    pub(super) skipping: Vec<Regex>,
    pub(super) skipping_code: Option<i64>,
    pub(super) timeout: Option<Duration>,
}

impl PassRule {
    /// The rule of a runner that goes by the exit code, and takes one code for a skip.
    pub(in crate::runner) fn by_code(skipping_code: i64, timeout: Option<Duration>) -> Self {
        Self {
            skipping_code: Some(skipping_code),
            timeout,
            ..Self::default()
        }
    }

    /// `None` where only CTest itself can say.
    pub fn passes(&self, run: &Finished) -> Option<bool> {
        let code = run.code?;
        let reads_output = !(self.is_by_exit_code() && self.skipping.is_empty());
        // CTest takes some of its own tags out of the output, and which depends on its version.
        let is_unknown = run.is_abridged() || run.raw.contains_str("<CTest");
        let is_late = self.timeout.is_some_and(|it| run.elapsed > it);
        if is_late || reads_output && is_unknown {
            return None;
        }
        let output = match reads_output {
            true => as_read(&run.raw),
            false => Default::default(),
        };
        let shows = |patterns: &[Regex]| patterns.iter().any(|it| it.is_match(&output));
        // A signal fails the test whatever it printed, and looks like such an exit code.
        let unless_signalled = (code <= 128).then_some(true);
        if self.skips(run) {
            unless_signalled
        } else if shows(&self.forbidden) {
            Some(false)
        } else if self.required.is_empty() {
            Some(code == 0)
        } else if !shows(&self.required) {
            Some(false)
        } else {
            unless_signalled
        }
    }

    /// Whether CTest reports the run as skipped, which fails nothing.
    pub fn skips(&self, run: &Finished) -> bool {
        let is_told = |code| self.skipping_code == Some(i64::from(code));
        let mut patterns = self.skipping.iter();
        run.code.is_some_and(is_told) || patterns.any(|it| it.is_match(&as_read(&run.raw)))
    }

    pub fn may_skip(&self) -> bool {
        self.skipping_code.is_some() || !self.skipping.is_empty()
    }

    /// Whether a run of part of the program can be judged by it too.
    pub fn is_by_exit_code(&self) -> bool {
        self.required.is_empty() && self.forbidden.is_empty()
    }
}

/// Output as CTest holds it. A zero byte ends a line too, a finished line loses its carriage
/// returns, and an unfinished one is ended.
fn as_read(raw: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(raw.len() + 1);
    for line in raw.split_inclusive(|it| matches!(it, b'\n' | 0)) {
        output.extend(match line {
            [text @ .., b'\n' | 0] => text.trim_end_with(|it| it == '\r'),
            _ => line,
        });
        output.push(b'\n');
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_as_in_ctest() {
        assert_eq!(
            as_read(b"a\r\r\nb\0\x1b[1mc\rd\r").as_bstr(),
            "a\nb\n\x1b[1mc\rd\r\n"
        );
        assert_eq!(as_read(b"").as_bstr(), "");
    }
}
