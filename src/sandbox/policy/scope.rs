//! Which calls are watched, and how watching can fail one.
//!
//! Until mutgrade has received a call, a signal whose handler lacks `SA_RESTART` fails it with
//! `EINTR`, even a call that never fails so when it is not watched. Nothing can close that gap.

/// The calls that are watched. Each scope includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WatchScope {
    Writes,
    /// What reaches a server, a process or the machine.
    Peers,
    /// Changes to a file's mode, owner, times and attributes.
    Metadata,
    /// Each file that is opened.
    Reads,
    /// Each program that is started.
    Programs,
}

impl WatchScope {
    /// The next smaller scope for mutants, and what they may then do in words for the user.
    pub fn narrowed(self) -> Option<(Self, &'static str)> {
        match self {
            Self::Writes => None,
            Self::Peers => Some((Self::Writes, "reach any server and signal any process too")),
            Self::Metadata | Self::Reads | Self::Programs => {
                Some((Self::Peers, "change the mode, owner and times of any file"))
            }
        }
    }
}

/// Whether `output` tells of a call that failed with `EINTR`.
pub(crate) fn tells_of_eintr(output: &str) -> bool {
    output.lines().any(|line| {
        let has = |words: &[&str]| words.iter().any(|it| line.contains(it));
        // A traceback may quote code that only handles the error.
        has(&["nterrupted system call"])
            || has(&["InterruptedError", "EINTR"]) && !has(&["except ", "if ", "while "])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_handles_eintr_is_no_sign_of_it() {
        assert!(tells_of_eintr("chmod: a: Interrupted system call"));
        assert!(tells_of_eintr("FAILED a.py::test - InterruptedError"));
        assert!(tells_of_eintr("  code: 'EINTR'"));
        assert!(!tells_of_eintr("except InterruptedError:\nif n == EINTR:"));
    }
}
