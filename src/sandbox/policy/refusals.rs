//! What confinement refused in one sandbox, and whether a mutant or the original tried it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::baseline::{BaselineAccess, RefusedWrite};
use super::contact::Contact;
use crate::secrets::masked;

/// These bound the memory that a test which tries everything can cost.
const MAX_PLACES: usize = 10_000;
const MAX_CONTACTS: usize = 100_000;

/// Records each refusal in one sandbox against the mutant that is being judged, or the original.
#[derive(Default)]
pub(crate) struct RefusalLog {
    pub(in crate::sandbox) baseline: BaselineAccess,
    /// Lists the process IDs of the running commands. It is unset where no call is watched.
    commands: OnceLock<Box<dyn Fn() -> Vec<i32> + Send + Sync>>,
    /// Writes are refused, and nothing tells of it.
    is_blind: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` between mutants.
    mutant: Option<MutantRefusals>,
    /// The commands that have outlived a mutant. A timer or a thread of that mutant may still run
    /// there, so what their processes do is not taken for the original's.
    tainted: Vec<i32>,
    /// What one of those was refused between mutants, which may yet fail a test of the next.
    late: Option<(i32, Contact)>,
}

/// The first things that were refused while one mutant was judged.
#[derive(Default)]
pub(crate) struct MutantRefusals {
    /// A write at a place where the original tries none.
    own: Option<RefusedWrite>,
    /// A write at a place where the original is refused too, and does without.
    shared: Option<RefusedWrite>,
    contact: Option<Contact>,
    is_watched: bool,
    is_blind: bool,
}

/// A refusal, in words for the user.
pub(crate) struct Refusal {
    /// The object of "confinement refused".
    pub what: String,
    /// The line of `mutgrade.toml` that allows it.
    pub setting: String,
}

impl MutantRefusals {
    /// Whether nothing was refused that the original is not refused too.
    pub fn is_empty(&self) -> bool {
        self.own.is_none() && !self.has_contact()
    }

    /// Whether something other than a write was refused.
    pub fn has_contact(&self) -> bool {
        self.contact.is_some()
    }

    /// Whether its calls were watched at all.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Whether it met a server or a process of another worker.
    pub fn is_crowded(&self) -> bool {
        matches!(self.contact, Some(Contact::Worker(_)))
    }

    /// The refusal to report. A write that the original is refused too, or that nothing could see,
    /// counts only if the tests' `output` tells of one.
    pub fn denial(self, output: &str) -> Option<Refusal> {
        let is_told = regex::regex!("EACCES|PermissionError|ermission denied").is_match(output);
        if self.is_blind && (is_told || regex::regex!("EPERM|not permitted").is_match(output)) {
            let (what, setting) = ("a write, it seems".into(), "allow_write".into());
            return Some(Refusal { what, setting });
        }
        if let Some(contact) = self.contact {
            let (what, setting) = (contact.describe(), contact.setting());
            return Some(Refusal { what, setting });
        }
        let refused = [self.own.or(self.shared.filter(|_| is_told))?];
        Some(Refusal {
            what: format!("a write to {}", RefusedWrite::paths(&refused)),
            setting: RefusedWrite::setting(&refused),
        })
    }
}

impl RefusalLog {
    pub(in crate::sandbox) fn new(baseline: BaselineAccess) -> Self {
        Self {
            baseline,
            ..Self::default()
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no worker panicked")
    }

    /// A back end that reports refusals calls this once, with a way to list the running commands.
    pub(in crate::sandbox) fn start_watching(
        &self,
        commands: impl Fn() -> Vec<i32> + Send + Sync + 'static,
    ) {
        self.commands.get_or_init(|| Box::new(commands));
    }

    /// A back end that refuses writes and cannot report them calls this.
    pub(in crate::sandbox) fn go_blind(&self) {
        self.is_blind.store(true, Ordering::Relaxed);
    }

    pub(in crate::sandbox) fn is_watched(&self) -> bool {
        self.commands.get().is_some()
    }

    pub(in crate::sandbox) fn is_on_mutant(&self) -> bool {
        self.state().mutant.is_some()
    }

    pub(in crate::sandbox) fn add(&self, write: RefusedWrite) {
        let path = || masked(&write.path.to_string_lossy());
        tracing::info!("confinement refused a write to {}", path());
        let known = &mut self.baseline.lock().refused;
        match &mut self.state().mutant {
            Some(mutant) if known.contains_key(&write.place) => {
                mutant.shared.get_or_insert(write);
            }
            Some(mutant) => drop(mutant.own.get_or_insert(write)),
            None if known.len() < MAX_PLACES => {
                known.entry(write.place.clone()).or_insert(write);
            }
            None => {}
        }
    }

    /// The original may make nearly any contact, and mutants may then make the same one.
    pub(super) fn admits(&self, contact: &Contact, command: impl FnOnce() -> Option<i32>) -> bool {
        let known = &mut self.baseline.lock().contacts;
        let state = &mut *self.state();
        if known.contains(contact) {
            return true;
        } else if let Some(mutant) = &mut state.mutant {
            mutant.contact.get_or_insert_with(|| contact.clone());
            return false;
        } else if let Contact::Worker(_) | Contact::Everyone = contact {
            return *contact != Contact::Everyone;
        } else if let Some(command) = command().filter(|it| state.tainted.contains(it)) {
            state.late = Some((command, contact.clone()));
            return false;
        } else if known.len() < MAX_CONTACTS {
            known.insert(contact.clone());
        }
        true
    }

    /// Does `work` on a mutant, and gives what was refused meanwhile.
    pub fn on_mutant<T>(&self, work: impl FnOnce() -> T) -> (T, MutantRefusals) {
        let commands = || self.commands.get().map_or_else(Vec::new, |list| list());
        let mut state = self.state();
        let late = state.late.take().filter(|it| commands().contains(&it.0));
        state.mutant = Some(MutantRefusals {
            contact: late.map(|it| it.1),
            is_watched: self.is_watched(),
            is_blind: self.is_blind.load(Ordering::Relaxed),
            ..MutantRefusals::default()
        });
        drop(state);
        let result = work();
        let mut state = self.state();
        state.tainted = commands();
        (result, state.mutant.take().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_no_refusal_is_reported_a_failure_that_tells_of_one_is_taken_for_it() {
        let refusals = RefusalLog::new(BaselineAccess::default());
        let is_denied = |output| refusals.on_mutant(|| ()).1.denial(output).is_some();
        assert!(!is_denied("OSError: Operation not permitted"));
        refusals.go_blind();
        assert!(is_denied("OSError: Operation not permitted"));
        assert!(!is_denied("AssertionError: 1 != 2"));
    }

    #[test]
    fn not_even_the_original_may_signal_every_process() {
        let refusals = RefusalLog::new(BaselineAccess::default());
        let admits = || refusals.admits(&Contact::Everyone, || None);
        assert!(!admits());
        let (is_admitted, denied) = refusals.on_mutant(admits);
        assert!(!is_admitted && denied.has_contact());
    }
}
