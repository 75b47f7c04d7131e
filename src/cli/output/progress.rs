//! A run's progress on stderr: a bar on a terminal, and a line now and then elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::note;
use crate::workspace::Observer;

/// The time between plain lines starts at the first of these and doubles up to the second.
const LINE_GAPS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

pub struct Progress {
    /// The bar is hidden unless stderr is a terminal, but it estimates the time left either way.
    bar: ProgressBar,
    /// What is counted, in the plural.
    noun: &'static str,
    /// When the next plain line is due and the gap after it, once a mutant has been judged.
    next_line: Mutex<Option<(Instant, Duration)>>,
}

impl Progress {
    pub fn of(noun: &'static str) -> Self {
        let bar = if std::io::stderr().is_terminal() && !super::log::is_on() {
            ProgressBar::no_length()
        } else {
            ProgressBar::hidden()
        };
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, about {eta} left");
        Self {
            bar: bar
                .with_style(style.expect("the template is valid"))
                .with_message(noun),
            noun,
            next_line: Mutex::default(),
        }
    }
}

impl Observer for Progress {
    fn note(&self, line: &str) {
        if self.bar.length().is_some() {
            self.bar.suspend(|| note(line));
        } else {
            note(line);
        }
    }

    fn progress(&self, judged: usize, total: usize) {
        let mut next_line = self.next_line.lock().expect("no worker panicked");
        let now = Instant::now();
        let (due, gap) = *next_line.get_or_insert_with(|| {
            // The baseline's time says nothing about the pace.
            self.bar.reset_eta();
            (now + LINE_GAPS.0, LINE_GAPS.0)
        });
        self.bar.set_length(total as u64);
        self.bar.set_position(judged as u64);
        if self.bar.is_hidden() && now >= due && judged < total {
            let left = HumanDuration(self.bar.eta().max(Duration::from_secs(1)));
            let noun = self.noun;
            note(format_args!("{judged}/{total} {noun}, about {left} left"));
            let gap = (2 * gap).min(LINE_GAPS.1);
            *next_line = Some((now + gap, gap));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
