//! Mutant IDs. An ID hashes the path, the scope, the words of the statement and the change. Where
//! those are the same for several mutants, it also hashes how many of them came before.
//!
//! Nothing that a formatter changes goes in, and no position does.

use std::collections::HashMap;

use super::scopes::Scope;
use crate::catalog::MutantId;
use crate::catalog::rules::MarkedTree;
use crate::language::syntax::NodeId;

/// Hex digits in an ID. Among a million mutants, two share one about once in 140,000 catalogs.
const LENGTH: usize = 14;

/// A polynomial hash, so that the digest of two texts joined follows from their own.
#[derive(Clone, Copy)]
struct Digest {
    value: u64,
    scale: u64,
}

impl Digest {
    const EMPTY: Self = Self { value: 0, scale: 1 };
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

    fn then(self, next: Self) -> Self {
        Self {
            value: self.value.wrapping_mul(next.scale).wrapping_add(next.value),
            scale: self.scale.wrapping_mul(next.scale),
        }
    }

    fn of_token(mut text: &[u8]) -> Self {
        // Formatters write `.5` as `0.5` and `1.50` as `1.5`.
        if matches!(text, [b'0'..=b'9' | b'.', _, ..]) && text.contains(&b'.') {
            while let [b'0' | b'.', rest @ ..] | [rest @ .., b'0' | b'.'] = text {
                text = rest;
            }
        }
        let is_layout = |byte: &u8| *byte <= b' ' || b"(){},;'\"\\".contains(byte);
        let of_byte = |byte: &u8| Self {
            value: byte.to_ascii_lowercase().into(),
            scale: Self::BASE,
        };
        let bytes = text.iter().filter(|it| !is_layout(it));
        bytes.map(of_byte).fold(Self::EMPTY, Self::then)
    }
}

/// Hands out the IDs of one file. They must be asked for in source order.
pub(super) struct IdGenerator<'a> {
    path: &'a str,
    /// Tells apart the arms of an `#if` that are parsed one at a time.
    arm: usize,
    /// The words of each node, without the statements and entries inside it.
    words: Vec<Digest>,
    /// The words of the statement that each node is in, and of the entries on the way to it.
    statements: Vec<u64>,
    /// How many mutants have had each hash so far.
    counts: HashMap<[u8; 16], u32>,
    /// A buffer for the bytes to hash.
    key: Vec<u8>,
}

impl<'a> IdGenerator<'a> {
    pub fn new(path: &'a str, arm: usize, tree: &MarkedTree) -> Self {
        let syntax = &tree.syntax;
        let is_entry = |node| tree.is(node, &tree.roles.entry);
        let mut words = vec![Digest::EMPTY; syntax.nodes.len()];
        let mut is_unit = vec![false; words.len()];
        for node in (1..words.len()).rev() {
            if syntax.is_leaf(node) {
                words[node] = Digest::of_token(syntax.text(node));
            }
            is_unit[node] =
                syntax.nodes[node].is_named && (tree.is_statement(node) || is_entry(node));
            if let Some(parent) = syntax.parent(node).filter(|_| !is_unit[node]) {
                words[parent] = words[node].then(words[parent]);
            }
        }
        let mut statements = vec![0_u64; words.len()];
        for node in 1..words.len() {
            let outer = statements[syntax.parent(node).unwrap_or(0)];
            statements[node] = match is_unit[node] {
                true if is_entry(node) => outer.rotate_left(17) ^ words[node].value,
                true => words[node].value,
                false => outer,
            };
        }
        Self {
            path,
            arm,
            words,
            statements,
            counts: HashMap::new(),
            key: Vec::new(),
        }
    }

    pub fn next(&mut self, scope: &Scope, site: NodeId, operator: &str, variant: &str) -> MutantId {
        self.key.clear();
        for text in [self.path, &scope.name, operator, variant] {
            self.key.extend(text.as_bytes());
            self.key.push(0);
        }
        let signature = scope.signature.map_or(0, |it| self.words[it].value);
        self.key.extend(signature.to_le_bytes());
        self.key.extend(self.statements[site].to_le_bytes());
        self.key.resize(self.key.len() + self.arm, b'#');
        let mut hash = blake3::hash(&self.key);
        let short_hash = *hash.as_bytes().first_chunk().expect("a hash has 32 bytes");
        let rank = self.counts.entry(short_hash).or_default();
        if *rank > 0 {
            self.key.extend(rank.to_le_bytes());
            hash = blake3::hash(&self.key);
        }
        *rank += 1;
        MutantId(hash.to_hex()[..LENGTH].into())
    }
}
