//! Repairs each statement that holds a syntax error, by trying rewrites where the parser gets stuck.
//!
//! A statement is parsed alone and without the statements inside it, so the work is linear.
//! Its rewrites are kept only if it then has no error at all.

use std::collections::HashMap;
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Tree;

use super::failure::{self, StatementParser};
use super::lexer::{Kind, is_word, tokens};
use super::macro_uses::{self, MacroUses};
use super::rewrite::{Fill, Rewrite};
use super::search::{self, Suspect};
use super::statements::{Statement, Tokens};
use super::{Macros, unsupported};
use crate::language::syntax::SyntaxNode;

/// What the braces around a statement belong to.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Context {
    Namespace,
    /// With its name, which tells its constructors.
    Class(Vec<u8>),
    Function,
    Initializer,
}

/// The repair of each statement that has been tried.
#[derive(Default)]
pub(super) struct Repairs(HashMap<(Excerpt, Context), Repair>);

struct Repair {
    rewrites: Vec<Rewrite>,
    /// What each of the statement's blocks then belongs to.
    contexts: Vec<Option<Context>>,
}

/// Repairs `text`, of which `tree` is the parse, and says whether it changed anything.
pub(super) fn repair(tree: &Tree, text: &mut [u8], macros: &Macros, known: &mut Repairs) -> bool {
    let errors = failure::error_ranges(tree, text);
    if errors.is_empty() {
        return false;
    }
    let (code, mut parser) = (Tokens::new(text), StatementParser::new(&tree.language()));
    let is_c = super::is_c(&tree.language());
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
    let mut rewrites = Vec::from_iter(null.map(|it| code.rewrite(it..it + 1, Fill::Spaces)));
    let mut blocks = vec![(0..code.len(), Context::Namespace)];
    while let Some((mut rest, context)) = blocks.pop() {
        while let Some(statement) = code.statement(rest.clone()) {
            rest.start = statement.tokens.end;
            // An `else` after a macro's block has its error reported in the `else`, not the macro.
            let else_part = code
                .reads(rest.start, "else")
                .then(|| code.statement(rest.clone()));
            let end = else_part.flatten().map_or(rest.start, |it| it.tokens.end);
            if !has_error(statement.tokens.start..end) {
                continue;
            }
            let (excerpt, pieces) = Excerpt::new(&code, &statement, &context, is_c);
            let key = (excerpt.clone(), context.clone());
            let repair = known.0.entry(key).or_insert_with(|| {
                let (tree, rewrites) = excerpt.repair(&mut parser, macros, &context);
                let contexts = excerpt
                    .braces
                    .iter()
                    .map(|&it| excerpt.context_at(&tree, it));
                let contexts = contexts.collect();
                Repair { rewrites, contexts }
            });
            let inner = statement.blocks.iter().zip(&excerpt.braces);
            for ((block, brace), context) in inner.zip(&repair.contexts) {
                if repair.rewrites.iter().any(|it| it.bytes.contains(brace)) {
                    continue;
                }
                match context.clone() {
                    Some(context) => blocks.push((block.clone(), context)),
                    None if has_error(block.clone()) => {
                        rewrites.push(code.rewrite(block.clone(), Fill::Spaces));
                    }
                    None => {}
                }
            }
            rewrites.extend(repair.rewrites.iter().map(|it| pieces.in_file(it)));
        }
    }
    rewrites.iter().for_each(|it| it.apply(text));
    !rewrites.is_empty()
}

/// Where each piece of a statement starts, in its excerpt and in the file.
struct Pieces(Vec<(usize, usize)>);

impl Pieces {
    fn in_file(&self, rewrite: &Rewrite) -> Rewrite {
        let place = |at: usize| {
            let (here, there) = self.0[self.0.partition_point(|it| it.0 <= at) - 1];
            there + at - here
        };
        let bytes = place(rewrite.bytes.start)..place(rewrite.bytes.end - 1) + 1;
        Rewrite { bytes, ..*rewrite }
    }
}

/// A statement with its blocks emptied, wrapped in enough code to be parsed as a file.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Excerpt {
    text: Vec<u8>,
    /// The part of `text` that comes from the file.
    own: Range<usize>,
    /// Where each emptied block opens.
    braces: Vec<usize>,
}

impl Excerpt {
    fn new(
        code: &Tokens,
        Statement { tokens, blocks }: &Statement,
        context: &Context,
        is_c: bool,
    ) -> (Self, Pieces) {
        let [is_else, has_else] = [tokens.start, tokens.end].map(|it| code.reads(it, "else"));
        let (opening, closing) = match context {
            Context::Namespace => ("", "\n"),
            Context::Class(name) => (&*format!("struct {}{{", name.as_bstr()), "\n};"),
            Context::Initializer if is_c => ("s v={", "\n};"),
            Context::Initializer => ("s v{", "\n};"),
            Context::Function => (
                if is_else { "s f(){if(c);" } else { "s f(){" },
                if has_else { "\nelse;}" } else { "\n}" },
            ),
        };
        let (mut text, mut pieces) = (opening.as_bytes().to_vec(), Vec::new());
        let starts = std::iter::once(tokens.start).chain(blocks.iter().map(|it| it.end));
        let ends = blocks.iter().map(|it| it.start).chain([tokens.end]);
        let mut braces = Vec::new();
        for (start, end) in starts.zip(ends) {
            let bytes = code.bytes(start..end);
            pieces.push((text.len(), bytes.start));
            text.extend(&code.text[bytes]);
            if end < tokens.end {
                braces.push(text.len() - 1);
                // With a statement in it, a block cannot be taken for an initializer.
                let block = blocks[braces.len() - 1].clone();
                text.extend(code.are_statements(block).then_some(b';'));
            }
        }
        let own = opening.len()..text.len();
        text.extend(closing.as_bytes());
        (Self { text, own, braces }, Pieces(pieces))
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
                let parts = std::iter::successors(block.parent(), |it| it.field("name"));
                let name = parts.last().filter(|it| it.kind() == "type_identifier");
                let name = name.map_or(&b""[..], |it| &self.text[it.byte_range()]);
                Context::Class(name.iter().copied().take_while(|it| is_word(*it)).collect())
            }
            _ => Context::Function,
        })
    }

    /// The best tree that there is, and the rewrites that give it.
    fn repair(
        &self,
        parser: &mut StatementParser,
        macros: &Macros,
        context: &Context,
    ) -> (Tree, Vec<Rewrite>) {
        let plain = parser.parse(&self.text);
        if !plain.root_node().has_error() && failure::misreading(&plain, &self.text).is_none() {
            return (plain, Vec::new());
        }
        let is_usable = |it: &Rewrite| {
            it.fits() && self.own.start <= it.bytes.start && it.bytes.end <= self.own.end
        };
        let mut text = self.text.clone();
        let mut found = macro_uses::strings(&Tokens::new(&text));
        found.retain(is_usable);
        found.iter().for_each(|it| it.apply(&mut text));

        let code = Tokens::new(&text);
        let uses = MacroUses {
            code: &code,
            macros,
            in_function: *context == Context::Function,
        };
        let unsupported = (0..code.len()).flat_map(|at| unsupported::rewrites(&code, at));
        let mut suspects = uses.suspects();
        suspects.extend(unsupported.map(Suspect::from));
        for suspect in &mut suspects {
            suspect.rewrites.retain(is_usable);
        }
        suspects.retain(|it| !it.rewrites.is_empty());
        let Some((tree, chosen)) = search::run(&text, &suspects, parser) else {
            return (plain, Vec::new());
        };
        found.extend(chosen);
        (tree, found)
    }
}
