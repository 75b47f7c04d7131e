//! `package.json`, as far as it says how the tests run.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Package {
    pub name: Value,
    pub version: Value,
    pub config: Value,
    pub nyc: Value,
    scripts: BTreeMap<String, Value>,
}

impl Package {
    /// The package in `folder`, if there is one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let text = match crate::files::user_file::text(folder.join("package.json")) {
            Ok(text) => text,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(Error::unreadable(Path::new("package.json"), &cause)),
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|cause| Error::usage(format!("package.json: {cause}"), "correct that line"))
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.scripts.get(name)?.as_str()
    }
}
