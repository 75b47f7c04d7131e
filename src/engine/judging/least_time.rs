//! The time that no engine could go below, which `-v` shows and the benchmarks compare with.

use std::sync::Mutex;
use std::time::Duration;

/// The usual time of one killing test for each detected mutant, and of the reaching tests for each
/// survivor. It is logged when the engine ends.
#[derive(Default)]
pub(in crate::engine) struct LeastTime(Mutex<Duration>);

impl LeastTime {
    /// `reaching` gives the time of each test that reaches the mutant. If it was detected by no one
    /// test, the quickest stands for its `killer`.
    pub fn add(
        &self,
        is_detected: bool,
        killer: Option<Duration>,
        reaching: impl Iterator<Item = Duration>,
    ) {
        if !tracing::enabled!(tracing::Level::INFO) {
            return;
        }
        *self.0.lock().expect("no worker panicked") += match is_detected {
            true => killer.or_else(|| reaching.min()).unwrap_or_default(),
            false => reaching.sum(),
        };
    }
}

impl Drop for LeastTime {
    fn drop(&mut self) {
        if let Ok(time) = self.0.get_mut() {
            let seconds = time.as_secs_f64();
            tracing::info!("the deciding tests alone take {seconds:.2}s");
        }
    }
}
