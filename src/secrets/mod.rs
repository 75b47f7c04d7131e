//! Keeps the secrets of the environment and of `.env` files out of all that is stored or shown.
//!
//! The environment belongs to the process, so the secrets do too.

mod command;
mod mask;
mod recognise;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock, RwLock};

pub(crate) use command::with_variables_named;
use mask::Mask;

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(|| {
    let mut known = Known::default();
    for (name, value) in std::env::vars_os() {
        known.add(&name.to_string_lossy(), &value.to_string_lossy());
    }
    RwLock::new(known)
});

#[derive(Default)]
struct Known {
    /// Each secret, with the name of its variable.
    secrets: BTreeMap<String, String>,
    files: BTreeSet<PathBuf>,
    in_output: OnceLock<Mask>,
    in_names: OnceLock<Mask>,
}

impl Known {
    fn add(&mut self, name: &str, value: &str) {
        for secret in recognise::secrets(name, value) {
            if !self.secrets.contains_key(secret) {
                self.secrets.insert(secret.into(), name.into());
                (self.in_output, self.in_names) = Default::default();
            }
        }
    }

    fn read(&mut self, file: &Path) {
        if !file.is_file() || !self.files.insert(file.into()) {
            return;
        }
        let bytes = std::fs::read(file).unwrap_or_default();
        for (name, value) in recognise::assignments(&String::from_utf8_lossy(&bytes)) {
            self.add(&name, &value);
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.secrets
            .iter()
            .map(|(secret, name)| (&**name, &**secret))
    }
}

/// Reads the `.env` files among a project's `files`, and those in the folders above its `root`,
/// where loaders look too.
pub(crate) fn learn<'a>(root: &Path, files: impl Iterator<Item = &'a Path>) {
    let mut known = KNOWN.write().expect("no thread panicked");
    let above = Vec::from_iter(root.ancestors().map(|it| it.join(".env")));
    above.iter().for_each(|it| known.read(it));
    (files.filter(|it| recognise::is_env_file(it))).for_each(|it| known.read(it));
}

/// What a command printed or a recorder saw, with each secret and each piece of one masked.
pub(crate) fn masked(text: &str) -> String {
    let known = KNOWN.read().expect("no thread panicked");
    let mask = (known.in_output).get_or_init(|| Mask::of_pieces(known.pairs()));
    mask.apply(text)
}

/// A test's name, with each secret masked.
///
/// Names must stay apart and findable, so a password such as `postgres` is left in them.
pub(crate) fn masked_name(name: &str) -> String {
    let known = KNOWN.read().expect("no thread panicked");
    let unlike_words = known.pairs().filter(|it| !recognise::is_wordlike(it.1));
    (known.in_names.get_or_init(|| Mask::of_wholes(unlike_words))).apply(name)
}
