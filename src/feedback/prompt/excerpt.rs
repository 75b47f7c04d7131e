//! The source that a prompt shows around a mutant.

use std::path::Path;

use serde::Serialize;
use tree_sitter::Node;

use crate::feedback::test_files::mentions;
use crate::feedback::tree::{below, outward, text};
use crate::language;

const MAX_BYTES: usize = 12_000;
const MAX_USERS: usize = 2;
const MAX_USER_BYTES: usize = 2_500;

/// A function through which a test can get at private code or a constant.
#[derive(Clone, Debug, Serialize)]
pub(super) struct User {
    pub scope: String,
    pub source: String,
}

/// The function's bytes or, of a very long one, a part that has `focus` near its middle.
/// Mutants that are near each other get the same part.
pub(super) fn window([start, end]: [usize; 2], focus: usize) -> [usize; 2] {
    if end.saturating_sub(start) <= MAX_BYTES {
        return [start, end];
    }
    let (step, offset) = (MAX_BYTES * 2 / 3, focus.saturating_sub(start));
    let from = start + (offset / step * step).saturating_sub(MAX_BYTES / 6);
    [from, (from + MAX_BYTES).min(end)]
}

/// These bytes, from the start of their first line.
pub(super) fn excerpt(source: &[u8], [from, to]: [usize; 2]) -> String {
    let to = to.min(source.len());
    let before = source[..from.min(to)].iter().rev().take(200);
    let from = from.min(to) - before.take_while(|it| **it != b'\n').count();
    let text = String::from_utf8_lossy(&source[from..to]);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// A file's functions, to look up who uses a name.
pub(super) struct Users<'a> {
    source: &'a [u8],
    tree: Option<tree_sitter::Tree>,
}

impl<'a> Users<'a> {
    pub fn new(file: &str, source: &'a [u8]) -> Self {
        let language = language::for_path(Path::new(file)).filter(|it| it.name != "cpp");
        let tree = language.map(|it| it.parse(source, &Default::default()));
        Self { source, tree }
    }

    /// The smallest functions that use what these bytes define, unless `is_tested` knows its name.
    pub fn of(&self, [start, end]: [usize; 2], is_tested: impl Fn(&str) -> bool) -> Vec<User> {
        let Some(top) = self.tree.as_ref().map(|it| it.root_node()) else {
            return Vec::new();
        };
        let own = top.named_descendant_for_byte_range(start, end);
        let Some(name) = own
            .and_then(|it| self.defined_by(it))
            .filter(|it| !is_tested(it))
        else {
            return Vec::new();
        };
        let mut users = below(top, |it| {
            is_function(it) || !mentions(&self.source[it.byte_range()], &name)
        });
        users.retain(|it| {
            is_function(*it)
                && (it.end_byte() <= start || end <= it.start_byte())
                && it.byte_range().len() <= MAX_USER_BYTES
                && below(*it, |_| false)
                    .iter()
                    .any(|it| it.kind().ends_with("identifier") && text(*it, self.source) == name)
        });
        users.sort_by_key(|it| it.byte_range().len());
        let user = |node: Node| {
            let range = [node.start_byte(), node.end_byte()];
            Some(User {
                scope: self.defined_by(node)?,
                source: excerpt(self.source, range),
            })
        };
        users.into_iter().filter_map(user).take(MAX_USERS).collect()
    }

    fn defined_by(&self, node: Node) -> Option<String> {
        let name_in = |it: Node<'_>| {
            let name = ["name", "left"]
                .iter()
                .find_map(|field| it.child_by_field_name(field))?;
            name.kind()
                .ends_with("identifier")
                .then(|| text(name, self.source).into_owned())
        };
        match is_function(node) {
            true => outward(node).take(2).find_map(name_in),
            false => std::iter::successors(Some(node), |it| it.named_child(0))
                .take(3)
                .find_map(name_in),
        }
    }
}

fn is_function(node: Node) -> bool {
    node.is_named() && (node.kind().contains("function") || node.kind() == "method_definition")
}
