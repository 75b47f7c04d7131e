//! The lines that a patch adds and removes, as a case's rules see them.

use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::regex;

use super::Side;
use crate::language::syntax::SyntaxNode;

pub(crate) struct Change {
    /// The line in the patch.
    pub line: usize,
    pub side: Side,
    pub text: Vec<u8>,
    /// The same, with spaces for the comments that only people read.
    pub code: Vec<u8>,
}

/// Where a changed line is: its line in the patch, and its index in the file that has it.
pub(super) type Position = (usize, usize);

/// The changes at `positions` of `text`, which is the old or the new content of the file `name`.
pub(super) fn at(positions: &[Position], side: Side, name: &str, text: &[u8]) -> Vec<Change> {
    if positions.is_empty() {
        return Vec::new();
    }
    let text = crate::text::lines::without_bom(text);
    let code = without_prose(name, text);
    let [lines, code] = [text, &code].map(|it| Vec::from_iter(it.lines()));
    let change = |&(line, index): &Position| Change {
        line,
        side,
        text: lines.get(index).copied().unwrap_or_default().into(),
        code: code.get(index).copied().unwrap_or_default().into(),
    };
    positions.iter().map(change).collect()
}

/// A comment that a linter, a compiler or a coverage tool obeys is code.
fn without_prose(name: &str, text: &[u8]) -> Vec<u8> {
    let directive = regex!(
        r"noqa|nosec|NOLINT|NOSONAR|@ts-|eslint|\b(type|pragma|pylint|pyright|mypy|ruff|mutgrade): |[ -](ignore|disable)[ -](next|line|file|start|if|else)|COV_EXCL|^#!"
    );
    let mut code = text.to_vec();
    if let Some(language) = crate::language::for_path(Path::new(name)) {
        let tree = language.parse_unrepaired(text, &Default::default());
        let comments = tree
            .root_node()
            .subtree()
            .filter(|it| it.kind() == "comment");
        for comment in comments.filter(|it| !directive.is_match(it.bytes_in(text))) {
            let bytes = code[comment.span()].iter_mut();
            (bytes.filter(|it| !b"\r\n".contains(it))).for_each(|it| *it = b' ');
        }
    }
    code
}
