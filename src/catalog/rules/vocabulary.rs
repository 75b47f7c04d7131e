//! The names that rules may use for one grammar: captures, fields, kinds, groups and marks.

use std::collections::BTreeMap;

use super::filter::Marks;
use super::queries::Queries;
use crate::language::{Family, Language};
use crate::text::suggest::unknown;

/// A set of nodes: those of some kinds, and those that have some marks.
#[derive(Clone, Default)]
pub struct NodeSet {
    kinds: Vec<u16>,
    marks: Marks,
}

impl NodeSet {
    pub fn contains(&self, kind: u16, marks: Marks) -> bool {
        self.marks & marks != 0 || self.kinds.contains(&kind)
    }
}

pub(crate) struct Vocabulary<'a> {
    language: &'static Language,
    /// Every kind in the family and its base, with its number if this dialect has it.
    kinds: BTreeMap<&'static str, Option<u16>>,
    pub(super) queries: &'a Queries,
    /// A mark's bit is its index here.
    marks: &'a [String],
}

impl<'a> Vocabulary<'a> {
    pub fn new(language: &'static Language, queries: &'a Queries, marks: &'a [String]) -> Self {
        assert!(marks.len() <= Marks::BITS as usize, "too many marks");
        let mut kinds = BTreeMap::new();
        for dialect in language.family.lineage().flat_map(Family::languages) {
            let grammar = &dialect.grammar;
            let named =
                (0..grammar.node_kind_count() as u16).filter(|it| grammar.node_kind_is_named(*it));
            for name in named.filter_map(|it| grammar.node_kind_for_id(it)) {
                let number = || Some(language.grammar.id_for_node_kind(name, true));
                (kinds.entry(name)).or_insert_with(|| number().filter(|it| *it != 0));
            }
        }
        Self {
            language,
            kinds,
            queries,
            marks,
        }
    }

    pub fn capture(&self, name: &str) -> Result<u32, String> {
        let found = self.queries.combined.capture_index_for_name(name);
        found.ok_or_else(|| format!("the query captures no `@{name}`"))
    }

    /// A field's number. One that only another dialect has matches nothing here.
    pub fn field(&self, name: &str) -> Result<u16, String> {
        if let Some(field) = self.language.grammar.field_id_for_name(name) {
            return Ok(field.into());
        }
        let names = |it: &'static Language| {
            (1..=it.grammar.field_count() as u16).filter_map(|id| it.grammar.field_name_for_id(id))
        };
        let languages = self.language.family.lineage().flat_map(Family::languages);
        let known: Vec<&str> = languages.flat_map(names).collect();
        let elsewhere = known.contains(&name).then_some(u16::MAX);
        elsewhere.ok_or_else(|| unknown("field", name, known))
    }

    pub fn kind(&self, name: &str) -> Option<u16> {
        self.kinds.get(name).copied().flatten()
    }

    /// A mark's bit, or 0 if this language has no such mark.
    pub fn mark(&self, name: &str) -> Marks {
        let place = self.marks.iter().position(|it| it == name);
        place.map_or(0, |place| 1 << place)
    }

    /// The nodes that these names stand for. Each is a group, a `*` with an ending, a mark or a kind.
    pub fn node_set<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<NodeSet, String> {
        let groups = &self.language.family.groups;
        let mut set = NodeSet::default();
        for name in names {
            if let Some(members) = groups.get(name) {
                let group = self.node_set(members.iter().map(String::as_str))?;
                set.kinds.extend(group.kinds);
            } else if let Some(ending) = name.strip_prefix('*') {
                let kinds = self.kinds.iter().filter(|it| it.0.ends_with(ending));
                set.kinds.extend(kinds.filter_map(|it| *it.1));
            } else if self.mark(name) != 0 {
                set.marks |= self.mark(name);
            } else if let Some(kind) = self.kinds.get(name) {
                set.kinds.extend(kind);
            } else {
                let ours = groups.keys().chain(self.marks).map(String::as_str);
                let known = ours.chain(self.kinds.keys().copied());
                return Err(unknown("kind of node", name, known));
            }
        }
        Ok(set)
    }
}
