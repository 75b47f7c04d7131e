//! Sorts the paths of a command line into cases and patches.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::case::Case;
use super::files;
use crate::catalog::patch::Patch;
use crate::error::{Error, Result};

/// What a folder's patches end in. A model's whole answer is often saved as Markdown or text.
const PATCH_ENDINGS: [&str; 4] = [".diff", ".patch", ".md", ".txt"];

#[derive(Default)]
pub(crate) struct Operands {
    pub cases: Vec<Case>,
    pub patches: Vec<Patch>,
}

impl Operands {
    pub fn read(root: &Path, paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for (at, path) in paths.iter().enumerate() {
            if root.join(path).is_dir() {
                all.add_folder(root, path, at == 0)?;
            } else if at == 0 || ends_in(&path.to_string_lossy(), &[".json"]) {
                all.cases.push(Case::load(root, path)?);
            } else {
                all.patches.push(Patch::read(root, path)?);
            }
        }
        let mut files = HashSet::new();
        all.cases.retain(|it| files.insert(it.file.clone()));
        let mut ids = HashMap::new();
        for case in &all.cases {
            if let Some(other) = ids.insert(&case.id, &case.file) {
                let cause = format!("the ID `{}` is also that of {other}", case.id);
                return Err(case.error(cause, "give each case its own, so that grades stay apart"));
            }
        }
        Ok(all)
    }

    /// A folder stands for its cases or, if it has none, for its patches.
    fn add_folder(&mut self, root: &Path, folder: &Path, must_have_cases: bool) -> Result<()> {
        let found = files::under(root, folder)?.into_iter();
        let (cases, mut patches): (Vec<_>, Vec<_>) = found.partition(|it| Case::is_at(root, it));
        patches.retain(|it| cases.is_empty() && ends_in(it, &PATCH_ENDINGS));
        if cases.is_empty() && (must_have_cases || patches.is_empty()) {
            let more = if must_have_cases { "" } else { " and no patch" };
            let endings = PATCH_ENDINGS.join(", ");
            return Err(Error::usage(
                format!("{} holds no case{more}", folder.display()),
                format!("name cases (.json) first, then patches ({endings})"),
            ));
        }
        for case in cases {
            self.cases.push(Case::load(root, case.as_ref())?);
        }
        for patch in patches {
            self.patches.push(Patch::read(root, patch.as_ref())?);
        }
        Ok(())
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|it| name.to_lowercase().ends_with(it))
}
