//! Turning paths of the user's tree into paths of a sandbox.

mod pickle;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

pub(super) use pickle::may_be_pickle;

/// Where one sandbox keeps the folders that it has its own copy of.
#[derive(Clone)]
pub(super) struct Relocation {
    /// The user's folder that `mirror` stands for.
    pub base: PathBuf,
    pub mirror: PathBuf,
    /// The folders under `base` that are copies, where the rest are links.
    pub copied: Vec<PathBuf>,
}

impl Relocation {
    /// Moves one folder.
    pub fn between(from: &Path, to: &Path) -> Self {
        Self {
            base: from.to_owned(),
            mirror: to.to_owned(),
            copied: vec![from.to_owned()],
        }
    }

    pub fn path(&self, original: &Path) -> PathBuf {
        match original.strip_prefix(&self.base) {
            Ok(inside) if inside.as_os_str().is_empty() => self.mirror.clone(),
            Ok(inside) => self.mirror.join(inside),
            Err(_) => original.to_owned(),
        }
    }

    /// `text` with each whole mention of a copied folder pointing at the copy.
    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let mut mentions = Vec::new();
        for folder in &self.copied {
            let mut pairs = Vec::from_iter(
                spellings(folder)
                    .into_iter()
                    .zip(spellings(&self.path(folder))),
            );
            // The first is the plain one, and is meant where no other differs from it.
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            pairs.dedup_by(|a, b| a.0 == b.0);
            for (old, new) in pairs {
                let found = whole_mentions(&old, text);
                mentions.extend(found.map(|at| (at, at + old.len(), new.clone())));
            }
        }
        mentions.sort();
        let (mut result, mut done) = (Vec::new(), 0);
        for (start, end, new) in mentions {
            if start >= done {
                result.extend(&text[done..start]);
                result.extend(new);
                done = end;
            }
        }
        result.extend(&text[done..]);
        result
    }

    /// Like `text`, for a whole file. That may be a pickle, which notes the length of each string.
    pub fn file(&self, bytes: &[u8]) -> Vec<u8> {
        pickle::with_strings(bytes, |it| self.text(it)).unwrap_or_else(|| self.text(bytes))
    }

    pub fn os_text(&self, text: &OsStr) -> PathBuf {
        OsStr::from_bytes(&self.text(text.as_bytes())).into()
    }
}

/// Whether `folder` is anywhere in `bytes`. In a binary file, any byte may stand next to it.
pub(super) fn is_mentioned(folder: &Path, bytes: &[u8]) -> bool {
    let mut all = Vec::from(spellings(folder));
    all.dedup();
    all.iter().any(|it| bytes.contains_str(it))
}

/// A path as it is, and as make, Ninja and Python's JSON write it.
fn spellings(path: &Path) -> [Vec<u8>; 4] {
    let plain = path.as_os_str().as_bytes();
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..128) => vec![byte],
        _ => format!("\\u{unit:04x}").into_bytes(),
    };
    [
        plain.to_vec(),
        plain.replace(" ", "\\ "),
        plain.replace(" ", "$ "),
        Vec::from_iter(plain.to_str_lossy().encode_utf16().flat_map(escape)),
    ]
}

fn whole_mentions<'a>(name: &'a [u8], text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let is_whole =
        move |&at: &usize| starts_path(&text[..at]) && ends_name(&text[at + name.len()..]);
    text.find_iter(name).filter(is_whole)
}

fn in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-+~".contains(byte) || !byte.is_ascii()
}

fn starts_path(before: &[u8]) -> bool {
    // In `postgres://app` the name is a host's.
    let is_host = before.ends_with(b":/");
    // As in `-I/app` and `-isystem/app`.
    let word = before.rsplit(|it| !in_name(it)).next().unwrap_or_default();
    let is_flag =
        |letters: &[u8]| !letters.is_empty() && letters.iter().all(u8::is_ascii_alphabetic);
    let follows_flag = word.strip_prefix(b"-").is_some_and(is_flag);
    // In `$(top)/app` it is the end of another path.
    let follows_variable = before.last().is_some_and(|it| b")}".contains(it));
    !is_host && !follows_variable && (follows_flag || word.is_empty())
}

fn ends_name(after: &[u8]) -> bool {
    !after.first().is_some_and(in_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_mentions_move() {
        let relocation = Relocation {
            base: "/".into(),
            mirror: "/box".into(),
            copied: vec!["/app".into()],
        };
        let moved = relocation.text(b"/app:/app/src:/usr/app:/apple -I/app 'file:///app'");
        let expected = "/box/app:/box/app/src:/usr/app:/apple -I/box/app 'file:///box/app'";
        assert_eq!(moved.as_bstr(), expected);
        for other in ["db://app/x", "$(top)/app", "${top}/app", "my-big/app"] {
            assert_eq!(relocation.text(other.as_bytes()).as_bstr(), other);
        }
    }

    #[test]
    fn an_escaped_path_stays_escaped() {
        let relocation = Relocation::between("/a é".as_ref(), "/box/a é".as_ref());
        let moved = relocation.text(r"-isystem/a\ é /a$ é/x '/a \u00e9'".as_bytes());
        let expected = r"-isystem/box/a\ é /box/a$ é/x '/box/a \u00e9'";
        assert_eq!(moved.as_bstr(), expected);
    }
}
