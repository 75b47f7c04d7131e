//! The requirements of a spec in Markdown or plain text, each with its wording.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::ids::{Pattern, key, with_plain_hyphens};

/// The most characters of wording that a requirement keeps.
const MAX_WORDING: usize = 1000;

#[derive(Debug, PartialEq)]
pub(super) struct Statement {
    pub id: String,
    pub line: usize,
    pub text: String,
}

/// A line as a reader sees it, without markup.
#[derive(Default)]
struct Line {
    text: String,
    offset: usize,
    is_heading: bool,
    /// It goes on the paragraph of the line before.
    continues: bool,
    /// How many lists it is in.
    depth: usize,
    ids: Vec<Range<usize>>,
}

impl Line {
    /// Whether it starts with an ID, and so states that requirement.
    fn states(&self) -> bool {
        let leads = |id: &Range<usize>| !self.text[..id.start].contains(char::is_alphabetic);
        self.ids.first().is_some_and(leads)
    }
}

/// Every ID in `spec` is a requirement. Its wording is that of the first line that starts with
/// it, or else of the first that holds it.
pub(super) fn requirements(spec: &str, pattern: &Pattern) -> Vec<Statement> {
    let spec = spec.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = lines(&spec);
    for line in &mut lines {
        line.ids = pattern.find(&line.text);
    }
    let mut places = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        for (nth, id) in line.ids.iter().enumerate() {
            let place = (nth > 0 || !line.states(), at, nth);
            let best = places.entry(key(&line.text[id.clone()])).or_insert(place);
            *best = place.min(*best);
        }
    }
    let mut places = Vec::from_iter(places.into_values());
    places.sort_by_key(|&(_, at, nth)| (at, nth));
    let breaks = Vec::from_iter(spec.match_indices('\n').map(|it| it.0));
    let stated = |(is_mention, at, nth): (bool, usize, usize)| {
        let line: &Line = &lines[at];
        let id = line.ids[nth].clone();
        Statement {
            line: 1 + breaks.partition_point(|&it| it < line.offset),
            text: wording(&lines[at..], if is_mention { 0 } else { id.end }),
            id: line.text[id].to_owned(),
        }
    };
    places.into_iter().map(stated).collect()
}

/// The first line from `start` on, with the lines that belong to it.
fn wording(lines: &[Line], start: usize) -> String {
    let first = &lines[0];
    let own = first.text[start..]
        .trim_start_matches(|it: char| it.is_whitespace() || ":.)]|-—".contains(it));
    let is_title = first.is_heading || own.is_empty();
    let belongs = |line: &&Line| {
        !line.is_heading
            && !line.states()
            && (is_title || line.continues || line.depth > first.depth)
    };
    let more = lines[1..].iter().take_while(belongs).flat_map(|line| {
        let gap = if line.continues { ' ' } else { '\n' };
        [gap].into_iter().chain(line.text.trim().chars())
    });
    let text: String = own.chars().chain(more).take(MAX_WORDING).collect();
    let is_edge = |it: char| it.is_whitespace() || it == '|';
    text.trim_start().trim_end_matches(is_edge).to_owned()
}

/// Comments and text that is struck out are left out.
fn lines(spec: &str) -> Vec<Line> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut reader = Reader::default();
    for (event, range) in Parser::new_ext(spec, options).into_offset_iter() {
        reader.read(event, range.start);
    }
    reader.end_line(false);
    reader.lines
}

#[derive(Default)]
struct Reader {
    lines: Vec<Line>,
    line: Line,
    depth: usize,
    struck: usize,
    /// What ends the tag or the comment of HTML that is open.
    closer: Option<&'static str>,
}

impl Reader {
    fn read(&mut self, event: Event, offset: usize) {
        match event {
            Event::Start(Tag::Strikethrough) => self.struck += 1,
            Event::End(TagEnd::Strikethrough) => self.struck -= 1,
            Event::Text(text) | Event::Code(text) => self.add(&text, offset),
            Event::Html(html) | Event::InlineHtml(html) => self.add_html(&html, offset),
            Event::SoftBreak | Event::HardBreak => self.end_line(true),
            Event::Start(Tag::TableCell) if !self.line.text.is_empty() => self.add(" | ", offset),
            Event::Start(Tag::Heading { .. }) => {
                self.end_line(false);
                self.line.is_heading = true;
            }
            Event::Start(Tag::List(_)) => {
                self.end_line(false);
                self.depth += 1;
            }
            Event::End(TagEnd::List(_)) => self.depth -= 1,
            Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::TableHead
                | TagEnd::TableRow
                | TagEnd::CodeBlock
                | TagEnd::HtmlBlock,
            ) => {
                self.closer = None;
                self.end_line(false);
            }
            _ => {}
        }
    }

    fn add(&mut self, text: &str, mut offset: usize) {
        if self.struck > 0 {
            return;
        }
        for part in text.split_inclusive('\n') {
            if self.line.text.is_empty() {
                (self.line.offset, self.line.depth) = (offset, self.depth);
            }
            self.line.text += &with_plain_hyphens(part.trim_end_matches('\n'));
            offset += part.len();
            if part.ends_with('\n') {
                self.end_line(true);
            }
        }
    }

    fn add_html(&mut self, mut html: &str, offset: usize) {
        while !html.is_empty() {
            let end = self.closer.unwrap_or("<");
            let (before, after) = html.split_once(end).unwrap_or((html, ""));
            if self.closer.is_none() {
                self.add(before, offset);
            }
            if before.len() < html.len() {
                self.closer = match self.closer {
                    Some(_) => None,
                    None if after.starts_with("!--") => Some("-->"),
                    None => Some(">"),
                };
                if self.closer.is_none() && !self.line.text.ends_with(' ') {
                    self.add(" ", offset);
                }
            }
            html = after;
        }
    }

    fn end_line(&mut self, continues: bool) {
        let line = std::mem::take(&mut self.line);
        self.line.continues = continues;
        if !line.text.trim().is_empty() {
            self.lines.push(line);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(spec: &str) -> Vec<String> {
        let all = requirements(spec, &Pattern::new(None).unwrap());
        let show = |it: Statement| format!("{}@{} {}", it.id, it.line, it.text);
        all.into_iter().map(show).collect()
    }

    #[test]
    fn each_layout_gives_the_id_its_line_and_its_wording() {
        for (spec, expected) in [
            (
                "- **AC-1:** Sorts\n  rows.\n- Other",
                &["AC-1@1 Sorts rows."][..],
            ),
            (
                "1. [x] __AC\\-1__ — `sorts`\n   - by date",
                &["AC-1@1 sorts\nby date"],
            ),
            (
                "## AC-1 Order\n\nNewest first.\n## End\nx",
                &["AC-1@1 Order\nNewest first."],
            ),
            (
                "| ID | Rule |\n|-|-|\n| AC-1 | Sorts |\n|AC-2|Quotes|",
                &["AC-1@3 Sorts", "AC-2@4 Quotes"],
            ),
            (
                "AC-1 Sorts\rAC\u{2011}2 Quotes",
                &["AC-1@1 Sorts", "AC-2@2 Quotes"],
            ),
            ("See AC-2.\n\n**AC-2**\n\nQuotes", &["AC-2@3 Quotes"]),
            (
                "Rows are sorted (AC-1).",
                &["AC-1@1 Rows are sorted (AC-1)."],
            ),
            ("```\nFeature\n@AC-1 sorts\n```", &["AC-1@3 sorts"]),
            (
                "<table>\n<tr id=\"AC-9\"><td>AC-1</td><td>Sorts</td></tr>",
                &["AC-1@2 Sorts"],
            ),
            (
                "<!--\nAC-1\n\nAC-2 -->\n\n~~AC-3~~ [a](#ac-4) <!-- AC-5 --> MAC-6",
                &[],
            ),
        ] {
            assert_eq!(read(spec), expected, "{spec}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn no_markup_after_a_requirement_hides_it(rest in "([-*#|<>~`!\\[\\] \r\né–]|AC-2){0,60}") {
            let all = read(&format!("AC-1 holds\n\n{rest}"));
            prop_assert!(all[0].starts_with("AC-1@1 holds"));
        }
    }
}
