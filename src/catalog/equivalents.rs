//! The checked-in list of mutants that no test could tell from the original.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Mutant;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::user_file::{self, Version};
use crate::verdict::{Status, Verdict};

const FILE_NAME: &str = "mutgrade-equivalents.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListFile {
    #[serde(default, rename = "version")]
    _version: Version,
    #[serde(default)]
    equivalent: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    reason: String,
}

pub(super) struct Equivalents {
    path: PathBuf,
    /// The reason for each ID that no mutant has had so far.
    unmatched: BTreeMap<String, String>,
}

impl Equivalents {
    pub(super) fn load(root: &Path, config: &Config) -> Result<Self> {
        let path = config.equivalents.clone().unwrap_or(FILE_NAME.into());
        let mut unmatched = BTreeMap::new();
        if config.equivalents.is_some() || root.join(&path).exists() {
            let error =
                |id, cause, fix| Error::usage(format!("{}: `{id}` {cause}", path.display()), fix);
            for Entry { id, reason } in user_file::toml::<ListFile>(root, &path)?.equivalent {
                if reason.trim().is_empty() {
                    let fix = "say why no test can tell it from the original";
                    return Err(error(id, "has an empty reason", fix));
                }
                if unmatched.insert(id.trim().to_lowercase(), reason).is_some() {
                    return Err(error(id, "is listed twice", "remove one of the entries"));
                }
            }
        }
        Ok(Self { path, unmatched })
    }

    /// Gives the verdict `equivalent` to each of these mutants that is listed.
    pub(super) fn settle(&mut self, mutants: &mut [Mutant]) {
        for mutant in mutants {
            if self.unmatched.is_empty() {
                return;
            }
            if let Some(reason) = self.unmatched.remove(&mutant.id.0.to_lowercase()) {
                let verdict = Verdict::because(Status::Equivalent, reason);
                mutant.settled.get_or_insert(verdict.into());
            }
        }
    }

    pub(super) fn has_unmatched(&self) -> bool {
        !self.unmatched.is_empty()
    }

    /// A warning for each entry that no mutant has matched.
    pub(super) fn stale(&self) -> impl Iterator<Item = String> {
        let path = self.path.display();
        let warning = move |id| {
            format!(
                "{path}: `{id}` is stale: no mutant has this ID now, so update the entry or remove it"
            )
        };
        self.unmatched.keys().map(warning)
    }
}
