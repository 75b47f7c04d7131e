//! What only confinement refused, and whether a mutant or the original tried it.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use rustix::fs::{Access, access};

use super::action::Write;
use super::caller::unfollowed;
use super::calls::Kind;
use super::contact::Contact;
use super::guard::Made;
use super::processes::{Keepers, keeper_of};

/// As many places as anyone would look at. It bounds what a test that tries everything can cost.
const MAX_PLACES: usize = 10_000;
const MAX_CONTACTS: usize = 100_000;

/// A write that the user could have made.
#[derive(Clone)]
pub(crate) struct Refused {
    pub path: PathBuf,
    /// The file or folder that `allow_write` would have to list.
    pub place: PathBuf,
}

impl Refused {
    /// Where a write would really go. `None` if it leads nowhere.
    pub(super) fn target(write: &Write) -> Option<Self> {
        let Write { path, kind } = write;
        let changed =
            matches!(kind, Kind::Change | Kind::ChangeOrCreate).then(|| path.canonicalize());
        let (path, place) = match (changed, kind) {
            (Some(Ok(file)), _) => (file.clone(), file),
            (_, Kind::Change) => return None,
            _ => {
                // Through a link that leads nowhere, `open` creates the target.
                let target = path
                    .read_link()
                    .ok()
                    .filter(|_| *kind == Kind::ChangeOrCreate);
                let path = path
                    .parent()?
                    .join(target.unwrap_or(path.file_name()?.into()));
                let path = unfollowed(&path)?;
                let folder = path.parent()?.to_owned();
                (path, folder)
            }
        };
        Some(Self { path, place })
    }

    /// Whether a write of this kind would be made, if nothing confined it.
    pub(super) fn would_succeed(&self, kind: Kind) -> bool {
        let is_possible = match kind {
            Kind::Create => self.path.symlink_metadata().is_err(),
            Kind::Take => self.path.symlink_metadata().is_ok(),
            Kind::Change | Kind::ChangeOrCreate | Kind::Put => true,
        };
        is_possible && access(&self.place, Access::WRITE_OK).is_ok()
    }

    /// The line of `mutgrade.toml` that allows these.
    pub fn setting(all: &[Self]) -> String {
        let places = all.iter().map(|it| it.place.to_string_lossy().into_owned());
        format!(
            "allow_write = {}",
            toml::Value::from(Vec::from_iter(places))
        )
    }

    /// Their paths, with commas between.
    pub fn paths(all: &[Self]) -> String {
        Vec::from_iter(all.iter().map(|it| it.path.to_string_lossy())).join(", ")
    }
}

/// What happens with nothing mutated, in any sandbox of a run.
#[derive(Clone, Default)]
pub(crate) struct Usual {
    /// The first write that was refused at each place.
    refused: Arc<Mutex<BTreeMap<PathBuf, Refused>>>,
    contacts: Arc<Mutex<HashSet<Contact>>>,
    made: Arc<Mutex<Made>>,
}

impl Usual {
    /// Whether nothing outside the sandboxes has been made or touched.
    pub fn is_empty(&self) -> bool {
        self.contacts.lock().expect("no worker panicked").is_empty()
            && self.made.lock().expect("no worker panicked").is_empty()
    }

    /// The first few refused writes, in order of place.
    pub fn some(&self) -> Vec<Refused> {
        let places = self.refused.lock().expect("no worker panicked");
        places.values().take(5).cloned().collect()
    }
}

/// What is refused in one sandbox.
pub(crate) struct Refusals {
    usual: Usual,
    /// Unset where no call is seen.
    pub(super) keepers: OnceLock<Keepers>,
    blame: Mutex<Blame>,
}

#[derive(Default)]
struct Blame {
    /// `None` between mutants.
    mutant: Option<Denied>,
    /// The keepers that have outlived a mutant. A timer or a thread of that mutant may still run
    /// there, so what their processes do is not taken for the original's.
    used: Vec<i32>,
    /// What one of those was refused between mutants, which may yet fail a test of the next.
    late: Option<(i32, Contact)>,
}

/// The first things that were refused while one mutant was judged.
#[derive(Default)]
pub(crate) struct Denied {
    /// A write at a place where the original tries none.
    own: Option<Refused>,
    /// A write at a place where the original is refused too, and does without.
    shared: Option<Refused>,
    contact: Option<Contact>,
    is_watched: bool,
}

/// A refusal, in words for the user.
pub(crate) struct Denial {
    /// The object of "confinement refused".
    pub what: String,
    /// The line of `mutgrade.toml` that allows it.
    pub setting: String,
}

impl Denied {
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

    /// The refusal to tell of. One that the original meets too counts only `with_shared`.
    pub fn denial(self, with_shared: bool) -> Option<Denial> {
        if let Some(contact) = self.contact {
            let (what, setting) = (contact.in_words(), contact.setting());
            return Some(Denial { what, setting });
        }
        let refused = [self.own.or(self.shared.filter(|_| with_shared))?];
        Some(Denial {
            what: format!("a write to {}", Refused::paths(&refused)),
            setting: Refused::setting(&refused),
        })
    }
}

impl Refusals {
    pub(in crate::sandbox) fn new(usual: Usual) -> Self {
        Self {
            usual,
            keepers: OnceLock::new(),
            blame: Mutex::default(),
        }
    }

    fn blame(&self) -> MutexGuard<'_, Blame> {
        self.blame.lock().expect("no worker panicked")
    }

    pub(super) fn made(&self) -> Arc<Mutex<Made>> {
        Arc::clone(&self.usual.made)
    }

    pub(super) fn is_on_mutant(&self) -> bool {
        self.blame().mutant.is_some()
    }

    pub(super) fn add(&self, refused: Refused) {
        let mut usual = self.usual.refused.lock().expect("no worker panicked");
        match &mut self.blame().mutant {
            Some(denied) if usual.contains_key(&refused.place) => {
                denied.shared.get_or_insert(refused);
            }
            Some(denied) => drop(denied.own.get_or_insert(refused)),
            None if usual.len() < MAX_PLACES => {
                usual.entry(refused.place.clone()).or_insert(refused);
            }
            None => {}
        }
    }

    /// Whether the thread `caller` may make this contact. The original may, and mutants after it.
    pub(super) fn admits(&self, contact: &Contact, caller: i32) -> bool {
        let mut usual = self.usual.contacts.lock().expect("no worker panicked");
        let blame = &mut *self.blame();
        if usual.contains(contact) {
            return true;
        } else if let Some(denied) = &mut blame.mutant {
            denied.contact.get_or_insert_with(|| contact.clone());
            return false;
        } else if let Contact::Worker(_) | Contact::Everyone = contact {
            return *contact != Contact::Everyone;
        } else if let Some(keeper) = keeper_of(caller).filter(|it| blame.used.contains(it)) {
            blame.late = Some((keeper, contact.clone()));
            return false;
        } else if usual.len() < MAX_CONTACTS {
            usual.insert(contact.clone());
        }
        true
    }

    /// Does `work` on a mutant, and gives what was refused meanwhile.
    pub fn on_mutant<T>(&self, work: impl FnOnce() -> T) -> (T, Denied) {
        let keepers = || self.keepers.get().map_or_else(Vec::new, |it| it.all());
        let mut blame = self.blame();
        let late = blame.late.take().filter(|it| keepers().contains(&it.0));
        blame.mutant = Some(Denied {
            contact: late.map(|it| it.1),
            is_watched: self.keepers.get().is_some(),
            ..Denied::default()
        });
        drop(blame);
        let outcome = work();
        let mut blame = self.blame();
        blame.used = keepers();
        (outcome, blame.mutant.take().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn not_even_the_original_may_signal_every_process() {
        let refusals = Refusals::new(Usual::default());
        let admits = || refusals.admits(&Contact::Everyone, 0);
        assert!(!admits());
        let (is_admitted, denied) = refusals.on_mutant(admits);
        assert!(!is_admitted && denied.has_contact());
    }
}
