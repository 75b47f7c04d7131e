//! Reads the TOML and JSON files that users write, and says where one is wrong.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::suggest::nearest;

/// The optional `version` key of each such file. There is one version so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Version;

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match u64::deserialize(input)? {
            1 => Ok(Self),
            other => Err(D::Error::custom(format!(
                "unknown version {other}: this mutgrade reads version 1, so the file may need a newer one"
            ))),
        }
    }
}

pub(crate) fn read(root: &Path, path: &Path) -> Result<String> {
    let text =
        std::fs::read_to_string(root.join(path)).map_err(|it| Error::unreadable(path, &it))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub(crate) fn toml<T: DeserializeOwned>(root: &Path, path: &Path) -> Result<T> {
    let text = read(root, path)?;
    toml::from_str(&text).map_err(|cause| {
        let before = &text.as_bytes()[..cause.span().map_or(0, |it| it.start.min(text.len()))];
        let line = 1 + before.iter().filter(|it| **it == b'\n').count();
        fault(path, &text, line, cause.message())
    })
}

pub(crate) fn json<T: DeserializeOwned>(root: &Path, path: &Path) -> Result<T> {
    let text = read(root, path)?;
    serde_json::from_str(&text).map_err(|cause| {
        let message = cause.to_string();
        let message = message
            .rsplit_once(" at line ")
            .map_or(&*message, |it| it.0);
        fault(path, &text, cause.line(), message)
    })
}

static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new("`([^`]*)`").expect("valid"));

fn fault(path: &Path, text: &str, line: usize, cause: &str) -> Error {
    let place = format!("{}:{line}", path.display());
    // serde's words: "unknown field `x`, expected one of `a`, `b`".
    let names: Vec<&str> = QUOTED
        .captures_iter(cause)
        .map(|it| it.extract::<1>().1[0])
        .collect();
    if let (true, [name, known @ ..]) = (cause.starts_with("unknown "), &names[..]) {
        let what = if cause.starts_with("unknown field") {
            "key"
        } else {
            "value"
        };
        let fix = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => "correct its spelling or remove it".into(),
            None => format!("use one of {}", known.join(", ")),
        };
        return Error::usage(format!("{place}: unknown {what} `{name}`"), fix);
    }
    let shown = text
        .lines()
        .nth(line.saturating_sub(1))
        .unwrap_or_default()
        .trim();
    let shown: String = shown
        .chars()
        .filter(|it| !it.is_control())
        .take(100)
        .collect();
    let cause = cause
        .replace("missing field", "missing key")
        .replace("a sequence", "a list in [brackets]");
    Error::usage(
        format!("{place}: {cause}\n    {shown}"),
        "correct that line",
    )
}
