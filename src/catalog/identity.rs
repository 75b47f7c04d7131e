//! IDs: a hash of the file, the scope, the statement's words, the change and its rank among twins.
//!
//! Nothing that a formatter changes goes in, and no position does.

use std::collections::HashMap;

use super::MutantId;
use super::outline::Outline;
use super::scope::Scope;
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
        let is_layout = |byte: &&u8| {
            matches!(
                **byte,
                0..=b' ' | b'(' | b')' | b'{' | b'}' | b',' | b';' | b'\'' | b'"' | b'\\'
            )
        };
        text.iter()
            .filter(|it| !is_layout(it))
            .fold(Self::EMPTY, |digest, byte| {
                let value = byte.to_ascii_lowercase().into();
                digest.then(Self {
                    value,
                    scale: Self::BASE,
                })
            })
    }
}

/// Hands out the IDs of one file. Ask in source order.
pub(super) struct Identities<'a> {
    path: &'a str,
    /// Tells apart the arms of an `#if` that are parsed one at a time.
    reading: usize,
    /// The words of each node, without the statements and entries inside it.
    words: Vec<Digest>,
    /// The words of the statement that each node is in, and of the entries on the way to it.
    homes: Vec<u64>,
    twins: HashMap<[u8; 16], u32>,
    key: Vec<u8>,
}

impl<'a> Identities<'a> {
    pub(super) fn new(path: &'a str, reading: usize, file: &Outline) -> Self {
        let syntax = &file.syntax;
        let is_entry = |node| file.is(node, &file.matcher.roles.entry);
        let mut words = vec![Digest::EMPTY; syntax.nodes.len()];
        let mut starts_home = vec![false; words.len()];
        for node in (1..words.len()).rev() {
            if syntax.subtree(node).len() == 1 {
                words[node] = Digest::of_token(syntax.text(node));
            }
            starts_home[node] =
                syntax.nodes[node].is_named && (file.is_statement(node) || is_entry(node));
            if let Some(parent) = syntax.parent(node).filter(|_| !starts_home[node]) {
                words[parent] = words[node].then(words[parent]);
            }
        }
        let mut homes = vec![0_u64; words.len()];
        for node in 1..words.len() {
            let outer = homes[syntax.parent(node).unwrap_or(0)];
            homes[node] = match starts_home[node] {
                true if is_entry(node) => outer.rotate_left(17) ^ words[node].value,
                true => words[node].value,
                false => outer,
            };
        }
        let (twins, key) = Default::default();
        Self {
            path,
            reading,
            words,
            homes,
            twins,
            key,
        }
    }

    pub(super) fn next(
        &mut self,
        scope: &Scope,
        site: NodeId,
        operator: &str,
        variant: &str,
    ) -> MutantId {
        self.key.clear();
        for text in [self.path, &scope.name, operator, variant] {
            self.key.extend(text.as_bytes());
            self.key.push(0);
        }
        let signature = scope.signature.map_or(0, |it| self.words[it].value);
        self.key.extend(signature.to_le_bytes());
        self.key.extend(self.homes[site].to_le_bytes());
        self.key.resize(self.key.len() + self.reading, b'#');
        let mut hash = blake3::hash(&self.key);
        let twin = *hash.as_bytes().first_chunk().expect("a hash has 32 bytes");
        let rank = self.twins.entry(twin).or_default();
        if *rank > 0 {
            self.key.extend(rank.to_le_bytes());
            hash = blake3::hash(&self.key);
        }
        *rank += 1;
        MutantId(hash.to_hex()[..LENGTH].into())
    }
}
