//! Reads the files that users write, and says where one in TOML or JSON is wrong.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::text::printable::harmless;
use crate::text::suggest::nearest;

/// The optional `version` key of each such file. There is one version so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

/// Opens a file of the project. A named pipe or a device is refused, since it may never answer.
pub(crate) fn open(path: impl AsRef<Path>) -> io::Result<File> {
    match fs::metadata(&path)?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a regular file")),
    }
}

/// All of a file that [`open`] accepts.
pub(crate) fn bytes(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The first `length` bytes of a file that [`open`] accepts. Empty if it cannot be read.
pub(crate) fn head(path: impl AsRef<Path>, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = open(path).and_then(|it| it.take(length).read_to_end(&mut bytes));
    read.map(|_| bytes).unwrap_or_default()
}

/// The UTF-8 text of a file that [`open`] accepts.
pub(crate) fn text(path: impl AsRef<Path>) -> io::Result<String> {
    io::read_to_string(open(path)?)
}

/// The text of a file that the user wrote, without a byte order mark.
pub(crate) fn read(root: &Path, path: &Path) -> Result<String> {
    let full = root.join(path);
    let text = match full.starts_with(root) {
        true => text(full),
        // The user has named it, and it may be a pipe that the shell made.
        false => fs::read_to_string(full),
    };
    let text = text.map_err(|it| Error::unreadable(path, &it))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub(crate) fn toml<T: DeserializeOwned>(root: &Path, path: &Path) -> Result<T> {
    let text = read(root, path)?;
    toml::from_str(&text).map_err(|cause| {
        let before = &text.as_bytes()[..cause.span().map_or(0, |it| it.start.min(text.len()))];
        let line = 1 + before.iter().filter(|it| **it == b'\n').count();
        let cause = cause.message();
        let code = text.lines().nth(line - 1).unwrap_or_default();
        let fix = match (stray_space(code), &quoted_in(cause)[..]) {
            (Some(space), _) => {
                return Error::usage(format!("{}:{line}: {space}", path.display()), "");
            }
            (_, [key, ..]) if cause.starts_with("unknown field") && has_key::<T>(key) => {
                format!(
                    "move `{key}` above the first [table], since each line below one is part of it"
                )
            }
            _ if cause.contains("unquoted key") => "put the key in quotes".into(),
            _ => return error_at(path, &text, line, cause),
        };
        Error::usage(error_at(path, &text, line, cause).message(), fix)
    })
}

/// Whether a TOML file of this kind takes `key` outside any table.
pub(crate) fn has_key<T: DeserializeOwned>(key: &str) -> bool {
    // The refusal of an unknown key lists the known ones.
    let refusal = toml::from_str::<T>("'?' = 0").err();
    refusal.is_some_and(|it| quoted_in(it.message()).iter().skip(1).any(|it| *it == key))
}

/// Names the first character outside quotes and comments that only looks like a space, as text
/// copied from a page has. Neither TOML nor a shell takes it for one.
pub(crate) fn stray_space(line: &str) -> Option<String> {
    let mut quote = None;
    for (index, found) in line.char_indices() {
        let name = match (quote, found) {
            (None, '#') => break,
            (None, '\u{a0}' | '\u{202f}') => "a non-breaking space",
            (None, '\u{2000}'..='\u{200b}' | '\u{3000}') => "an unusual space",
            (None, '"' | '\'') => {
                quote = Some(found);
                continue;
            }
            _ => {
                quote.take_if(|it| *it == found);
                continue;
            }
        };
        let (code, before) = (u32::from(found), harmless(&line[..index]));
        return Some(format!(
            "there is {name} (U+{code:04X}) after `{before}`; type a plain space in its place"
        ));
    }
    None
}

pub(crate) fn json<T: DeserializeOwned>(root: &Path, path: &Path) -> Result<T> {
    let text = read(root, path)?;
    serde_json::from_str(&text).map_err(|cause| {
        let message = cause.to_string();
        let message = message
            .rsplit_once(" at line ")
            .map_or(&*message, |it| it.0);
        error_at(path, &text, cause.line(), message)
    })
}

/// The names in serde's words: "unknown field `x`, expected one of `a`, `b`".
fn quoted_in(cause: &str) -> Vec<&str> {
    cause.split('`').skip(1).step_by(2).collect()
}

fn error_at(path: &Path, text: &str, line: usize, cause: &str) -> Error {
    let place = format!("{}:{line}", path.display());
    let names = quoted_in(cause);
    if let (true, [name, known @ ..]) = (cause.starts_with("unknown "), &names[..]) {
        let is_key = cause.starts_with("unknown field");
        let what = if is_key { "key" } else { "value" };
        let fix = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => "correct its spelling or remove it".into(),
            None => format!("use one of {}", known.join(", ")),
        };
        return Error::usage(format!("{place}: unknown {what} `{name}`"), fix);
    }
    let shown = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let shown = shown.trim().chars().filter(|it| !it.is_control());
    let shown = String::from_iter(shown.take(100));
    let cause = cause
        .replace("missing field", "missing key")
        .replace("expected f64", "expected a number")
        .replace("expected u64", "expected a whole number")
        .replace("expected usize", "expected a whole number")
        .replace("a sequence", "a list in [brackets]");
    Error::usage(
        format!("{place}: {cause}\n    {shown}"),
        "correct that line",
    )
}
