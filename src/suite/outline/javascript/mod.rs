//! The outline of JavaScript and TypeScript, in which tests and groups are declared by calls.

mod assertions;
mod chain;

use regex::regex;

use super::{Definition, Mark, OpenGroups, Outline};
use crate::language::syntax::{FlatNode, SyntaxNode};
use crate::suite::conventions::{Conventions, Words};
use crate::suite::title::ANY;
use chain::Link;

struct Reader<'a> {
    words: &'a Conventions,
    outline: &'a mut Outline,
    groups: OpenGroups,
    /// The groups, and any other call with a title, since that may be a group under another name.
    titled_calls: OpenGroups,
}

pub(super) fn read(root: FlatNode, words: &Conventions, outline: &mut Outline) {
    // The tree has no comments, so a pragma such as `@jest-environment` stays before this.
    let first = root.children().find(|it| it.kind() != "hash_bang_line");
    outline.code_start = first.map_or(0, |it| it.span().start);
    let (groups, titled_calls) = Default::default();
    let mut reader = Reader {
        words,
        outline,
        groups,
        titled_calls,
    };
    for node in root.subtree() {
        match node.kind() {
            "throw_statement" => reader.outline.possible_checks.push(node.span().start),
            "function_declaration" | "variable_declarator" | "method_definition" => {
                let name = node.field("name").map(FlatNode::text).unwrap_or_default();
                reader.outline.functions.push((name.into(), node.span()));
            }
            "call_expression" | "member_expression" if !chain::is_continued(node) => {
                reader.chain(node)
            }
            _ => {}
        }
    }
}

impl Reader<'_> {
    fn chain(&mut self, node: FlatNode) {
        let (links, words, start) = (chain::links(node), self.words, node.span().start);
        let declares = has(&links, &words.tests) || has(&links, &words.groups);
        self.outline.has_only |= declares && has(&links, &words.only);
        if self.define(node, &links, declares).is_some()
            || assertions::read(node, &links, words, self.outline).is_some()
        {
            return;
        }
        if let [owner, method] = &links[..]
            && owner.name == "t"
            && method.arguments.is_some()
            && words.context_assertions.contains(&*method.name)
        {
            self.outline.sure_checks.push(start);
        }
        let called = links.into_iter().filter(|it| it.arguments.is_some());
        (self.outline.calls).extend(called.map(|it| (it.name.into(), start)));
    }

    /// Notes a test or a group. Gives `None` unless the call surely declares one.
    fn define(&mut self, node: FlatNode, links: &[Link], declares: bool) -> Option<()> {
        let (words, span, last) = (self.words, node.span(), links.last()?);
        let values = last.values();
        let (first, rest) = values.split_first()?;
        let callback = values.iter().find(|it| it.kind().contains("function"));
        let has_body = callback.is_some() || has(&links[..1], &words.tests) && !rest.is_empty();
        let is_hook = last.name.starts_with("before") || last.name.starts_with("after");
        let is_known = declares && has_body && !is_hook;
        let has_title = is_string(*first) && !rest.is_empty();
        (is_known || has_title).then_some(())?;

        let mut title = title(*first);
        if has(links, &words.tables) {
            let placeholder = regex!(r"%[psdifjoOc#$%]|\$[\w.#]+");
            title = placeholder.replace_all(&title, ANY).into();
        }
        let label = if callback == Some(first) {
            "".into()
        } else {
            first.text()
        };
        let mut definition = Definition {
            title: self.titled_calls.enter(&span, &title),
            label: label.trim_matches(['\'', '"', '`']).into(),
            span: span.clone(),
            body: callback.and_then(|it| it.field("body")).map(FlatNode::span),
            mark: has(links, &words.skip).then_some(Mark::Skip),
        };
        let fails = &words.expected_failure;
        if has_title && (has(&links[1..], fails) || sets_option(rest[0], fails)) {
            definition.mark = Some(Mark::ExpectedFailure);
        }
        let is_expected_failure = definition.mark == Some(Mark::ExpectedFailure);
        if !is_known {
            (self.outline.other_tests).extend(is_expected_failure.then_some(definition));
            return None;
        }
        // An expected failure keeps the longer title, because one that is missed counts as a pass.
        let known_title = self.groups.enter(&span, &title);
        if !is_expected_failure {
            definition.title = known_title;
        }
        let is_at_top = node
            .ancestors()
            .nth(1)
            .is_some_and(|it| it.kind() == "program");
        self.outline.registers_tests |= is_at_top && links.len() == 1;
        if has(links, &words.groups) {
            self.outline.groups.push(definition);
        } else {
            // A body that is written elsewhere may well assert.
            (self.outline.possible_checks).extend(callback.is_none().then_some(span.start));
            self.outline.tests.push(definition);
        }
        Some(())
    }
}

fn has(links: &[Link], words: &Words) -> bool {
    links.iter().any(|it| words.contains(&*it.name))
}

/// Whether `options` is an object that gives one of `names` a value other than `false`.
fn sets_option(options: FlatNode, names: &Words) -> bool {
    options.parts().any(|pair| {
        pair.field("key")
            .is_some_and(|it| names.contains(&*it.text()))
            && pair.field("value").is_some_and(|it| it.kind() != "false")
    })
}

fn is_string(node: FlatNode) -> bool {
    matches!(node.kind(), "string" | "template_string")
}

fn title(node: FlatNode) -> String {
    let part = |part: FlatNode| match (part.kind(), part.text()) {
        ("string_fragment", text) => text.replace("\r\n", "\n"),
        ("escape_sequence", text) if text.ends_with(['\'', '"', '`', '\\']) => text[1..].into(),
        _ => ANY.into(),
    };
    match is_string(node) {
        true => node.parts().map(part).collect(),
        false => ANY.into(),
    }
}
