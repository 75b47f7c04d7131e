//! Named, versioned sets of operators, and the choice that `--operators` makes among them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::matcher::Matcher;
use super::operator::{BUILT_IN, Operator};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::language::{Family, Language};
use crate::text::suggest::unknown;

/// The name that stands for all of the project's own operators.
const CUSTOM: &str = "custom";
const NONE: &str = "none";

#[derive(Serialize, Deserialize)]
pub(crate) struct Set {
    /// With its version: `core@1`.
    pub name: String,
    pub summary: String,
    pub operators: Vec<String>,
}

#[derive(Deserialize)]
struct SetsFile {
    set: Vec<Set>,
}

static SETS: LazyLock<SetsFile> = LazyLock::new(|| {
    let file = BUILT_IN.get_file("sets.toml").expect("built in");
    toml::from_slice(file.contents()).expect("operators/sets.toml is sound")
});

pub(crate) fn all() -> &'static [Set] {
    &SETS.set
}

/// Every built-in operator. Where two make the same mutant, it belongs to the earlier.
fn built_in_names() -> Vec<&'static str> {
    let mut names = Vec::new();
    for name in all().iter().flat_map(|set| &set.operators) {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    names
}

impl Set {
    fn unversioned(&self) -> &str {
        self.name.split_once('@').map_or(&self.name, |it| it.0)
    }

    /// A name without a version means the latest.
    fn named(name: &str) -> Option<&'static Self> {
        all()
            .iter()
            .rfind(|it| it.name == name || it.unversioned() == name)
    }
}

/// The operators of one catalog.
pub(crate) struct Choice {
    /// What was asked for, with versions: `default@1,drop-argument`.
    pub label: String,
    /// The name of every operator, chosen or not.
    known: Vec<String>,
    built_in: Vec<&'static str>,
    custom: Vec<Arc<Operator>>,
}

impl Choice {
    /// Every operator, the project's own included.
    pub(crate) fn everything(root: &Path, config: &Config) -> Result<Self> {
        let (built_in, mut custom) = (built_in_names(), Vec::<Arc<Operator>>::new());
        for folder in &config.custom_operators {
            for operator in Operator::custom(root, folder)? {
                let name = &*operator.name;
                let is_taken = built_in.contains(&name)
                    || [CUSTOM, NONE].contains(&name)
                    || Set::named(name).is_some()
                    || custom
                        .iter()
                        .any(|it| (&*it.name, it.family) == (name, operator.family));
                if is_taken {
                    return Err(
                        operator.fault(format!("the name `{name}` is taken; rename the file"))
                    );
                }
                custom.push(operator.into());
            }
        }
        let known = built_in
            .iter()
            .copied()
            .chain(custom.iter().map(|it| &*it.name));
        let known = known.map(String::from).collect();
        Ok(Self {
            label: String::new(),
            known,
            built_in,
            custom,
        })
    }

    pub(crate) fn new(root: &Path, config: &Config) -> Result<Self> {
        let mut choice = Self::everything(root, config)?;
        let mut asked: Vec<&str> = config
            .operators
            .iter()
            .flat_map(|it| it.split(','))
            .map(str::trim)
            .collect();
        if asked.is_empty() {
            asked = if choice.custom.is_empty() {
                vec!["default"]
            } else {
                vec!["default", CUSTOM]
            };
        }
        let custom_names = || choice.custom.iter().map(|it| it.name.to_string());
        let (mut labels, mut names) = (Vec::new(), Vec::new());
        for name in asked {
            let set = Set::named(name);
            let members = match (set, name) {
                (Some(set), _) => set.operators.clone(),
                (_, NONE) => Vec::new(),
                (_, CUSTOM) if !choice.custom.is_empty() => custom_names().collect(),
                _ if choice.known.iter().any(|it| it == name) => vec![name.into()],
                _ => return Err(choice.unknown(name)),
            };
            let label = set.map_or(name, |set| &set.name);
            labels.extend(Some(label).filter(|it| !labels.contains(it)));
            names.extend(members);
        }
        choice.label = labels.join(",");
        choice
            .built_in
            .retain(|it| names.iter().any(|name| name == it));
        choice
            .custom
            .retain(|it| names.iter().any(|name| **name == *it.name));
        Ok(choice)
    }

    fn unknown(&self, name: &str) -> Error {
        let sets = all().iter().flat_map(|it| [&it.name, it.unversioned()]);
        let known = sets.chain(self.known.iter().map(String::as_str));
        let message = unknown("operator or set", name, known.chain([NONE]));
        Error::usage(message, "`mutgrade operators` lists them")
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let custom: BTreeSet<&str> = self.custom.iter().map(|it| &*it.name).collect();
        self.built_in.iter().copied().chain(custom)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.built_in.is_empty() && self.custom.is_empty()
    }

    pub(super) fn matcher(&self, language: &'static Language) -> Result<Matcher> {
        Matcher::new(
            language,
            &self.operators(language.family),
            self.known.clone(),
        )
    }

    /// Loads those of one family.
    pub(crate) fn operators(&self, family: &Family) -> Vec<Arc<Operator>> {
        let built_in = self
            .built_in
            .iter()
            .filter_map(|it| Operator::built_in(family.name, it));
        let custom = self
            .custom
            .iter()
            .filter(|it| it.family == family.name)
            .cloned();
        built_in.map(Arc::new).chain(custom).collect()
    }
}
