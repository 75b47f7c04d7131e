//! Assertions in the three styles of JavaScript: `assert`, `expect` and `should`.

use super::chain::Link;
use crate::language::syntax::{FlatNode, SyntaxNode};
use crate::suite::assertion::{self, Claim, Form, Matcher, Weakness};
use crate::suite::conventions::Conventions;
use crate::suite::outline::Outline;

/// An assertion in any of the styles.
struct Parts<'a> {
    last: &'a Link<'a>,
    matcher: Option<Matcher>,
    /// The names between the subject and the matcher, such as `not`.
    modifiers: &'a [Link<'a>],
    subject: FlatNode<'a>,
    expected: Option<FlatNode<'a>>,
    style: Style<'a>,
}

enum Style<'a> {
    /// As in `assert.equal(subject, expected)`.
    Assert,
    /// As in `expect(subject).toBe(expected)`, with the link that is given the subject.
    Expect(&'a Link<'a>),
    /// As in `subject.should.equal(expected)`.
    Should,
}

/// Notes the chain at `node`, if it is an assertion.
pub(super) fn read(
    node: FlatNode,
    links: &[Link],
    words: &Conventions,
    outline: &mut Outline,
) -> Option<()> {
    let (last, before) = links.split_last()?;
    let position = |name| before.iter().position(|it| it.name == name);
    let is_bare = words.bare_assertions.contains(&*last.name)
        && match before {
            [owner] => owner.name == "t" || owner.name == "strict",
            _ => before.is_empty(),
        };
    let (start, subject, style) = if let Some(at) = position("expect") {
        // `expect.soft(subject)` has its subject one link on, and `expect.any(…)` has none.
        let at = (at..before.len())
            .take(2)
            .find(|it| before[*it].arguments.is_some())?;
        (
            at,
            *before[at].values().first()?,
            Style::Expect(&before[at]),
        )
    } else if let Some(at) = position("should") {
        (at, before[at].receiver?, Style::Should)
    } else if position("assert").is_some() || is_bare {
        (before.len(), *last.values().first()?, Style::Assert)
    } else {
        return None;
    };
    let expected = usize::from(matches!(style, Style::Assert));
    let parts = Parts {
        last,
        matcher: words.matcher(&last.name),
        modifiers: before.get(start + 1..).unwrap_or_default(),
        subject,
        expected: last.values().get(expected).copied(),
        style,
    };
    outline.add_assertion(node.span(), parts.weakness(), parts.exact(node));
    Some(())
}

/// The weakness of asserting that this condition is true, or that it is false.
fn truth(node: FlatNode) -> Option<Weakness> {
    let mut node = node.without_parentheses();
    while let (true, Some(inner)) = (node.text().starts_with('!'), node.field("argument")) {
        node = inner.without_parentheses();
    }
    match ["left", "operator", "right"].map(|it| node.field(it).map(FlatNode::text)) {
        [Some(left), Some(operator), Some(right)] => {
            assertion::comparison(&left, &operator, &right)
        }
        _ => Matcher::Truthy.weakness(&node.text(), ""),
    }
}

impl Parts<'_> {
    fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|it| it.name == modifier)
    }

    fn weakness(&self) -> Option<Weakness> {
        let expected = self.expected.map(FlatNode::text).unwrap_or_default();
        let is_negated = self.has("not");
        let is_comparison = self.subject.without_parentheses().kind() == "binary_expression";
        let names_only_key = self.last.values().len() == 1 && !matches!(self.style, Style::Assert);
        // A modifier or the expected value can turn one matcher into another.
        let matcher = match self.matcher {
            Some(Matcher::Truthy) => return truth(self.subject),
            Some(Matcher::Present) if is_negated => Matcher::Absent,
            Some(Matcher::Absent) if is_negated => Matcher::Present,
            Some(Matcher::Empty) if is_negated => Matcher::NotEmpty,
            Some(Matcher::Property) if names_only_key && !is_negated => Matcher::Present,
            _ if self.has("length") || self.has("lengthOf") => Matcher::NotEmpty,
            Some(Matcher::Equal) => match &*expected {
                text if text.starts_with("expect.any(") => Matcher::Type,
                text if text.starts_with("expect.stringContain") => Matcher::Contains,
                _ if is_negated => Matcher::Unequal,
                "expect.anything()" => Matcher::Present,
                "true" => Matcher::Boolean,
                _ => Matcher::Equal,
            },
            other => other?,
        };
        match matcher {
            Matcher::Boolean if is_comparison => truth(self.subject),
            _ => matcher.weakness(&self.subject.text(), &expected),
        }
    }

    fn exact(&self, node: FlatNode) -> Option<(Claim, Form)> {
        let arguments = self.last.arguments.filter(|it| it.kind() == "arguments")?;
        let is_spread = |it: FlatNode| it.kind() == "spread_element";
        let is_plain = !self.has("not")
            && !self.has("eventually")
            && self.modifiers.iter().all(|it| it.arguments.is_none())
            && !is_spread(self.subject)
            && !self.expected.is_some_and(is_spread);
        let place = node
            .ancestors()
            .find(|it| it.kind() != "await_expression")?;
        let is_unused = matches!(
            place.kind(),
            "expression_statement" | "return_statement" | "arrow_function"
        );
        let claim = match self.matcher == Some(Matcher::Equal) && self.expected.is_some() {
            _ if !is_plain || !is_unused => return None,
            _ if self.matcher == Some(Matcher::Throws) || self.has("rejects") => Claim::Throws,
            true if self.has("resolves") => Claim::Resolves,
            true => Claim::Equal,
            false => return None,
        };
        let (subject, open) = (self.subject.span(), arguments.span().start);
        let list = match self.style {
            Style::Assert => {
                let (callee, comma) = (node.span().start..open, None);
                return Some((
                    claim,
                    Form::Call {
                        callee,
                        open,
                        comma,
                    },
                ));
            }
            Style::Expect(link) if link.name == "expect" => link.arguments.map(FlatNode::span),
            Style::Expect(_) => return None,
            Style::Should => None,
        };
        Some((
            claim,
            Form::Chain {
                subject,
                list,
                open,
            },
        ))
    }
}
