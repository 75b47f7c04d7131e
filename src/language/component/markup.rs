//! Finds the `<script>` blocks at the top level of a Vue or Svelte component.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::Framework;

/// Elements that have no end tag.
const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
/// Elements whose content is text up to their end tag.
const RAW: [&str; 3] = ["script", "style", "textarea"];
/// How far the end of a regular expression is looked for.
const MAX_REGEX_BYTES: usize = 1024;

/// A start tag.
pub(super) struct Tag<'a> {
    name: &'a [u8],
    pub bytes: Range<usize>,
    attributes: Vec<(&'a [u8], &'a [u8])>,
    closes_itself: bool,
}

impl<'a> Tag<'a> {
    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        let found = self.attributes.iter().find(|it| it.0 == name.as_bytes());
        found.map(|it| it.1)
    }
}

pub(super) struct Script<'a> {
    pub tag: Tag<'a>,
    pub code: Range<usize>,
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    framework: Framework,
}

pub(super) fn scripts(text: &[u8], framework: Framework) -> Vec<Script<'_>> {
    let mut scanner = Scanner {
        text,
        at: 0,
        framework,
    };
    // The elements around the place, and how many of Svelte's blocks, such as `{#if}`.
    let (mut scripts, mut open, mut blocks) = (Vec::new(), Vec::<&[u8]>::new(), 0_usize);
    // How many of each name are open, and the index of the one in which Vue reads no `{{`.
    let (mut counts, mut verbatim) = (HashMap::<&[u8], usize>::new(), None);
    while let Some(ahead) = scanner.rest().find_byteset("<{") {
        scanner.at += ahead;
        match (scanner.rest(), framework) {
            ([b'<', b'!', b'-', b'-', ..], _) => scanner.pass("-->"),
            ([b'{', b'{', ..], Framework::Vue) if !open.is_empty() && verbatim.is_none() => {
                scanner.pass("}}")
            }
            ([b'{', after @ ..], Framework::Svelte) => {
                match after.trim_ascii_start() {
                    [b'#', ..] => blocks += 1,
                    rest if ends_block(rest) => blocks = blocks.saturating_sub(1),
                    _ => {}
                }
                scanner.pass_expression();
            }
            ([b'<', b'/', ..], _) => {
                scanner.at += 2;
                let name = scanner.word(b"/>");
                // Some end tags may be left out, as that of `<li>`.
                while counts.get(name).is_some_and(|it| *it > 0)
                    && let Some(last) = open.pop()
                {
                    counts.entry(last).and_modify(|it| *it -= 1);
                    if last == name {
                        break;
                    }
                }
                verbatim = verbatim.filter(|it| *it < open.len());
            }
            ([b'<', first, ..], _) if first.is_ascii_alphabetic() => {
                let tag = scanner.tag();
                let is_top = open.is_empty() && blocks == 0;
                // Vue reads no block at the top as markup but a template in HTML.
                let is_html =
                    tag.name == b"template" && tag.get("lang").is_none_or(|it| it == b"html");
                let is_block = is_top && framework == Framework::Vue && !is_html;
                if tag.closes_itself {
                } else if is_block || RAW.iter().any(|it| it.as_bytes() == tag.name) {
                    let code = scanner.raw_text(tag.name);
                    let is_script = is_top && tag.name == b"script";
                    scripts.extend(code.filter(|_| is_script).map(|code| Script { tag, code }));
                } else if !VOID.split(' ').any(|it| it.as_bytes() == tag.name) {
                    verbatim = verbatim.or(tag.get("v-pre").map(|_| open.len()));
                    *counts.entry(tag.name).or_default() += 1;
                    open.push(tag.name);
                }
            }
            _ => scanner.at += 1,
        }
    }
    scripts
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Goes on to after the next `end`, or else to the end of the file.
    fn pass(&mut self, end: &str) {
        let found = self.rest().find(end);
        self.at = found.map_or(self.text.len(), |it| self.at + it + end.len());
    }

    fn pass_spaces(&mut self) {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
    }

    /// Reads up to a space or one of `ends`.
    fn word(&mut self, ends: &[u8]) -> &'a [u8] {
        let start = self.at;
        while let [byte, ..] = self.rest()
            && !(byte.is_ascii_whitespace() || ends.contains(byte))
        {
            self.step();
        }
        &self.text[start..self.at]
    }

    /// Passes one byte of a tag, or a whole expression of Svelte's.
    fn step(&mut self) {
        match (self.rest(), self.framework) {
            ([b'{', ..], Framework::Svelte) => self.pass_expression(),
            _ => self.at += 1,
        }
    }

    /// Passes JavaScript in braces.
    fn pass_expression(&mut self) {
        let mut depth = 0;
        while let [byte, after @ ..] = self.rest() {
            let (before, rest) = self.text.split_at(self.at);
            self.at += 1;
            match byte {
                b'{' => depth += 1,
                b'}' if depth == 1 => return,
                b'}' => depth -= 1,
                b'/' if after.starts_with(b"*") => self.pass("*/"),
                b'/' if after.starts_with(b"/") => self.pass("\n"),
                b'/' if expects_value(before) && !ends_block(rest) => {
                    self.at += regex_length(after).unwrap_or(0)
                }
                b'"' | b'\'' | b'`' => self.at += string_length(after, *byte).unwrap_or(0),
                _ => {}
            }
        }
    }

    fn tag(&mut self) -> Tag<'a> {
        let start = self.at;
        self.at += 1;
        let (name, mut attributes) = (self.word(b"/>"), Vec::new());
        let closes_itself = loop {
            self.pass_spaces();
            match self.rest() {
                [] => break false,
                [b'>', ..] | [b'/', b'>', ..] => {
                    let closes_itself = self.rest()[0] == b'/';
                    self.pass(">");
                    break closes_itself;
                }
                [b'/' | b'=', ..] => self.at += 1,
                _ => attributes.push((self.word(b"=/>"), self.value())),
            }
        };
        Tag {
            name,
            bytes: start..self.at,
            attributes,
            closes_itself,
        }
    }

    /// The value after an attribute's name, which is empty if it has none.
    fn value(&mut self) -> &'a [u8] {
        self.pass_spaces();
        if !self.rest().starts_with(b"=") {
            return b"";
        }
        self.at += 1;
        self.pass_spaces();
        let [quote @ (b'"' | b'\''), ..] = self.rest() else {
            let value = self.word(b">");
            // The slash of `a={b}/>` belongs to the tag.
            self.at -= usize::from(value.ends_with(b"}/"));
            return value;
        };
        self.at += 1;
        let start = self.at;
        while self.rest().first().is_some_and(|it| it != quote) {
            self.step();
        }
        let value = &self.text[start..self.at];
        self.at = self.text.len().min(self.at + 1);
        value
    }

    /// The bytes up to the end tag of this name, if there is one.
    fn raw_text(&mut self, name: &[u8]) -> Option<Range<usize>> {
        let (start, rest, end_tag) = (self.at, self.rest(), [b"</", name].concat());
        let is_whole = |at: &usize| {
            rest[at + end_tag.len()..]
                .trim_ascii_start()
                .starts_with(b">")
        };
        let length = rest.find_iter(&end_tag).find(is_whole);
        self.at += length.map_or(rest.len(), |it| it + end_tag.len());
        Some(start..start + length?)
    }
}

/// Whether `text` starts as the `/if}` of Svelte's `{/if}` does.
fn ends_block(text: &[u8]) -> bool {
    let rest = text
        .strip_prefix(b"/")
        .map(|it| it.trim_start_with(|it| it.is_ascii_lowercase()));
    rest.is_some_and(|it| it.len() + 1 < text.len() && it.trim_ascii_start().starts_with(b"}"))
}

/// Whether a slash after this code starts a regular expression, and does not divide.
fn expects_value(code: &[u8]) -> bool {
    let code = code.trim_ascii_end();
    code.last().is_some_and(|it| b"({[,;:=?&|!>".contains(it))
        || ["#if", " if", "return"]
            .iter()
            .any(|it| code.ends_with_str(it))
}

/// How much of `text` a regular expression takes that a slash has opened.
fn regex_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut is_in_class) = (0, false);
    loop {
        match text
            .get(at)
            .filter(|it| **it != b'\n' && at < MAX_REGEX_BYTES)?
        {
            b'/' if !is_in_class => return Some(at + 1),
            b'\\' => at += 1,
            byte @ (b'[' | b']') => is_in_class = *byte == b'[',
            _ => {}
        }
        at += 1;
    }
}

/// How much of `text` a string takes that `quote` has opened, if it is closed.
fn string_length(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 0;
    while *text.get(at).filter(|it| **it != b'\n' || quote == b'`')? != quote {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}
