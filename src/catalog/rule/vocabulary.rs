//! The names that rules may use for one grammar: captures, fields, kinds, groups and marks.

use std::collections::{BTreeMap, HashMap};

use crate::language::Language;
use crate::text::suggest::unknown;

/// A set of nodes: those of some kinds, and those that bear some marks.
#[derive(Clone, Default)]
pub(in crate::catalog) struct Class {
    kinds: Vec<u16>,
    marks: u64,
}

impl Class {
    pub(in crate::catalog) fn contains(&self, kind: u16, marks: u64) -> bool {
        self.marks & marks != 0 || self.kinds.contains(&kind)
    }
}

pub(in crate::catalog) struct Vocabulary {
    language: &'static Language,
    /// Every kind in the family, with its number if this dialect has it.
    kinds: BTreeMap<&'static str, Option<u16>>,
    captures: HashMap<String, u32>,
    /// A mark's bit is its place here.
    marks: Vec<String>,
}

impl Vocabulary {
    pub(in crate::catalog) fn new(
        language: &'static Language,
        captures: &[&str],
        marks: Vec<String>,
    ) -> Self {
        assert!(marks.len() <= 64, "marks are bits of a u64");
        let mut kinds = BTreeMap::new();
        for dialect in language.family.languages() {
            let grammar = &dialect.grammar;
            let named =
                (0..grammar.node_kind_count() as u16).filter(|it| grammar.node_kind_is_named(*it));
            for name in named.filter_map(|it| grammar.node_kind_for_id(it)) {
                let number = || Some(language.grammar.id_for_node_kind(name, true));
                kinds
                    .entry(name)
                    .or_insert_with(|| number().filter(|it| *it != 0));
            }
        }
        let captures = captures.iter().map(|it| it.to_string()).zip(0..).collect();
        Self {
            language,
            kinds,
            captures,
            marks,
        }
    }

    pub(super) fn capture(&self, name: &str) -> Result<u32, String> {
        let found = self.captures.get(name).copied();
        found.ok_or_else(|| format!("the query captures no `@{name}`"))
    }

    /// A field's number. One that only another dialect has matches nothing here.
    pub(in crate::catalog) fn field(&self, name: &str) -> Result<u16, String> {
        if let Some(field) = self.language.grammar.field_id_for_name(name) {
            return Ok(field.into());
        }
        let names = |it: &'static Language| {
            (1..=it.grammar.field_count() as u16).filter_map(|id| it.grammar.field_name_for_id(id))
        };
        let known: Vec<&str> = self.language.family.languages().flat_map(names).collect();
        let elsewhere = known.contains(&name).then_some(u16::MAX);
        elsewhere.ok_or_else(|| unknown("field", name, known))
    }

    pub(in crate::catalog) fn kind(&self, name: &str) -> Option<u16> {
        self.kinds.get(name).copied().flatten()
    }

    /// A mark's bit, or 0 if this language has no such mark.
    pub(in crate::catalog) fn mark(&self, name: &str) -> u64 {
        let place = self.marks.iter().position(|it| it == name);
        place.map_or(0, |place| 1 << place)
    }

    pub(in crate::catalog) fn class<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Class, String> {
        let groups = &self.language.family.groups;
        let mut class = Class::default();
        for name in names {
            if let Some(members) = groups.get(name) {
                class
                    .kinds
                    .extend(self.class(members.iter().map(String::as_str))?.kinds);
            } else if let Some(ending) = name.strip_prefix('*') {
                let kinds = self.kinds.iter().filter(|it| it.0.ends_with(ending));
                class.kinds.extend(kinds.filter_map(|it| *it.1));
            } else if self.mark(name) != 0 {
                class.marks |= self.mark(name);
            } else if let Some(kind) = self.kinds.get(name) {
                class.kinds.extend(kind);
            } else {
                let ours = groups.keys().chain(&self.marks).map(String::as_str);
                return Err(unknown(
                    "kind of node",
                    name,
                    ours.chain(self.kinds.keys().copied()),
                ));
            }
        }
        Ok(class)
    }
}
