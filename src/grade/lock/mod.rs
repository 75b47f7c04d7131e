//! `prompt.lock.json`: what the harness was, and how it differs now.

mod frozen;
mod harness;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::files::portable;
use crate::files::{user_file, whole_file};
pub(crate) use frozen::mismatch;
pub(crate) use harness::Harness;

pub(crate) const FILE_NAME: &str = "prompt.lock.json";
pub(crate) const RELOCK: &str = "fix: undo the change or, if it is meant, run `mutgrade lock`";
const SCHEMA: &str = "mutgrade-lock/1";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Section {
    Prompts,
    Cases,
    Settings,
    Mutants,
    Catalog,
}

/// Each item is a file and its hash, or a setting and its value.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    schema: String,
    items: BTreeMap<Section, BTreeMap<String, String>>,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    change: &'static str,
    section: Section,
    item: String,
    locked: Option<String>,
    now: Option<String>,
}

impl Lock {
    fn new() -> Self {
        Self {
            schema: SCHEMA.into(),
            items: BTreeMap::new(),
        }
    }

    fn insert(&mut self, section: Section, item: impl Into<String>, value: impl Display) {
        let items = self.items.entry(section).or_default();
        items.insert(item.into(), value.to_string());
    }

    fn get(&self, section: Section, item: &str) -> Option<&String> {
        self.items.get(&section)?.get(item)
    }

    pub(crate) fn count(&self, section: Section) -> usize {
        self.items.get(&section).map_or(0, BTreeMap::len)
    }

    pub(super) fn has_case(&self, file: &str) -> bool {
        self.get(Section::Cases, file).is_some()
    }

    /// `None` if the project has no lock.
    pub(crate) fn read(root: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Head {
            schema: String,
        }
        let path = Path::new(FILE_NAME);
        if root.join(path).symlink_metadata().is_err() {
            return Ok(None);
        }
        let fix = "restore it from version control, or write it anew with `mutgrade lock`";
        let damaged = |error: Error| Error::usage(error.message(), fix);
        let Head { schema } = user_file::json(root, path).map_err(damaged)?;
        if schema != SCHEMA {
            let message = format!("{FILE_NAME} has the format {schema:?}, not {SCHEMA:?}");
            return Err(Error::usage(
                message,
                "upgrade mutgrade, or run `mutgrade lock`",
            ));
        }
        user_file::json(root, path).map(Some).map_err(damaged)
    }

    /// A reader never sees half of the file.
    pub(crate) fn write(&self, root: &Path) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let (path, text) = (root.join(FILE_NAME), serde_json::to_string_pretty(self)?);
            let draft = whole_file::draft(&path, |out| writeln!(out, "{text}"))?;
            Ok(draft.persist(path).map(drop)?)
        };
        write().map_err(|cause| {
            let fix = "run mutgrade in a folder that you may write";
            Error::usage(format!("cannot write {FILE_NAME}: {cause}"), fix)
        })
    }

    /// Adds each file's mutants, and whether each is ignored or marked equivalent.
    pub(crate) fn freeze(&mut self, catalog: &Catalog) {
        self.items.insert(Section::Catalog, BTreeMap::new());
        for mutants in catalog.mutants.chunk_by(|a, b| a.file == b.file) {
            let lines = mutants.iter().map(|it| match &it.settled {
                Some(verdict) => format!("{} {}\n", it.id, verdict.status),
                None => format!("{}\n", it.id),
            });
            // Moving a function changes the order of mutants, and no score.
            let text: String = BTreeSet::from_iter(lines).into_iter().collect();
            let digest = portable::digest(text.as_bytes());
            self.insert(Section::Catalog, &*mutants[0].file, digest);
        }
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.items.contains_key(&Section::Catalog)
    }

    /// No grade depends on the catalog.
    pub(super) fn without_catalog(&self) -> Self {
        let mut lock = self.clone();
        lock.items.remove(&Section::Catalog);
        lock
    }

    /// Two grades with the same hash came from the same prompts, cases and grader.
    pub(crate) fn hash(&self) -> String {
        portable::digest(&serde_json::to_vec(&self.without_catalog()).expect("it holds only text"))
    }

    pub(crate) fn differences(&self, now: &Self) -> Vec<Difference> {
        let sections = self.items.iter().chain(&now.items);
        let items =
            sections.flat_map(|(section, items)| items.keys().map(move |it| (*section, it)));
        let compare = |(section, item): (Section, &String)| {
            let [locked, now] = [self, now].map(|it| it.get(section, item).cloned());
            let change = match (&locked, &now) {
                _ if locked == now => return None,
                (None, _) => "added",
                (_, None) => "missing",
                _ => "changed",
            };
            Some(Difference {
                change,
                section,
                item: item.clone(),
                locked,
                now,
            })
        };
        let items = BTreeSet::from_iter(items);
        items.into_iter().filter_map(compare).collect()
    }
}

impl Difference {
    pub(crate) fn of_missing_lock() -> Self {
        Self {
            change: "missing",
            section: Section::Settings,
            item: FILE_NAME.into(),
            locked: None,
            now: None,
        }
    }
}

impl Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: ", self.change)?;
        match (self.section, &self.locked, &self.now) {
            (Section::Catalog, ..) => write!(out, "the mutants of {}", self.item),
            (Section::Settings, Some(locked), Some(now)) => {
                write!(out, "{}, from `{locked}` to `{now}`", self.item)
            }
            _ => out.write_str(&self.item),
        }
    }
}
