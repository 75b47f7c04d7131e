//! A run's notes and counts as MCP progress, which must rise with each message.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use tokio::sync::mpsc::UnboundedSender;

use crate::text::phrase::counted;
use crate::workspace::Observer;

const GAP: Duration = Duration::from_millis(200);

pub(super) struct Progress {
    /// `None` if the client wants none.
    token: Option<ProgressToken>,
    sink: UnboundedSender<ProgressNotificationParam>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    judged: usize,
    total: Option<usize>,
    /// The messages since `judged` rose, each of which adds a fraction.
    notes: u32,
    counted_at: Option<Instant>,
}

impl Progress {
    pub fn new(
        token: Option<ProgressToken>,
        sink: UnboundedSender<ProgressNotificationParam>,
    ) -> Self {
        let state = Mutex::default();
        Self { token, sink, state }
    }

    fn send(&self, state: &State, message: String) {
        let Some(token) = &self.token else { return };
        let done = state.judged as f64 + 1.0 - 1.0 / f64::from(state.notes + 1);
        let mut update = ProgressNotificationParam::new(token.clone(), done).with_message(message);
        update.total = state.total.map(|it| done.max(it as f64));
        // The call may be over.
        let _ = self.sink.send(update);
    }
}

impl Observer for Progress {
    fn note(&self, line: &str) {
        let mut state = self.state.lock().expect("no worker panicked");
        state.notes += 1;
        self.send(&state, line.into());
    }

    fn progress(&self, judged: usize, total: usize) {
        let mut state = self.state.lock().expect("no worker panicked");
        let is_due = judged == total || state.counted_at.is_none_or(|it| it.elapsed() >= GAP);
        if judged > state.judged && is_due {
            let (counted_at, notes) = (Some(Instant::now()), 0);
            *state = State {
                judged,
                total: Some(total),
                notes,
                counted_at,
            };
            self.send(&state, format!("{judged} of {}", counted(total, "mutant")));
        }
    }
}
