//! Finding the kills of tests that look for a phrase in a source's text.
//!
//! Such a test does not notice a comment at the end of the file. It does fail when the place of a
//! mutant is only spaced otherwise, or when the mutant's text stands in a comment.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{OnDisk, Types, type_checks};
use crate::catalog::{Mutant, Source};
use crate::error::Result;
use crate::language::Edit;
use crate::project::TestLine;
use crate::suite::{Distrust, TestId};
use crate::workspace::Outcome;
use crate::workspace::baseline::{steps, trust};
use crate::workspace::test_run::{Original, Reporting};

/// In a node whose kind has one of these words, a space may mean something.
const VERBATIM: [&str; 7] = [
    "string",
    "template_",
    "literal",
    "regex",
    "jsx",
    "preproc",
    "comment",
];

impl OnDisk<'_> {
    /// What the tests say when only the text at the places of `mutants` is changed.
    pub(super) fn try_respaced(&mut self, mutants: &[&Mutant], line: &TestLine) -> Result<Outcome> {
        let mut mutants = mutants.to_vec();
        mutants.sort_by_key(|it| &it.file);
        for in_file in mutants.chunk_by(|a, b| a.file == b.file) {
            let file = &*in_file[0].file;
            let source = &self.context.catalog.sources[file];
            let mut text = respaced(source, in_file);
            if self.types == Types::Unchecked {
                text = type_checks::unchecked(source.language, &text);
            }
            trust::write_keeping_time(self.sandbox, file, &text)?;
        }
        let (reporting, limit) = (Reporting::of(self.context), 10 * self.context.time_limit()?);
        let test_run = self.run_tests(line, &Original, reporting, limit)?;
        steps::keep_caches(self.sandbox)?;
        Ok(test_run.outcome(self.context.tests, false))
    }

    /// Those of `killers` that fail when only the text at the places of `mutants` is changed.
    pub(super) fn phrase_readers(
        &mut self,
        mutants: &[&Mutant],
        line: &TestLine,
        killers: &[TestId],
    ) -> Result<Vec<TestId>> {
        let Outcome::Failed(_, mut readers) = self.try_respaced(mutants, line)? else {
            return Ok(Vec::new());
        };
        readers.retain(|it| killers.contains(it));
        if !readers.is_empty() {
            // A test that has begun to fail on everything must stop the run.
            self.time_original(line)?;
        }
        for test in &readers {
            (self.context.note)(&Distrust::ReadsSource.note(test));
        }
        Ok(readers)
    }
}

/// `source` with one more space between the tokens of each mutant's place, and with the mutated
/// lines in comments at its end.
fn respaced(source: &Source, mutants: &[&Mutant]) -> Vec<u8> {
    let (bytes, tree, mut places) = (&source.bytes, source.parse(), BTreeSet::new());
    let mut comments = Vec::new();
    for mutant in mutants {
        add_gaps(tree.root_node(), mutant, &mut places);
        let before = bytes[..mutant.start_byte].rsplit(|it| *it == b'\n').next();
        let after = bytes[mutant.end_byte..].split(|it| *it == b'\n').next();
        let replacement = mutant.replacement_bytes();
        let lines = [
            before.unwrap_or_default(),
            &replacement,
            after.unwrap_or_default(),
        ]
        .concat();
        for line in lines.split(|it| b"\r\n".contains(it)) {
            // The full stop keeps a backslash from joining lines.
            let line = format!("{}.", String::from_utf8_lossy(line));
            comments.extend(format!("\n{}", trust::comment(source, &line)).bytes());
        }
    }
    let text = Edit::apply_all(bytes, places.into_iter().map(|it| Edit::insert(it, " ")));
    comments.push(b'\n');
    source.language.with_lines(&text, &comments)
}

/// Adds the places in and beside the mutant where one node follows another on the same line.
fn add_gaps(root: Node, mutant: &Mutant, places: &mut BTreeSet<usize>) {
    let touches =
        |node: &Node| node.start_byte() <= mutant.end_byte && mutant.start_byte <= node.end_byte();
    let mut open = vec![root];
    while let Some(node) = open.pop() {
        if node.is_error() || VERBATIM.iter().any(|it| node.kind().contains(it)) {
            continue;
        }
        let children = Vec::from_iter(node.children(&mut node.walk()));
        for pair in children.windows(2) {
            let is_one_line = pair[0].end_position().row == pair[1].start_position().row;
            let is_near =
                pair[0].end_byte() <= mutant.end_byte && mutant.start_byte <= pair[1].start_byte();
            if is_one_line && is_near && pair.iter().all(|it| !it.byte_range().is_empty()) {
                places.insert(pair[1].start_byte());
            }
        }
        open.extend(children.into_iter().filter(touches));
    }
}
