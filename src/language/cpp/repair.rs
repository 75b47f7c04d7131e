//! Repairs each statement that holds a syntax error, by trying rewrites where the parser gets stuck.
//!
//! A statement is parsed alone and without the statements inside it, so the work is linear.
//! Its rewrites are kept only if it then has no error at all.

use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Tree;

use super::lexer::{Kind, is_word, tokens};
use super::rewrite::{Fill, Rewrite};
use super::roles::Uses;
use super::statements::{Statement, Tokens};
use super::trial::{self, Failure, Trials};
use super::{Macros, gaps};

/// The most parses of one statement.
const MAX_TRIALS: usize = 64;
/// The most rewrites that are tried at one place.
const MAX_CHOICES: usize = 16;

/// What the braces around a statement belong to.
#[derive(Clone, PartialEq, Eq)]
enum Context {
    Namespace,
    /// With its name, which tells its constructors.
    Class(Vec<u8>),
    Function,
    Initializer,
}

/// Whether it changed `text`, of which `tree` is the parse.
pub(super) fn repair(tree: &Tree, text: &mut [u8], macros: &Macros) -> bool {
    let errors = trial::nodes(tree, |it| it.has_error() && !it.is_error());
    let errors = errors.filter(|it| it.is_error() || it.is_missing());
    let errors: Vec<_> = errors.map(|it| it.byte_range()).collect();
    if errors.is_empty() {
        return false;
    }
    let (code, mut trials) = (Tokens::new(text), Trials::new(&tree.language()));
    // What is missing after a statement may be reported beyond the comments that follow it.
    let has_error = |tokens: Range<usize>| {
        let bytes = code.bytes(tokens.clone()).start..code.between(tokens).end;
        let first = errors.partition_point(|it| it.end < bytes.start);
        errors.get(first).is_some_and(|it| it.start <= bytes.end)
    };
    // A `#` with no name after it does nothing.
    let is_null =
        |it: &usize| code.is(*it, Kind::Directive) && tokens(&code.get(*it)[1..]).next().is_none();
    let null = (0..code.len()).filter(is_null);
    let mut rewrites = Vec::from_iter(null.map(|it| code.rewrite(it..it + 1, Fill::Nothing)));
    let mut blocks = vec![(0..code.len(), Context::Namespace)];
    while let Some((mut rest, context)) = blocks.pop() {
        while let Some(statement) = code.statement(rest.clone()) {
            rest.start = statement.tokens.end;
            if !has_error(statement.tokens.clone()) {
                continue;
            }
            let excerpt = Excerpt::new(&code, &statement, &context);
            let (tree, found) = excerpt.repair(&mut trials, macros, &context);
            let inner = statement.blocks.iter().zip(&excerpt.braces);
            for (block, &brace) in inner {
                if found.iter().any(|it| it.bytes.contains(&brace)) {
                    continue;
                }
                match excerpt.context_at(&tree, brace) {
                    Some(context) => blocks.push((block.clone(), context)),
                    None if has_error(block.clone()) => {
                        rewrites.push(code.rewrite(block.clone(), Fill::Nothing));
                    }
                    None => {}
                }
            }
            rewrites.extend(found.iter().map(|it| excerpt.in_file(it)));
        }
    }
    rewrites.iter().for_each(|it| it.apply(text));
    !rewrites.is_empty()
}

/// A statement with its blocks emptied, between what it needs to be a file of its own.
struct Excerpt {
    text: Vec<u8>,
    /// The part of `text` that comes from the file.
    own: Range<usize>,
    /// Where each stretch of that part starts, here and in the file.
    stretches: Vec<(usize, usize)>,
    /// Where each emptied block opens.
    braces: Vec<usize>,
}

impl Excerpt {
    fn new(code: &Tokens, Statement { tokens, blocks }: &Statement, context: &Context) -> Self {
        let (opening, closing) = match context {
            Context::Namespace => ("", "\n"),
            Context::Class(name) => (&*format!("struct {}{{", name.as_bstr()), "\n};"),
            Context::Initializer => ("s v{", "\n};"),
            Context::Function => (
                if code.reads(tokens.start, "else") {
                    "s f(){if(c);"
                } else {
                    "s f(){"
                },
                if code.reads(tokens.end, "else") {
                    "\nelse;}"
                } else {
                    "\n}"
                },
            ),
        };
        let (mut text, mut stretches) = (opening.as_bytes().to_vec(), Vec::new());
        let starts = std::iter::once(tokens.start).chain(blocks.iter().map(|it| it.end));
        let ends = blocks.iter().map(|it| it.start).chain([tokens.end]);
        let mut braces = Vec::new();
        for (start, end) in starts.zip(ends) {
            let bytes = code.bytes(start..end);
            stretches.push((text.len(), bytes.start));
            text.extend(&code.text[bytes]);
            if end < tokens.end {
                braces.push(text.len() - 1);
                // With a statement in it, a block cannot be taken for an initializer.
                text.extend(code.starts_statements(end - 1).then_some(b';'));
            }
        }
        let own = opening.len()..text.len();
        text.extend(closing.as_bytes());
        Self {
            text,
            own,
            stretches,
            braces,
        }
    }

    /// `None` for the body of a requires-expression, which holds no statements and is never run.
    fn context_at(&self, tree: &Tree, brace: usize) -> Option<Context> {
        let block = tree
            .root_node()
            .named_descendant_for_byte_range(brace, brace + 1)?;
        Some(match block.kind() {
            "requirement_seq" => return None,
            "declaration_list" => Context::Namespace,
            "initializer_list" => Context::Initializer,
            "field_declaration_list" => {
                let parts =
                    std::iter::successors(block.parent(), |it| it.child_by_field_name("name"));
                let name = parts.last().filter(|it| it.kind() == "type_identifier");
                let name = name.map_or(&b""[..], |it| &self.text[it.byte_range()]);
                Context::Class(name.iter().copied().take_while(|it| is_word(*it)).collect())
            }
            _ => Context::Function,
        })
    }

    fn in_file(&self, rewrite: &Rewrite) -> Rewrite {
        let place = |at: usize| {
            let (here, there) = self.stretches[self.stretches.partition_point(|it| it.0 <= at) - 1];
            there + at - here
        };
        let bytes = place(rewrite.bytes.start)..place(rewrite.bytes.end - 1) + 1;
        Rewrite { bytes, ..*rewrite }
    }

    /// The best tree that there is, and the rewrites that give it.
    fn repair(
        &self,
        trials: &mut Trials,
        macros: &Macros,
        context: &Context,
    ) -> (Tree, Vec<Rewrite>) {
        let plain = trials.parse(&self.text);
        if !plain.root_node().has_error() && trial::misreading(&plain, &self.text).is_none() {
            return (plain, Vec::new());
        }
        let code = Tokens::new(&self.text);
        let uses = Uses {
            code: &code,
            macros,
            in_function: *context == Context::Function,
        };
        let is_usable = |it: &Rewrite| {
            it.fits() && self.own.start <= it.bytes.start && it.bytes.end <= self.own.end
        };
        let gaps = (0..code.len()).flat_map(|at| gaps::rewrites(&code, at));
        let gaps = gaps.map(|it| (it.bytes.clone(), vec![it]));
        let places = uses.rewrites().into_iter().chain(gaps);
        let choices = places.flat_map(|(at, all)| all.into_iter().map(move |it| (at.clone(), it)));
        let mut search = Search {
            text: &self.text,
            trials,
            choices: choices.filter(|it| is_usable(&it.1)).collect(),
            chosen: uses.strings().into_iter().filter(is_usable).collect(),
            trials_left: MAX_TRIALS,
        };
        match search.go_beyond(Failure::Stuck(0)) {
            Some(tree) => (tree, search.chosen),
            None => (plain, Vec::new()),
        }
    }
}

/// A depth-first search, in which each rewrite must take the parser further than the last did.
struct Search<'a> {
    text: &'a [u8],
    trials: &'a mut Trials,
    /// Each after the bytes at which it may help.
    choices: Vec<(Range<usize>, Rewrite)>,
    chosen: Vec<Rewrite>,
    trials_left: usize,
}

impl Search<'_> {
    fn go_beyond(&mut self, last: Failure) -> Option<Tree> {
        self.trials_left = self.trials_left.checked_sub(1)?;
        let mut text = self.text.to_vec();
        self.chosen.iter().for_each(|it| it.apply(&mut text));
        let failure = match self.trials.read(&text) {
            Ok(tree) => {
                let is_sound = |it: &Rewrite| {
                    it.fill != Fill::Nothing || !in_expression(&tree, &text, &it.bytes)
                };
                return self.chosen.iter().all(is_sound).then_some(tree);
            }
            Err(failure) => Some(failure).filter(|it| *it > last)?,
        };
        let (Failure::Stuck(stuck) | Failure::Misread(stuck)) = failure;
        for choice in self.choices_near(stuck) {
            self.chosen.push(choice);
            if let Some(tree) = self.go_beyond(failure) {
                return Some(tree);
            }
            self.chosen.pop();
        }
        None
    }

    /// What starts before `stuck`: the nearest first, and of those around it the innermost.
    fn choices_near(&self, stuck: usize) -> Vec<Rewrite> {
        let mut near: Vec<_> = self
            .choices
            .iter()
            .filter(|it| it.0.start < stuck)
            .collect();
        near.sort_by_key(|(at, _)| (stuck.saturating_sub(at.end), stuck - at.start));
        let is_free = |it: &&Rewrite| {
            let is_apart = |other: &Rewrite| {
                other.bytes.end <= it.bytes.start || it.bytes.end <= other.bytes.start
            };
            self.chosen.iter().all(is_apart)
        };
        let free = near.into_iter().map(|it| &it.1).filter(is_free);
        free.take(MAX_CHOICES).cloned().collect()
    }
}

/// Whether these spaces touch an expression or its statement, whose span would then lack them.
fn in_expression(tree: &Tree, text: &[u8], bytes: &Range<usize>) -> bool {
    let around = tree
        .root_node()
        .named_descendant_for_byte_range(bytes.start, bytes.end);
    let next = text.len() - text[bytes.end..].trim_ascii_start().len();
    let kind = around.map_or("", |it| it.kind());
    let is_value = text[..bytes.start].trim_ascii_end().ends_with(b"=");
    let after = tree
        .root_node()
        .named_descendant_for_byte_range(next, next + 1);
    let starts_here = std::iter::successors(after, |it| it.parent());
    let mut starts_here = starts_here.take_while(|it| it.start_byte() == next);
    is_value
        || starts_here.any(|it| it.kind().ends_with("_expression"))
        || kind.ends_with("_expression") && kind != "lambda_expression"
        || matches!(
            kind,
            "argument_list" | "return_statement" | "condition_clause" | "expression_statement"
        )
}
