//! The tests of node:test, Jest, Vitest and Mocha, and assertions by `assert`, `expect` and `should`.

use std::sync::LazyLock;

use regex::Regex;

use super::claim::{self, regex};
use super::node::Node;
use super::{ANY, Definition, Edit, MARK, Outline, Suites, Weakness, insert};

const SUPPORT: &str = include_str!("../weakened/support.cjs");

const TESTS: &str = "it test specify fit xit xtest";
const SUITES: &str = "describe suite context fdescribe xdescribe";
const EQUALITIES: &str = "toBe toEqual toStrictEqual toBeCloseTo equal equals eq eql eqls closeTo \
    strictEqual deepEqual deepStrictEqual";
const THROWS: &str = "toThrow toThrowError throw throws Throw rejects rejectedWith";
const TYPES: &str = "toBeInstanceOf toBeTypeOf a an instanceof instanceOf typeOf isString isNumber \
    isBoolean isArray isObject isFunction";
const ORDERS: &str = "toBeGreaterThan toBeGreaterThanOrEqual toBeLessThan toBeLessThanOrEqual \
    above below least most gt gte lt lte greaterThan lessThan isAbove isBelow isAtLeast isAtMost";
const CONTAINS: &str = "toContain include includes contain contains string notInclude";

/// What `.each` fills in.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"%[psdifjoOc#$%]|\$[\w.#]+"));

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

/// One step of `a.b(c).d`: a name, and the arguments if it is called.
struct Link<'a> {
    name: String,
    /// All of the chain before this name.
    receiver: Option<Node<'a>>,
    arguments: Option<Node<'a>>,
}

pub(super) fn outline(root: Node) -> Outline {
    let (mut outline, mut suites) = (Outline::default(), Suites::default());
    for node in root.subtree() {
        match node.kind() {
            "throw_statement" => outline.checks.push(node.span().start),
            "function_declaration" | "variable_declarator" | "method_definition" => {
                let name = node.field("name").map(Node::text).unwrap_or_default();
                outline.functions.push((name.into(), node.span()));
            }
            "call_expression" | "member_expression" if !is_continued(node) => {
                let links = chain(node);
                if define(node, &links, &mut suites, &mut outline).is_none()
                    && assertion(node, &links, &mut outline).is_none()
                {
                    let called = links.into_iter().filter(|it| it.arguments.is_some());
                    outline
                        .calls
                        .extend(called.map(|it| (it.name, node.span().start)));
                }
            }
            _ => {}
        }
    }
    // A pragma such as `@jest-environment` must stay the first comment.
    let first = root.children().find(|it| it.kind() != "hash_bang_line");
    outline.support = vec![
        insert(first.map_or(0, |it| it.span().start), "// @ts-nocheck\n"),
        insert(root.source().len(), format!("\n;\n{SUPPORT}")),
    ];
    outline
}

fn is_continued(node: Node) -> bool {
    match node.parent().map(Node::kind) {
        Some("call_expression") => node.is_field_of_parent("function"),
        Some("member_expression") => node.is_field_of_parent("object"),
        _ => false,
    }
}

/// From its start to its end. Of two calls in a row, only the later one's arguments are kept.
fn chain(mut node: Node<'_>) -> Vec<Link<'_>> {
    let (mut links, mut arguments) = (Vec::new(), None);
    loop {
        if let ("call_expression", Some(function)) = (node.kind(), node.field("function")) {
            (arguments, node) = (arguments.or(node.field("arguments")), function);
            continue;
        }
        let receiver = node
            .field("object")
            .filter(|_| node.kind() == "member_expression");
        let name = receiver.and(node.field("property")).unwrap_or(node);
        let is_name = name.kind().ends_with("identifier");
        links.push(Link {
            name: if is_name {
                name.text().into()
            } else {
                String::new()
            },
            receiver,
            arguments: arguments.take(),
        });
        match receiver {
            Some(inner) => node = inner,
            None => break,
        }
    }
    links.reverse();
    links
}

impl<'a> Link<'a> {
    fn values(&self) -> Vec<Node<'a>> {
        let list = self.arguments.filter(|it| it.kind() == "arguments");
        list.iter().flat_map(|it| it.named_children()).collect()
    }
}

fn define(node: Node, links: &[Link], suites: &mut Suites, outline: &mut Outline) -> Option<()> {
    let (last, has) = (links.last()?, |words| {
        links.iter().any(|it| is_among(&it.name, words))
    });
    let values = last.values();
    let is_function = |it: &Node| it.kind().contains("function");
    let (first, rest) = values.split_first()?;
    let is_named = is_among(&links[0].name, TESTS) && !rest.is_empty();
    let is_hook = last.name.starts_with("before") || last.name.starts_with("after");
    if is_hook || !has(TESTS) && !has(SUITES) || !is_named && !values.iter().any(is_function) {
        return None;
    }
    let mut title = title(*first);
    if has("each for") {
        title = PLACEHOLDER.replace_all(&title, ANY.to_string()).into();
    }
    let (title, span) = (suites.enter(&node.span(), &title), node.span());
    if !has(SUITES) {
        // A body that is written elsewhere may well assert.
        let is_elsewhere = !values.iter().any(is_function);
        outline.checks.extend(is_elsewhere.then_some(span.start));
        outline.tests.push(Definition { title, span });
    }
    Some(())
}

fn title(node: Node) -> String {
    let part = |part: Node| match (part.kind(), part.text()) {
        ("string_fragment", text) => text.replace("\r\n", "\n"),
        ("escape_sequence", text) if text.ends_with(['\'', '"', '`', '\\']) => text[1..].into(),
        _ => ANY.into(),
    };
    match node.kind() {
        "string" | "template_string" => node.named_children().map(part).collect(),
        _ => ANY.into(),
    }
}

/// An assertion in any of the styles.
struct Parts<'a> {
    matcher: &'a Link<'a>,
    /// The names between the subject and the matcher, such as `not`.
    modifiers: &'a [Link<'a>],
    subject: Node<'a>,
    expected: Option<Node<'a>>,
    style: Style<'a>,
}

enum Style<'a> {
    /// `assert.equal(subject, expected)`, with the list of arguments.
    Assert(Node<'a>),
    /// `expect(subject).toBe(expected)`, with the list that holds the subject.
    Expect(Node<'a>),
    Should,
}

fn parts<'a>(links: &'a [Link<'a>]) -> Option<Parts<'a>> {
    let (matcher, before) = links.split_last()?;
    let position = |name| before.iter().position(|it| it.name == name);
    let (start, subject, style) = if let Some(at) = position("expect") {
        // `expect.soft(subject)` has its subject one link on, and `expect.any(…)` has none.
        let at = at
            + before[at..]
                .iter()
                .take(2)
                .position(|it| it.arguments.is_some())?;
        (
            at,
            *before[at].values().first()?,
            Style::Expect(before[at].arguments?),
        )
    } else if let Some(at) = position("should") {
        (at, before[at].receiver?, Style::Should)
    } else if position("assert").is_some() || is_bare_assert(links) {
        let (subject, style) = (
            *matcher.values().first()?,
            Style::Assert(matcher.arguments?),
        );
        (before.len(), subject, style)
    } else {
        return None;
    };
    let expected = usize::from(matches!(style, Style::Assert(_)));
    Some(Parts {
        matcher,
        modifiers: before.get(start + 1..).unwrap_or_default(),
        subject,
        expected: matcher.values().get(expected).copied(),
        style,
    })
}

/// `assert(…)`, a function imported from `node:assert`, or its like on the test's context.
fn is_bare_assert(links: &[Link]) -> bool {
    let names = "assert ok equal notEqual strictEqual notStrictEqual deepEqual deepStrictEqual \
        throws rejects";
    match links {
        [only] => is_among(&only.name, names),
        [owner, last] => is_among(&owner.name, "t strict") && is_among(&last.name, names),
        _ => false,
    }
}

fn assertion(node: Node, links: &[Link], outline: &mut Outline) -> Option<()> {
    let parts = parts(links)?;
    outline.assert(
        node.span(),
        parts.weakness(),
        parts.edits(node).unwrap_or_default(),
    );
    Some(())
}

fn truth(node: Node) -> Option<Weakness> {
    let mut node = node.without_parentheses();
    while let Some(inner) = node
        .field("argument")
        .filter(|_| node.text().starts_with('!'))
    {
        node = inner.without_parentheses();
    }
    match ["left", "operator", "right"].map(|it| node.field(it).map(Node::text)) {
        [Some(one), Some(operator), Some(other)] => claim::comparison(&one, &operator, &other),
        _ => claim::truth(&node.text()),
    }
}

impl Parts<'_> {
    fn has(&self, modifiers: &str) -> bool {
        self.modifiers
            .iter()
            .any(|it| is_among(&it.name, modifiers))
    }

    fn weakness(&self) -> Option<Weakness> {
        let (name, subject, is_negated) =
            (&*self.matcher.name, self.subject.text(), self.has("not"));
        let expected = self.expected.map(Node::text).unwrap_or_default();
        let is_comparison = self.subject.without_parentheses().kind() == "binary_expression";
        let is = |words| is_among(name, words);
        if is("toBeTruthy toBeFalsy ok assert isOk isNotOk") {
            truth(self.subject)
        } else if is("toBeDefined exist exists isDefined isNotNull") {
            (!is_negated).then_some(Weakness::NotNull)
        } else if is("toBeNull toBeUndefined null undefined") {
            is_negated.then_some(Weakness::NotNull)
        } else if is("toHaveProperty property") && self.matcher.values().len() == 1 {
            let is_presence = !is_negated && !matches!(self.style, Style::Assert(_));
            is_presence.then_some(Weakness::NotNull)
        } else if is("toHaveLength length lengthOf") {
            claim::length(&expected)
        } else if is("empty") && is_negated || is("isNotEmpty") || self.has("length lengthOf") {
            Some(Weakness::LengthOnly)
        } else if is(TYPES) || is(EQUALITIES) && expected.starts_with("expect.any(") {
            Some(Weakness::TypeOnly)
        } else if is(CONTAINS) || is(EQUALITIES) && expected.starts_with("expect.stringContain") {
            claim::holds(&expected)
        } else if is("toMatch match matches") {
            claim::matches(&expected)
        } else if is(ORDERS) {
            claim::ordered(&subject, &expected)
        } else if is("notEqual notStrictEqual") || is(EQUALITIES) && is_negated {
            claim::unequal(&subject, &expected)
        } else if is(EQUALITIES) && expected == "expect.anything()" {
            Some(Weakness::NotNull)
        } else if is("true false isTrue isFalse") || is(EQUALITIES) && expected == "true" {
            match is_comparison {
                true => truth(self.subject),
                false => claim::equal(&subject, "true"),
            }
        } else if is(EQUALITIES) {
            claim::equal(&subject, &expected)
        } else {
            None
        }
    }

    /// Turns `expect(A).toBe(B)` into `weakened(…, (a, ...b) => expect(a).toBe(...b), A, B)`, so
    /// that each operand stays where it is and is worked out once.
    fn edits(&self, node: Node) -> Option<Vec<Edit>> {
        let (name, list) = (&self.matcher.name, self.matcher.arguments?);
        let is_spread = |it: Option<Node>| it.is_some_and(|it| it.kind() == "spread_element");
        let is_plain = !self.has("not eventually")
            && self.modifiers.iter().all(|it| it.arguments.is_none())
            && !is_spread(Some(self.subject))
            && !is_spread(self.expected)
            && list.kind() == "arguments";
        let is_unused = ["expression_statement", "return_statement", "arrow_function"];
        let place = node.parent()?;
        let place = match place.kind() {
            "await_expression" => place.parent()?,
            _ => place,
        };
        let claim = match is_among(name, EQUALITIES) && self.expected.is_some() {
            _ if !is_plain || !is_unused.contains(&place.kind()) => return None,
            _ if is_among(name, THROWS) || self.has("rejects") => "throws",
            true if self.has("resolves") => "resolves",
            true => "equal",
            false => return None,
        };
        let (start, subject, open) = (node.span().start, self.subject.span(), list.span().start);
        let text = |from: usize, to: usize| String::from_utf8_lossy(&node.source()[from..to]);
        let (strong, before_operands) = match self.style {
            Style::Assert(list) => (text(start, open) + "(a, ...b)", list.span().start + 1),
            Style::Expect(own) if text(start, own.span().start).trim_end().ends_with("expect") => {
                let (head, tail) = (text(start, own.span().start), text(own.span().end, open));
                (format!("{head}(a){tail}(...b)").into(), subject.start)
            }
            Style::Expect(_) => return None,
            Style::Should => (format!("a{}(...b)", text(subject.end, open)).into(), start),
        };
        let opening = format!("__mutgradeWeakened({MARK}, '{claim}', (a, ...b) => {strong}, ");
        let mut edits = vec![(start..before_operands, opening)];
        if !matches!(self.style, Style::Assert(_)) {
            edits.push((subject.end..open + 1, ", ".into()));
        }
        Some(edits)
    }
}
