//! Code that the compiler of Vue or Svelte reads before it runs.
//!
//! These compilers give a meaning to the very form of the top level, of `defineProps(…)` and of
//! `$state(…)`. So such a file takes no switch, and takes probes and counters only in functions.

use std::ops::Range;

use tree_sitter::Node;

use super::loops::{self, Loop};
use super::site::Site;
use super::{File, is_function};
use crate::catalog::Mutant;
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;

pub(super) struct Compiled<'a> {
    file: &'a File<'a>,
    /// The bodies of the outermost functions, in order.
    bodies: Vec<Node<'a>>,
    /// Whether a probe can be put where it fires as soon as the file is imported.
    sees_load: bool,
}

impl<'a> Compiled<'a> {
    pub fn of(file: &'a File) -> Option<Self> {
        if !(file.language.is_component() || file.path.contains(".svelte.")) {
            return None;
        }
        // When Svelte runs a `$:` statement depends on all the names in it.
        let enters = |it: Node| !is_function(it) && it.kind() != "labeled_statement";
        let functions = (file.tree.root_node().descendants(enters)).filter(|it| is_function(*it));
        Some(Self {
            file,
            bodies: functions.filter_map(|it| it.field("body")).collect(),
            sees_load: !file.language.hoists_constants(file.source.as_bytes()),
        })
    }

    /// The mutant's own `site` if the compiler allows it. `None` stands for that of the file.
    pub fn site(&self, mutant: &Mutant, site: Option<Site>) -> Result<Option<Site>, &'static str> {
        let is_allowed = |site: &Site| {
            let (Site::InList(start) | Site::Branch(start) | Site::Expression(start, _)) = *site;
            let is_rune =
                matches!(site, Site::Expression(..)) && self.file.source[start..].starts_with('$');
            let next = self.bodies.partition_point(|it| it.end_byte() <= start);
            let body: Range<usize> = self.bodies.get(next).map_or(0..0, Node::byte_range);
            // A mention of `$store` subscribes to it, whether that code runs or not.
            body.contains(&start) && !is_rune && !mutant.original.contains('$')
        };
        match site.filter(is_allowed) {
            None if !self.sees_load => Err("its component has no place for a probe at load time"),
            site => Ok(site),
        }
    }

    /// The probe of the file's own site, moved to where a component needs it.
    pub fn at_load(&self, probe: (usize, String)) -> (usize, String) {
        let component = self.file.language.component(self.file.source.as_bytes());
        match component.and_then(|it| it.at_load(&probe.1, self.sees_load)) {
            Some(Edit { range, text }) => (range.start, String::from_utf8_lossy(&text).into()),
            None => probe,
        }
    }

    pub fn loops(&self) -> Vec<Loop> {
        let bodies = self.bodies.iter();
        bodies
            .flat_map(|it| loops::find(*it, self.file.source))
            .collect()
    }
}
