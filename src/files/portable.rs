//! Paths inside the project, and hashes that are the same in every checkout.

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use crate::text::lines::without_bom;

/// SHA-256 in hex. Text, which has no NUL, is taken without a BOM and with LF for CRLF.
pub(crate) fn digest(bytes: &[u8]) -> String {
    let hash = match bytes.contains(&0) {
        true => Sha256::digest(bytes),
        false => Sha256::digest(without_bom(bytes).replace("\r\n", "\n")),
    };
    hash.iter().map(|it| format!("{it:02x}")).collect()
}

/// `text` as a path from the root, with no `.` in it. The error says why it cannot be one.
pub(crate) fn inside(text: &str) -> Result<String, String> {
    let parts: Vec<_> = text
        .split('/')
        .filter(|it| !["", "."].contains(it))
        .collect();
    let has_drive = matches!(text.as_bytes(), [_, b':', b'/', ..]);
    if text.contains(char::is_control) || text.contains(char::REPLACEMENT_CHARACTER) {
        Err(format!(
            "the path {text:?} has a control character or is not UTF-8"
        ))
    } else if text.starts_with('/') || has_drive || parts.contains(&"..") {
        Err(format!(
            "{text} leaves the project: give a path from its root, without `..`"
        ))
    } else if parts.is_empty() {
        Err(format!("`{text}` names no file"))
    } else if text.len() > 1024 || parts.iter().any(|it| it.len() > 255) {
        Err("the path is longer than 1024 bytes, or a name in it than 255".into())
    } else {
        Ok(parts.join("/"))
    }
}
