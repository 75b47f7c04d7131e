//! A missed mutant, placed in its source for recording.

use std::collections::HashMap;
use std::sync::Arc;

use tree_sitter::Node;

use super::condition;
use super::instrument::{self, Plan, Probe};
use super::log::{Call, Log};
use crate::catalog::{Catalog, Source};
use crate::language::syntax::SyntaxNode;
use crate::report::evidence::Evidence;
use crate::report::{Judged, Report};
use crate::verdict::Status;

pub(super) struct Subject<'a> {
    /// Its place in the report.
    pub index: usize,
    pub judged: &'a Judged,
    pub source: &'a Source,
    /// What the syntax alone says.
    pub from_syntax: Evidence,
    pub function: Option<Function>,
    pub probe: Option<Probe>,
    pub is_in_signature: bool,
    pub is_recordable: bool,
}

pub(super) struct Function {
    pub id: usize,
    start: usize,
    pub name: String,
}

/// Numbers for functions and probes, so that mutants in one place share one.
#[derive(Default)]
struct Numbers(HashMap<(Arc<str>, usize), usize>);

impl Numbers {
    fn of(&mut self, file: &Arc<str>, node: Node) -> usize {
        let next = self.0.len();
        *self.0.entry((file.clone(), node.id())).or_insert(next)
    }
}

/// The mutants at these places of the report, which are in its order.
pub(super) fn locate<'a>(
    catalog: &'a Catalog,
    report: &'a Report,
    wanted: &[usize],
) -> Vec<Subject<'a>> {
    let (mut subjects, mut numbers) = (Vec::new(), Numbers::default());
    let file_of = |index: &usize| &report.mutants()[*index].mutant.file;
    for indices in wanted.chunk_by(|a, b| file_of(a) == file_of(b)) {
        let Some(source) = catalog.sources.get(file_of(&indices[0])) else {
            continue;
        };
        let tree = source.parse();
        subjects.extend(indices.iter().filter_map(|&index| {
            let judged = &report.mutants()[index];
            Subject::new(index, judged, source, tree.root_node(), &mut numbers)
        }));
    }
    subjects
}

impl<'a> Subject<'a> {
    fn new(
        index: usize,
        judged: &'a Judged,
        source: &'a Source,
        top: Node,
        numbers: &mut Numbers,
    ) -> Option<Self> {
        let (mutant, bytes) = (&judged.mutant, &source.bytes);
        // A hand-written change may take in the blanks around it.
        let old = bytes.get(mutant.start_byte..mutant.end_byte)?;
        let start = mutant.end_byte - old.trim_ascii_start().len();
        let changed = top.descendant_for_byte_range(start, start + old.trim_ascii().len())?;
        let place =
            instrument::instrumenter_for(source.language).map(|it| instrument::place(it, changed));
        let function = place.as_ref().and_then(|it| it.function);
        let function = function.map(|node| Function {
            id: numbers.of(&mutant.file, node),
            start: node.start_byte(),
            name: name(node, bytes, &mutant.scope),
        });
        let probe = place.as_ref().and_then(|it| it.probe);
        let probe = probe.map(|(node, is_value)| Probe {
            id: numbers.of(&mutant.file, node),
            range: node.span(),
            is_value,
            function: function.as_ref().map(|it| it.id),
        });
        let is_within = start == mutant.start_byte && mutant.end_byte <= changed.end_byte();
        let from_syntax = Evidence {
            path: condition::path(changed, bytes, judged.missed.as_ref()?.scope_bytes[0]),
            condition: is_within
                .then(|| condition::at_change(mutant, changed, bytes))
                .flatten(),
            ..Evidence::default()
        };
        Some(Self {
            index,
            judged,
            source,
            from_syntax,
            is_in_signature: place.as_ref().is_some_and(|it| it.is_in_signature),
            is_recordable: (function.is_some() || probe.is_some()) && mutant.also.is_empty(),
            function,
            probe,
        })
    }

    pub fn add_to(&self, plan: &mut Plan) {
        let function = self.function.as_ref().map(|it| (it.id, it.start));
        plan.probes.extend(self.probe.clone().map(|it| (it.id, it)));
        plan.functions.extend(function);
    }

    /// The mutated file, and the plan for it.
    pub fn mutated(&self) -> (Vec<u8>, Plan) {
        let (mutant, original) = (&self.judged.mutant, &self.source.bytes);
        let (bytes, mut plan) = (mutant.apply(original), Plan::default());
        self.add_to(&mut plan);
        plan.probes
            .retain(|_, it| it.is_value && mutant.end_byte <= it.range.end);
        for probe in plan.probes.values_mut() {
            probe.range.end = probe.range.end + bytes.len() - original.len();
        }
        (bytes, plan)
    }

    pub fn is_reached_in(&self, log: &Log) -> bool {
        let is_seen = match (&self.probe, &self.function) {
            (Some(probe), _) => log.reached.contains(&probe.id),
            (None, function) => function.iter().any(|it| log.entered.contains(&it.id)),
        };
        // A probe may take in more than the change.
        is_seen && self.judged.verdict.status != Status::NoCoverage
    }

    pub fn calls<'b>(&self, log: &'b Log) -> &'b [Call] {
        (self.function.as_ref()).map_or(&[], |it| log.calls(it.id))
    }

    pub fn runs_in(&self, call: &Call) -> bool {
        (self.probe.as_ref()).is_none_or(|it| call.probes.contains_key(&it.id))
    }
}

/// The name by which a caller calls the function.
fn name(function: Node, source: &[u8], scope: &str) -> String {
    let holder = function.parent().and_then(|parent| {
        let fields = ["name", "key", "left", "property"];
        fields.iter().find_map(|it| parent.field(it))
    });
    let name = function.field("name").or(holder);
    let name = name.map_or("(anonymous)".into(), |it| it.text_in(source));
    let mut outward = scope.rsplit('.').skip(1);
    match name.rsplit('.').next().unwrap_or_default() {
        own @ ("__init__" | "constructor") => outward.next().unwrap_or(own).into(),
        own => own.into(),
    }
}
