//! Reads lists of strings from settings that are written in JavaScript, and runs none of it.

use std::path::Path;

use tree_sitter::{Node, Tree};

use crate::language::syntax::SyntaxNode;
use crate::language::{self, Runtime};

/// How many names and brackets are followed to get to a value.
const MAX_DEPTH: usize = 16;

pub(super) struct Script<'a> {
    text: &'a str,
    tree: Tree,
}

impl<'a> Script<'a> {
    /// `None` if the file is not JavaScript by its name.
    pub fn parse(file: &Path, text: &'a str) -> Option<Self> {
        let language = language::for_path(file).filter(|it| it.runtime() == Runtime::Node)?;
        let tree = language.parse_script(text.as_bytes(), None);
        Some(Self { text, tree })
    }

    /// The value of this key, `None` if it surely has none, or why only running the file would tell.
    pub fn strings(&self, key: &str) -> Result<Option<Vec<String>>, String> {
        let nodes = || self.tree.root_node().subtree();
        let is_key = |it: &Node| {
            let is_name = it.kind().contains("property_identifier")
                || it.kind() == "string" && it.fills("key");
            is_name && self.of(*it).trim_matches(['"', '\'']) == key
        };
        // A later `...` may put another value for the key, and an import may bring the key in.
        let is_open = |it: &Node| {
            it.kind() == "spread_element" && it.parent().is_some_and(|it| it.kind() == "object")
        };
        let imports = || {
            nodes().any(|it| {
                matches!(self.of(it), "require" | "import")
                    && it.kind() != "string_fragment"
                    && !self.is_type_import(it)
            })
        };
        let value = match Vec::from_iter(nodes().filter(is_key))[..] {
            _ if self.tree.root_node().has_error() => return Err("it has a syntax error".into()),
            [] if !imports() => return Ok(None),
            [name] if name.kind().starts_with("shorthand") => Some(name),
            [name] => name
                .parent()
                .filter(|it| it.kind() == "pair")
                .and_then(|pair| {
                    let mut later = std::iter::successors(Some(pair), Node::next_named_sibling);
                    pair.field("value")
                        .filter(|_| !later.any(|it| is_open(&it)))
                }),
            _ => None,
        };
        let strings = value.and_then(|it| self.evaluate(it, 0)).map(Some);
        strings.ok_or_else(|| format!("only running it would tell what `{key}` is"))
    }

    fn of(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn is_type_import(&self, word: Node) -> bool {
        word.next_sibling().is_some_and(|it| it.kind() == "type")
    }

    /// A string or a list of them, which may be made of constants.
    fn evaluate(&self, node: Node, depth: usize) -> Option<Vec<String>> {
        let inner = |it| self.evaluate(it, depth + 1);
        match node.kind() {
            _ if depth > MAX_DEPTH => None,
            "array" => Some(Option::<Vec<_>>::from_iter(node.parts().map(inner))?.concat()),
            "spread_element" | "parenthesized_expression" | "as_expression" => {
                inner(node.parts().next()?)
            }
            "string" | "template_string" => {
                let parts = node.parts().map(|it| match (it.kind(), self.of(it)) {
                    ("string_fragment", text) => Some(text),
                    (_, escape @ (r"\\" | r"\'" | "\\\"")) => Some(&escape[1..]),
                    _ => None,
                });
                Some(vec![parts.collect::<Option<_>>()?])
            }
            "identifier" | "shorthand_property_identifier" => {
                // Any third mention of the name might change its value.
                let is_same = |it: &Node| {
                    it.kind() == "identifier" && *it != node && self.of(*it) == self.of(node)
                };
                let [name] = Vec::from_iter(self.tree.root_node().subtree().filter(is_same))[..]
                else {
                    return None;
                };
                let declarator = name
                    .parent()
                    .filter(|it| it.kind() == "variable_declarator")?;
                inner(declarator.field("value").filter(|it| *it != name)?)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_that_is_nested_without_end_is_not_read() {
        let text = format!(
            "module.exports = {{ mutate: {}'a'{} }}",
            "[".repeat(20_000),
            "]".repeat(20_000)
        );
        let script = super::Script::parse("a.js".as_ref(), &text).unwrap();
        assert!(script.strings("mutate").is_err());
    }
}
