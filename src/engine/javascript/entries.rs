//! The probes that show which functions run.

use std::collections::HashMap;

use serde::Serialize;

use super::site::Site;
use super::{File, is_function};
use crate::catalog::FileFunctions;
use crate::language::syntax::SyntaxNode;

/// The probe at the start of a function, or of the file.
#[derive(Default, Serialize)]
pub(super) struct Entry {
    pub site: usize,
    /// The number of that function, and of those inside it that can have no probe.
    pub functions: Vec<usize>,
    /// The bytes of its body.
    pub start: usize,
    pub end: usize,
    pub opener: (usize, String),
    pub closer: Option<(usize, String)>,
}

/// The file's own comes first. A file that a framework compiles has no other.
pub(super) fn find(
    file: &File,
    functions: &FileFunctions,
    is_compiled: bool,
) -> Vec<(Site, Entry)> {
    let (root, source) = (file.tree.root_node(), file.source.as_bytes());
    let nodes = root.subtree().filter(|it| !is_compiled && is_function(*it));
    let sites = nodes.filter_map(|it| {
        Some((
            it.field("body")?.start_byte(),
            Site::of_function(it, source)?,
        ))
    });
    let sites = HashMap::<_, _>::from_iter(sites);
    let (mut entries, mut owners) = (Vec::<(Site, Entry)>::new(), Vec::new());
    for function in &functions.all {
        let site = match owners.is_empty() {
            true => Some(Site::of_file(root)),
            false => sites.get(&function.body.start).copied(),
        };
        let owner = site.map_or_else(|| owners[function.parent], |_| entries.len());
        let entry = Entry {
            start: function.body.start,
            end: function.body.end,
            ..Entry::default()
        };
        entries.extend(site.map(|it| (it, entry)));
        entries[owner].1.functions.push(function.number);
        owners.push(owner);
    }
    entries
}
