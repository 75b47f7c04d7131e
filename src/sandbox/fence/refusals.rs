//! The writes that only confinement refused, and whether a mutant or the original tried them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustix::fs::{Access, access};

use super::calls::{Kind, Write};

/// As many places as anyone would look at. It bounds what a test that tries everything can cost.
const MAX_PLACES: usize = 10_000;

/// A write that the user could have made.
#[derive(Clone)]
pub(crate) struct Refused {
    pub path: PathBuf,
    /// The file or folder that `allow_write` would have to list.
    pub place: PathBuf,
}

impl Refused {
    /// `None` for a write that is allowed, or that would fail unconfined too.
    pub(super) fn of(write: &Write, writable: &[PathBuf]) -> Option<Self> {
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
                let folder = path.parent()?.canonicalize().ok()?;
                (folder.join(path.file_name()?), folder)
            }
        };
        let fails_anyway = || match kind {
            Kind::Create => path.symlink_metadata().is_ok(),
            Kind::Take => path.symlink_metadata().is_err(),
            Kind::Change | Kind::ChangeOrCreate | Kind::Put => false,
        };
        let is_refused = !writable.iter().any(|it| place.starts_with(it))
            && !fails_anyway()
            && access(&place, Access::WRITE_OK).is_ok();
        is_refused.then_some(Self { path, place })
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

/// What was refused with nothing mutated, in any sandbox of a run: the first write at each place.
#[derive(Clone, Default)]
pub(crate) struct Usual(Arc<Mutex<BTreeMap<PathBuf, Refused>>>);

impl Usual {
    /// The first few, in order of place.
    pub fn some(&self) -> Vec<Refused> {
        let places = self.0.lock().expect("no worker panicked");
        places.values().take(5).cloned().collect()
    }
}

/// What is refused in one sandbox.
pub(crate) struct Refusals {
    usual: Usual,
    blame: Mutex<Blame>,
}

enum Blame {
    Original,
    Mutant(Denied),
}

/// The first writes that were refused while one mutant was judged.
#[derive(Default)]
pub(crate) struct Denied {
    /// At a place where the original tries none.
    pub own: Option<Refused>,
    /// At a place where the original is refused too, and does without.
    pub shared: Option<Refused>,
}

impl Refusals {
    pub(in crate::sandbox) fn new(usual: Usual) -> Self {
        let blame = Mutex::new(Blame::Original);
        Self { usual, blame }
    }

    pub(super) fn add(&self, refused: Refused) {
        let mut usual = self.usual.0.lock().expect("no worker panicked");
        match &mut *self.blame.lock().expect("no worker panicked") {
            Blame::Mutant(denied) if usual.contains_key(&refused.place) => {
                denied.shared.get_or_insert(refused);
            }
            Blame::Mutant(denied) => drop(denied.own.get_or_insert(refused)),
            Blame::Original if usual.len() < MAX_PLACES => {
                usual.entry(refused.place.clone()).or_insert(refused);
            }
            Blame::Original => {}
        }
    }

    /// Does `work` on a mutant, and gives what was refused meanwhile.
    pub fn on_mutant<T>(&self, work: impl FnOnce() -> T) -> (T, Denied) {
        let turn = |to| std::mem::replace(&mut *self.blame.lock().expect("no worker panicked"), to);
        turn(Blame::Mutant(Denied::default()));
        let outcome = work();
        match turn(Blame::Original) {
            Blame::Mutant(denied) => (outcome, denied),
            Blame::Original => (outcome, Denied::default()),
        }
    }
}
