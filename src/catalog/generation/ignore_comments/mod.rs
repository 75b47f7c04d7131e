//! Comments by which users set mutants aside, such as `mutgrade: ignore`.

mod mutators;
mod peers;

use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::{Regex, regex};

use crate::catalog::rules::MarkedTree;
use crate::language::Runtime;
use crate::text::lines::{Lines, line_start};
use crate::text::suggest::unknown;
use crate::verdict::{Status, Verdict};
pub(super) use mutators::Change;
use mutators::Mutator;

const DIRECTIVES: &str =
    "ignore ignore-next-line ignore-function ignore-start ignore-end ignore-file";

/// It captures the directive, the operators in brackets, and the rest of the line.
fn directive() -> &'static Regex {
    regex!(r"(?i-u)(?:^|[#/*])\s*mutgrade\s*:\s*([\w-]+)[ \t]*(?:\[([^\]]*)\])?([^\r\n]*)")
}

/// Which mutants a comment is about.
#[derive(Clone)]
enum Covered {
    /// An empty list means all operators.
    Operators(Vec<String>),
    Mutator(&'static Mutator),
    /// Those that another tool has no name for.
    NoneOf(&'static [Mutator]),
}

impl Covered {
    const ALL: Self = Self::Operators(Vec::new());

    fn has(&self, change: Change) -> bool {
        match self {
            Self::Operators(all) => all.is_empty() || all.iter().any(|it| it == change.operator),
            Self::Mutator(mutator) => mutator.makes(change),
            Self::NoneOf(mutators) => !mutators.iter().any(|it| it.makes(change)),
        }
    }

    /// The name of its mutator, which is empty if it has none.
    fn name(&self) -> &'static str {
        match self {
            Self::Mutator(mutator) => &mutator.name,
            _ => "",
        }
    }
}

#[derive(Clone)]
struct IgnoreComment {
    /// Where the comment starts. Of several that cover a mutant, the last gives the reason.
    offset: usize,
    /// It covers each mutant that starts in these bytes.
    range: Range<usize>,
    covered: Covered,
    reason: String,
}

pub(super) struct IgnoreComments {
    /// Those whose range starts after the last mutant asked about, with the nearest last.
    ahead: Vec<IgnoreComment>,
    /// Those whose range holds that mutant.
    open: Vec<IgnoreComment>,
}

impl IgnoreComments {
    /// `known` names every operator. `warn` is given a line number and what is wrong there.
    pub fn new(
        tree: &MarkedTree,
        lines: &Lines,
        known: &[String],
        mut warn: impl FnMut(usize, &str),
    ) -> Self {
        let source = tree.syntax.source;
        let (mut all, mut unclosed) = (Vec::<IgnoreComment>::new(), Vec::new());
        for comment in &tree.syntax.comments {
            let Some(found) = directive().captures(&source[comment.clone()]) else {
                continue;
            };
            let line = lines.line(comment.start);
            let name = found[1].to_str_lossy().to_lowercase();
            let range = match name.as_str() {
                "ignore" => line_meant(tree, lines, comment),
                "ignore-next-line" => next_line(tree, comment),
                "ignore-function" => function(tree, lines, comment),
                "ignore-file" => Some(0..source.len()),
                "ignore-start" => {
                    unclosed.push((all.len(), line));
                    Some(comment.start..source.len())
                }
                "ignore-end" => {
                    match unclosed.pop() {
                        Some((start, _)) => all[start].range.end = comment.start,
                        None => warn(line, "this `ignore-end` follows no `ignore-start`"),
                    }
                    continue;
                }
                _ => {
                    warn(
                        line,
                        &unknown("mutgrade comment", &name, DIRECTIVES.split(' ')),
                    );
                    continue;
                }
            };
            let Some(range) = range else {
                warn(
                    line,
                    &format!("this `{name}` comment has no code to apply to"),
                );
                continue;
            };
            let rest = found[3].to_str_lossy();
            let (operators, rest) = match found.get(2) {
                Some(names) => (words(&names.as_bytes().to_str_lossy()), &*rest),
                None => leading_operators(&rest, known),
            };
            for name in operators.iter().filter(|it| !known.contains(it)) {
                warn(
                    line,
                    &unknown("operator", name, known.iter().map(String::as_str)),
                );
            }
            all.push(IgnoreComment {
                offset: comment.start,
                range,
                covered: Covered::Operators(operators),
                reason: reason(rest, line),
            });
        }
        let cause = "this `ignore-start` has no `ignore-end`, so it holds to the end of the file";
        unclosed.iter().for_each(|(_, line)| warn(*line, cause));
        all.extend(peers::read(tree, lines, &mut warn));
        all.sort_by_key(|it| Reverse(it.range.start));
        let (ahead, open) = (all, Vec::new());
        Self { ahead, open }
    }

    /// The verdict `ignored`, if a comment covers this mutant. Mutants must come in order of `start`.
    pub fn verdict(&mut self, start: usize, change: Change) -> Option<Box<Verdict>> {
        while let Some(next) = self.ahead.pop_if(|it| it.range.start <= start) {
            self.open.push(next);
        }
        self.open.retain(|it| start < it.range.end);
        let applies = |it: &&IgnoreComment| it.covered.has(change);
        let last = self
            .open
            .iter()
            .filter(applies)
            .max_by_key(|it| it.offset)?;
        Some(Verdict::because(Status::Ignored, &last.reason).into())
    }
}

/// The numbers of the lines that look like such a comment.
pub fn lines(runtime: Runtime, source: &[u8]) -> impl Iterator<Item = usize> {
    let numbered = source.lines().zip(1..);
    let is_one = move |line| directive().is_match(line) || peers::directive(runtime).is_match(line);
    numbered.filter_map(move |(line, number)| is_one(line).then_some(number))
}

fn words(list: &str) -> Vec<String> {
    Vec::from_iter(list.replace(',', " ").split_whitespace().map(String::from))
}

/// The operators that follow a directive without brackets, as in `ignore: a, b`, and the rest.
///
/// A name that is nearly an operator's counts too, so that it gets a warning and does not pass for
/// a reason to ignore them all.
fn leading_operators<'t>(mut text: &'t str, known: &[String]) -> (Vec<String>, &'t str) {
    let mut operators = Vec::new();
    loop {
        let rest = text.trim_start_matches([' ', '\t', ':', '=', ',', '(', ')', '[', ']']);
        let is_in_name = |it: char| it.is_alphanumeric() || it == '-' || it == '_';
        let (word, after) = rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()));
        let is_near = |name: &String| {
            name == word || word.contains(['-', '_']) && strsim::osa_distance(name, word) <= 2
        };
        if !known.iter().any(is_near) {
            let rest = if operators.is_empty() { text } else { rest };
            return (operators, rest);
        }
        operators.push(word.into());
        text = after;
    }
}

fn reason(text: &str, line: usize) -> String {
    let text = text.trim().trim_end_matches("*/");
    match text.trim_start_matches(['-', ':']).trim() {
        "" => format!("the comment on line {line}"),
        given => given.into(),
    }
}

fn line_around(source: &[u8], at: usize) -> Range<usize> {
    let length = source[at..].find_byte(b'\n');
    line_start(source, at)..length.map_or(source.len(), |it| at + it)
}

fn stands_alone(source: &[u8], lines: &Lines, comment: &Range<usize>) -> bool {
    let after = &source[comment.end..line_around(source, comment.end).end];
    // JSX writes a comment in braces.
    matches!(
        (lines.before(comment.start).trim(), after.trim()),
        (b"", b"") | (b"{", b"}")
    )
}

/// The comment's own line if that holds code, or else the next line that does.
fn line_meant(tree: &MarkedTree, lines: &Lines, comment: &Range<usize>) -> Option<Range<usize>> {
    match stands_alone(tree.syntax.source, lines, comment) {
        true => next_line(tree, comment),
        false => Some(line_around(tree.syntax.source, comment.start)),
    }
}

/// The next line that holds code.
fn next_line(tree: &MarkedTree, comment: &Range<usize>) -> Option<Range<usize>> {
    let syntax = &tree.syntax;
    let first = syntax.first_from(line_around(syntax.source, comment.end).end)?;
    Some(line_around(syntax.source, syntax.range(first).start))
}

/// The function that starts on the comment's line or just below it, or else the one around it.
fn function(tree: &MarkedTree, lines: &Lines, comment: &Range<usize>) -> Option<Range<usize>> {
    let syntax = &tree.syntax;
    let starting_on = |line: Range<usize>| {
        let first = syntax.first_from(line.start)?;
        let on_line =
            (first..syntax.nodes.len()).take_while(|it| syntax.range(*it).start < line.end);
        // Decorators and `template` lines come before the function's own first line.
        let mut siblings = std::iter::successors(Some(first), |it| syntax.next_sibling(*it));
        let decorated = siblings.find(|it| !syntax.text(*it).starts_with(b"@"));
        let inner = syntax.children(first).last();
        let function = on_line
            .chain(inner)
            .chain(decorated)
            .find(|it| tree.is_function(*it))?;
        Some(line.start..syntax.range(function).end)
    };
    line_meant(tree, lines, comment)
        .and_then(starting_on)
        .or_else(|| {
            let before = syntax.covering(&(comment.start..comment.start));
            let own = tree.is_function(before).then_some(before);
            Some(syntax.range(own.or(tree.function_around(before))?))
        })
}
