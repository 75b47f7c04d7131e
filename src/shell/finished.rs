//! How a command ended.

use std::time::Duration;

/// Stands in an output where the middle of a flood was dropped.
const LEFT_OUT: &str = " bytes left out]";

/// A command that is over.
pub(crate) struct Finished {
    /// As a shell gives it: 128 plus the number for a signal. `None` if the time ran out.
    pub code: Option<i32>,
    /// Standard output and error together, with the middle of a flood left out.
    pub output: String,
    /// The same as the command wrote it, with its terminal escapes.
    pub raw: Vec<u8>,
    pub elapsed: Duration,
    /// Of all its processes together.
    pub processor_time: Duration,
}

impl Finished {
    pub fn passed(&self) -> bool {
        self.code == Some(0)
    }

    /// How it ended, in words.
    pub fn ending(&self) -> String {
        match self.code {
            Some(code) => format!("exit {code} after {:.1?}", self.elapsed),
            None => format!("stopped after {:.1?}", self.elapsed),
        }
    }

    /// Whether the middle of its output is missing.
    pub fn is_abridged(&self) -> bool {
        self.output.contains(LEFT_OUT)
    }
}
