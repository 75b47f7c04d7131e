//! A run's progress on stderr: a bar on a terminal, and a line now and then elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::note;
use crate::workspace::Observer;

/// The time between plain lines starts at the first of these and doubles up to the second.
const LINE_GAPS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

/// A run that has this much left says how to get a result in about [`FIRST_RESULT`].
const LONG_RUN: Duration = Duration::from_secs(120);
const FIRST_RESULT: Duration = Duration::from_secs(30);
/// A smaller sample says too little.
const MIN_SAMPLE: usize = 10;

pub struct Progress {
    /// The bar is hidden unless stderr is a terminal, but it estimates the time left either way.
    bar: ProgressBar,
    /// What is counted, in the plural.
    noun: &'static str,
    /// When the next plain line is due and the gap after it, once a mutant has been judged.
    next_line: Mutex<Option<(Instant, Duration)>>,
    /// It has yet to say how to get a result sooner, should the run be long.
    may_advise: AtomicBool,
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
            may_advise: AtomicBool::new(false),
        }
    }

    /// For a command that takes paths, `--sample` and `--since`.
    pub fn with_advice(mut self) -> Self {
        self.may_advise = AtomicBool::new(true);
        self
    }
}

/// What to say of a run that will take `left` over `mutants` more, if that is long.
fn advice(mutants: usize, left: Duration) -> Option<String> {
    let sample = (mutants as f64 * FIRST_RESULT.div_duration_f64(left)) as usize;
    let sample = sample.max(MIN_SAMPLE) / MIN_SAMPLE * MIN_SAMPLE;
    (left >= LONG_RUN && sample < mutants).then(|| {
        format!(
            "this will take about {}; for a first result sooner, add `--sample {sample}`, \
             `--since HEAD` or the path of one file",
            HumanDuration(left)
        )
    })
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
        if now >= due
            && let Some(advice) = advice(total - judged, self.bar.eta())
            && self.may_advise.swap(false, Ordering::Relaxed)
        {
            self.note(&advice);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_run_gets_advice_and_its_sample_fits_the_pace() {
        let minutes = |count: u64| Duration::from_secs(60 * count);
        assert_eq!(advice(5000, minutes(1)), None);
        assert_eq!(advice(5000, Duration::ZERO), None);
        assert_eq!(advice(4, minutes(10)), None);
        let said = advice(5000, minutes(10)).unwrap();
        assert!(
            said.contains("about 10 minutes") && said.contains("`--sample 250`"),
            "{said}"
        );
    }
}
