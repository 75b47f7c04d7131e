//! What a run confirmed of its own missed verdicts.

use std::fmt::{self, Display};

use crate::text::phrase::counted;

/// It depends on the machine's speed, so it is printed and never stored.
#[derive(Clone, Debug)]
pub(crate) struct Confirmation {
    /// The missed verdicts of this run that first rested on a shortcut.
    pub missed: usize,
    /// Those of them that were then put on disk, under the user's own commands.
    pub confirmed: usize,
    pub runs: usize,
    /// The missed verdicts that the disk contradicted. The report has the disk's.
    pub corrected: usize,
}

impl Display for Confirmation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (confirmed, missed) = (self.confirmed, counted(self.missed, "missed verdict"));
        write!(out, "confirmed on disk: {confirmed} of {missed}")?;
        match self.runs {
            0 => write!(out, ", as the tests take over a tenth of this run's time")?,
            runs => write!(out, ", in {} of the tests", counted(runs, "run"))?,
        }
        match self.corrected {
            0 => Ok(()),
            count => write!(out, "; {count} corrected"),
        }
    }
}
