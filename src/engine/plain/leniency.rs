//! Keeping TypeScript's type errors from deciding a verdict.

use std::fs;
use std::path::Path;

use crate::error::Result;
use crate::sandbox::{self, Sandbox};

const NO_CHECK: &[u8] = b"// @ts-nocheck\n";

pub(super) fn is_typescript(file: &Path) -> bool {
    let extension = file.extension().and_then(|it| it.to_str());
    matches!(extension, Some("ts" | "tsx" | "mts" | "cts"))
}

/// `source` with the comment that turns type checks off, after any BOM and `#!` line.
pub(crate) fn unchecked(source: &[u8]) -> Vec<u8> {
    let mut start = if source.starts_with("\u{feff}".as_bytes()) {
        3
    } else {
        0
    };
    if source[start..].starts_with(b"#!") {
        start = source
            .iter()
            .position(|&it| it == b'\n')
            .map_or(start, |it| it + 1);
    }
    [&source[..start], NO_CHECK, &source[start..]].concat()
}

/// Turns type checks off in every TypeScript file: a mutant's error may show in any of them.
pub(super) fn uncheck_all(sandbox: &mut Sandbox) -> Result<()> {
    let files = sandbox.files().filter(|it| is_typescript(it));
    for file in files.map(Path::to_owned).collect::<Vec<_>>() {
        let source = fs::read(sandbox.root().join(&file)).map_err(sandbox::failure)?;
        sandbox.write(file, &unchecked(&source))?;
    }
    sandbox.accept()
}
