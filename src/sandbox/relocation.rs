//! Turning paths of the user's tree into paths of a sandbox.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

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
            let name = folder.as_os_str().as_bytes();
            let whole =
                |&at: &usize| starts_path(&text[..at]) && ends_name(&text[at + name.len()..]);
            mentions.extend(text.find_iter(name).filter(whole).map(|at| (at, folder)));
        }
        mentions.sort();
        let (mut result, mut done) = (Vec::new(), 0);
        for (at, folder) in mentions {
            if at >= done {
                result.extend(&text[done..at]);
                result.extend(self.path(folder).as_os_str().as_bytes());
                done = at + folder.as_os_str().len();
            }
        }
        result.extend(&text[done..]);
        result
    }

    pub fn os_text(&self, text: &OsStr) -> PathBuf {
        OsStr::from_bytes(&self.text(text.as_bytes())).into()
    }
}

fn in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-+~".contains(byte) || !byte.is_ascii()
}

fn starts_path(before: &[u8]) -> bool {
    // In `postgres://app` the name is a host's.
    let is_host = before.ends_with(b":/");
    let follows_flag = before.ends_with(b"-I") || before.ends_with(b"-L");
    !is_host && (follows_flag || !before.last().is_some_and(in_name))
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
        assert_eq!(relocation.text(b"db://app/x").as_bstr(), "db://app/x");
    }
}
