//! Comments by which users set mutants aside: `mutgrade: ignore` and its kin.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::outline::Outline;
use crate::text::lines::{Lines, line_start};
use crate::text::suggest::unknown;
use crate::verdict::{Status, Verdict};

const DIRECTIVES: [&str; 6] = [
    "ignore",
    "ignore-next-line",
    "ignore-function",
    "ignore-start",
    "ignore-end",
    "ignore-file",
];

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)(?:^|[#/*])\s*mutgrade\s*:\s*([\w-]+)[ \t]*(?:\[([^\]]*)\])?([^\r\n]*)";
    Regex::new(pattern).expect("valid")
});

struct Suppression {
    /// It holds for each mutant that starts in these bytes.
    range: Range<usize>,
    /// All of them when empty.
    operators: Vec<String>,
    reason: String,
}

/// Each with its place among the file's comments, since the last one gives the reason.
pub(super) struct Suppressions {
    /// Those that start after the last mutant asked about, the nearest last.
    ahead: Vec<(usize, Suppression)>,
    open: Vec<(usize, Suppression)>,
}

impl Suppressions {
    pub(super) fn new(
        path: &str,
        file: &Outline,
        lines: &Lines,
        warnings: &mut Vec<String>,
    ) -> Self {
        let source = file.syntax.source;
        let (mut all, mut open) = (Vec::<Suppression>::new(), Vec::new());
        for comment in &file.syntax.comments {
            let Some(found) = DIRECTIVE.captures(&source[comment.clone()]) else {
                continue;
            };
            let line = lines.line(comment.start);
            let mut warn = |cause: String| warnings.push(format!("{path}:{line}: {cause}"));
            let name = found[1].to_str_lossy().to_lowercase();
            let range = match name.as_str() {
                "ignore" if !stands_alone(source, lines, comment) => {
                    Some(line_around(source, comment.start))
                }
                "ignore" | "ignore-next-line" => next_line(file, comment),
                "ignore-function" => function(file, lines, comment),
                "ignore-file" => Some(0..source.len()),
                "ignore-start" => {
                    open.push((all.len(), line));
                    Some(comment.start..source.len())
                }
                "ignore-end" => {
                    match open.pop() {
                        Some((start, _)) => all[start].range.end = comment.start,
                        None => warn("this `ignore-end` follows no `ignore-start`".into()),
                    }
                    continue;
                }
                _ => {
                    warn(unknown("mutgrade comment", &name, DIRECTIVES));
                    continue;
                }
            };
            let Some(range) = range else {
                warn(format!("this `{name}` comment has no code to apply to"));
                continue;
            };
            let rest = found[3].to_str_lossy();
            let (operators, rest) = match found.get(2) {
                Some(names) => (words(&names.as_bytes().to_str_lossy()), &*rest),
                None => leading_operators(&rest, &file.matcher.operator_names),
            };
            let known = || file.matcher.operator_names.iter().map(String::as_str);
            for name in operators
                .iter()
                .filter(|name| !known().any(|it| it == *name))
            {
                warn(unknown("operator", name, known()));
            }
            let reason = reason(rest, line);
            all.push(Suppression {
                range,
                operators,
                reason,
            });
        }
        for (_, line) in open {
            let cause =
                "this `ignore-start` has no `ignore-end`, so it holds to the end of the file";
            warnings.push(format!("{path}:{line}: {cause}"));
        }
        let mut ahead = Vec::from_iter(all.into_iter().enumerate());
        ahead.sort_by_key(|(_, it)| std::cmp::Reverse(it.range.start));
        let open = Vec::new();
        Self { ahead, open }
    }

    /// Ask in order of `start`.
    pub(super) fn verdict(&mut self, start: usize, operator: &str) -> Option<Box<Verdict>> {
        while let Some(next) = self.ahead.pop_if(|(_, it)| it.range.start <= start) {
            self.open.push(next);
        }
        self.open.retain(|(_, it)| start < it.range.end);
        let names = |it: &Suppression| {
            it.operators.is_empty() || it.operators.iter().any(|it| it == operator)
        };
        let holding = self.open.iter().filter(|(_, it)| names(it));
        let (_, found) = holding.max_by_key(|(place, _)| *place)?;
        Some(Verdict::because(Status::Ignored, &found.reason).into())
    }
}

/// The numbers of the lines that look like such a comment.
pub(super) fn comment_lines(source: &[u8]) -> impl Iterator<Item = usize> {
    let numbered = source.lines().zip(1..);
    numbered
        .filter(|it| DIRECTIVE.is_match(it.0))
        .map(|it| it.1)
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
    match text
        .trim()
        .trim_end_matches("*/")
        .trim_start_matches(['-', ':'])
        .trim()
    {
        "" => format!("the comment on line {line}"),
        given => given.into(),
    }
}

fn line_around(source: &[u8], at: usize) -> Range<usize> {
    let start = line_start(source, at);
    start
        ..source[at..]
            .find_byte(b'\n')
            .map_or(source.len(), |it| at + it)
}

fn stands_alone(source: &[u8], lines: &Lines, comment: &Range<usize>) -> bool {
    let after = &source[comment.end..line_around(source, comment.end).end];
    // JSX writes a comment in braces.
    matches!(
        (lines.before(comment.start).trim(), after.trim()),
        (b"", b"") | (b"{", b"}")
    )
}

/// The next line that holds code.
fn next_line(file: &Outline, comment: &Range<usize>) -> Option<Range<usize>> {
    let syntax = &file.syntax;
    let first = syntax.first_from(line_around(syntax.source, comment.end).end)?;
    Some(line_around(syntax.source, syntax.range(first).start))
}

/// The function that starts on the comment's line or just below it, or else the one around it.
fn function(file: &Outline, lines: &Lines, comment: &Range<usize>) -> Option<Range<usize>> {
    let syntax = &file.syntax;
    let starting_on = |line: Range<usize>| {
        let first = syntax.first_from(line.start)?;
        let mut on_line =
            (first..syntax.nodes.len()).take_while(|it| syntax.range(*it).start < line.end);
        let own = on_line.find(|it| file.is_function(*it));
        // Decorators and `template` lines come before the function's own first line.
        let mut siblings = std::iter::successors(Some(first), |it| syntax.next_sibling(*it));
        let decorated = siblings.find(|it| !syntax.text(*it).starts_with(b"@"));
        let inner = syntax.children(first).last();
        let wrapped = || {
            [inner, decorated]
                .into_iter()
                .flatten()
                .find(|it| file.is_function(*it))
        };
        Some(line.start..syntax.range(own.or_else(wrapped)?).end)
    };
    let near = match stands_alone(syntax.source, lines, comment) {
        true => next_line(file, comment),
        false => Some(line_around(syntax.source, comment.start)),
    };
    near.and_then(starting_on).or_else(|| {
        let before = syntax.covering(&(comment.start..comment.start));
        let around = Some(before)
            .filter(|it| file.is_function(*it))
            .or(file.function_around(before));
        Some(syntax.range(around?))
    })
}
