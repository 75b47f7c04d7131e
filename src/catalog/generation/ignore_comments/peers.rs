//! The comments by which StrykerJS, mutmut and Mull set mutants aside, each in its own language.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::{Captures, Regex, regex};

use super::mutators::{MULL, Mutator, STRYKER};
use super::{Covered, IgnoreComment, line_around, next_line, reason, stands_alone};
use crate::catalog::rules::MarkedTree;
use crate::language::Runtime;
use crate::text::lines::{Lines, line_start};
use crate::text::suggest::unknown;

/// The pattern of the comments of the tool for this code.
pub(super) fn directive(runtime: Runtime) -> &'static Regex {
    match runtime {
        Runtime::Node => regex!(
            r"(?-u)(?:^|/[/*])\s*Stryker (disable|restore)( next-line)? ([a-zA-Z, ]+)(?::([^\r\n]*))?"
        ),
        Runtime::Python => {
            regex!(
                r"(?-u)# ?pragma:[^\r\n]*?no mutate[: ]*(?:(block|start|end)(?:[\s,]|$))?([^\r\n]*)"
            )
        }
        Runtime::Native => {
            regex!(
                r"(?-u)\bmull-(off|on|ignore-next|ignore)\b(?::[ \t]*(\w+(?:[ \t]*,[ \t]*\w+)*))?([^\r\n]*)"
            )
        }
    }
}

struct Reader<'a, 't> {
    tree: &'a MarkedTree<'t>,
    lines: &'a Lines<'a>,
    warn: &'a mut dyn FnMut(usize, &str),
    all: Vec<IgnoreComment>,
    /// Those of `all` that hold until a later comment ends them, by the name of their mutator.
    open: BTreeMap<&'static str, usize>,
}

pub(super) fn read(
    tree: &MarkedTree,
    lines: &Lines,
    warn: &mut dyn FnMut(usize, &str),
) -> Vec<IgnoreComment> {
    let (all, open, runtime) = (Vec::new(), BTreeMap::new(), tree.family.runtime);
    let mut reader = Reader {
        tree,
        lines,
        warn,
        all,
        open,
    };
    for comment in &tree.syntax.comments {
        let Some(found) = directive(runtime).captures(&tree.syntax.source[comment.clone()]) else {
            continue;
        };
        match runtime {
            Runtime::Node => reader.stryker(comment, &found),
            Runtime::Python => reader.mutmut(comment, &found),
            Runtime::Native => reader.mull(comment, &found),
        }
    }
    reader.all
}

fn group<'t>(found: &Captures<'t>, index: usize) -> &'t [u8] {
    found.get(index).map_or(b"", |it| it.as_bytes())
}

impl Reader<'_, '_> {
    fn stryker(&mut self, comment: &Range<usize>, found: &Captures) {
        let is_restore = group(found, 1) == b"restore";
        let mut names = group(found, 3).split_str(",");
        let all = match names.any(|it| it.trim().eq_ignore_ascii_case(b"all")) {
            true => Vec::from_iter(
                STRYKER
                    .iter()
                    .map(Covered::Mutator)
                    .chain([Covered::NoneOf(&STRYKER)]),
            ),
            false => self.mutators(comment, group(found, 3), &STRYKER),
        };
        // Its "next line" is that of the next code, which may be the comment's own.
        let syntax = &self.tree.syntax;
        let next = syntax
            .first_from(comment.end)
            .map_or(comment.end, |it| syntax.range(it).start);
        let line = found.get(2).map(|_| line_around(syntax.source, next));
        for covered in all {
            match (is_restore, &line) {
                (false, Some(line)) => self.add(comment, line.clone(), covered, group(found, 4)),
                (false, None) => self.start(comment, comment.start, covered, group(found, 4)),
                (true, None) => _ = self.end(covered.name(), comment.start),
                (true, Some(line)) => {
                    if let Some(mut rest) = self.end(covered.name(), line.start).cloned() {
                        rest.range = line.end..syntax.source.len();
                        self.open.insert(covered.name(), self.all.len());
                        self.all.push(rest);
                    }
                }
            }
        }
    }

    fn mutmut(&mut self, comment: &Range<usize>, found: &Captures) {
        let (syntax, why) = (&self.tree.syntax, group(found, 2));
        let line = line_around(syntax.source, comment.start);
        match group(found, 1) {
            b"start" => return self.start(comment, line.start, Covered::ALL, why),
            b"end" => {
                self.end(Covered::ALL.name(), line.end);
                return;
            }
            _ => self.add(comment, line.clone(), Covered::ALL, why),
        }
        // At the end of a statement or a header of several lines, it stands for the first line too.
        let before = self.lines.before(comment.start).trim_ascii_end().len();
        let last_token =
            (before > 0).then(|| comment.start - self.lines.before(comment.start).len() + before);
        let statement = last_token.and_then(|end| {
            let token = syntax.covering(&(end - 1..end));
            let around = std::iter::once(token)
                .chain(syntax.ancestors(token))
                .find(|it| self.tree.is_statement(*it))?;
            let is_header = syntax.text(token) == b":" && syntax.parent(token) == Some(around);
            (is_header || syntax.range(around).end == end)
                .then(|| (syntax.range(around).start, is_header))
        });
        if let Some((start, _)) = statement {
            self.add(
                comment,
                line_around(syntax.source, start),
                Covered::ALL,
                why,
            );
        }
        let start = match statement {
            Some((start, true)) => start,
            _ if stands_alone(syntax.source, self.lines, comment) => comment.start,
            _ => return,
        };
        if let Some(next) = syntax
            .first_from(comment.end)
            .filter(|_| group(found, 1) == b"block")
        {
            let block = syntax.parent(next).filter(|_| self.tree.is_statement(next));
            let indentation = |at: usize| at - line_start(syntax.source, at);
            if indentation(syntax.range(next).start) >= self.lines.before(start).len() {
                let end = syntax.range(block.unwrap_or(next)).end;
                self.add(comment, start..end, Covered::ALL, why);
            }
        }
    }

    fn mull(&mut self, comment: &Range<usize>, found: &Captures) {
        let (line, why) = (
            line_around(self.tree.syntax.source, comment.start),
            group(found, 3),
        );
        let all = match group(found, 2) {
            b"" => vec![Covered::ALL],
            names => self.mutators(comment, names, &MULL),
        };
        if group(found, 1) == b"on" {
            for index in std::mem::take(&mut self.open).into_values() {
                self.all[index].range.end = line.end;
            }
        }
        for covered in all {
            match (group(found, 1), next_line(self.tree, comment)) {
                (b"off", _) => self.start(comment, line.start, covered, why),
                (b"ignore", _) => self.add(comment, line.clone(), covered, why),
                (b"ignore-next", Some(next)) => self.add(comment, next, covered, why),
                _ => {}
            }
        }
    }

    /// The mutators in a list with commas. A name that the tool does not have gets a warning.
    fn mutators(
        &mut self,
        comment: &Range<usize>,
        list: &[u8],
        known: &'static [Mutator],
    ) -> Vec<Covered> {
        let names = list.split_str(",").map(|it| it.trim().to_str_lossy());
        let find = |name: std::borrow::Cow<str>| {
            let found = known.iter().find(|it| it.name.eq_ignore_ascii_case(&name));
            if found.is_none() {
                let cause = unknown("mutator", &name, known.iter().map(|it| &*it.name));
                (self.warn)(self.lines.line(comment.start), &cause);
            }
            found.map(Covered::Mutator)
        };
        names.filter(|it| !it.is_empty()).filter_map(find).collect()
    }

    fn add(&mut self, comment: &Range<usize>, range: Range<usize>, covered: Covered, why: &[u8]) {
        self.all.push(IgnoreComment {
            offset: comment.start,
            range,
            covered,
            reason: reason(&why.to_str_lossy(), self.lines.line(comment.start)),
        });
    }

    /// Ignores mutants from `from` until a comment says otherwise, or else to the end of the file.
    fn start(&mut self, comment: &Range<usize>, from: usize, covered: Covered, why: &[u8]) {
        self.end(covered.name(), from);
        self.open.insert(covered.name(), self.all.len());
        self.add(comment, from..self.tree.syntax.source.len(), covered, why);
    }

    fn end(&mut self, name: &str, at: usize) -> Option<&IgnoreComment> {
        let ended = &mut self.all[self.open.remove(name)?];
        ended.range.end = at;
        Some(ended)
    }
}
