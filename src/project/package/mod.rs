//! `package.json`, as far as it says how the tests run.

pub(super) mod install;
pub(super) mod workspace;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Package {
    pub name: Value,
    pub version: Value,
    pub config: Value,
    pub nyc: Value,
    pub main: Value,
    workspaces: Value,
    engines: Value,
    package_manager: Value,
    dependencies: Value,
    dev_dependencies: Value,
    pub scripts: BTreeMap<String, Value>,
}

impl Package {
    /// The package in `folder`, if there is one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        Self::read_in(folder, Path::new(""))
    }

    /// The same for a folder from `root`, by which an error names the file.
    pub fn read_in(root: &Path, folder: &Path) -> Result<Option<Self>> {
        let file = folder.join("package.json");
        let text = match crate::files::user_file::text(root.join(&file)) {
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::unreadable(&file, &cause)),
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
            Error::usage(format!("{}: {cause}", file.display()), "correct that line")
        })
    }

    /// The names of the packages that it needs, to run or to be tested.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let tables = [&self.dependencies, &self.dev_dependencies].map(Value::as_object);
        tables
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.0.as_str())
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.scripts.get(name)?.as_str()
    }
}
