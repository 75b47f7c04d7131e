//! Finds the test files in which no test can leave anything for another. In doubt, one can.
//!
//! Such a file, and all that it imports, uses only stateless parts of JavaScript, calls nothing as it
//! loads, and writes to nothing that outlasts a test.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use regex::bytes::regex;
use tree_sitter::Node;

use super::state::{self, is_among};
use super::{File, is_function};
use crate::catalog::Catalog;
use crate::files::user_file;
use crate::language::syntax::SyntaxNode;
use crate::language::{Runtime, paths};
use crate::sandbox::Sandbox;

const GLOBALS: &str = "Array ArrayBuffer BigInt Boolean Date Error Infinity Intl JSON Map Math NaN \
    Number Object Promise RangeError RegExp Set String Symbol SyntaxError TypeError URL \
    URLSearchParams Uint8Array arguments decodeURIComponent describe encodeURIComponent expect \
    exports isFinite isNaN it module parseFloat parseInt require structuredClone suite test";
const PACKAGES: &str = "assert assert/strict chai path test";
const ENDINGS: [&str; 8] = [
    "",
    ".js",
    ".ts",
    ".mjs",
    ".cjs",
    ".mts",
    "/index.js",
    "/index.ts",
];

/// What one file shows, if that alone does not rule it out.
struct Facts {
    imports: Vec<PathBuf>,
    /// It makes an object as it loads, which its functions could then share.
    has_object: bool,
    /// It changes some object, which may be such a one.
    changes_object: bool,
}

/// By their paths from the root.
pub(super) fn test_files(catalog: &Catalog, sandbox: &Sandbox) -> Vec<String> {
    let all = HashSet::<_>::from_iter(sandbox.files().filter(|it| Runtime::Node.runs(it)));
    let mut known = HashMap::new();
    let read = |path: &Path| {
        let name = path.to_str()?;
        let source = catalog.sources.get(name).map(|it| it.bytes.clone());
        let text = source.or_else(|| user_file::bytes(sandbox.root().join(path)).ok())?;
        facts(name, &text, &all)
    };
    let mut is_pure = |test: &Path| {
        let (mut seen, mut pending) = (HashSet::new(), vec![test.to_owned()]);
        let (mut has_object, mut changes_object) = (false, false);
        while let Some(path) = pending.pop() {
            let Some(facts) = known.entry(path).or_insert_with_key(|it| read(it)) else {
                return false;
            };
            has_object |= facts.has_object;
            changes_object |= facts.changes_object;
            pending.extend(
                facts
                    .imports
                    .iter()
                    .filter(|it| seen.insert((*it).clone()))
                    .cloned(),
            );
        }
        !(has_object && changes_object)
    };
    let is_own_test = |it: &Path| paths::is_test(it) && !it.iter().any(|it| it == "node_modules");
    let pure = all.iter().filter(|it| is_own_test(it) && is_pure(it));
    pure.map(|it| it.to_string_lossy().into_owned()).collect()
}

fn facts(name: &str, text: &[u8], all: &HashSet<&Path>) -> Option<Facts> {
    let is_test = paths::is_test(Path::new(name));
    if is_test
        && regex!(r"(?-u)\b(vi|jest|mock|concurrent|this|extend|use)\b|Called").is_match(text)
    {
        return None;
    }
    let file = File::parse(name, text).filter(|it| !it.language.is_component())?;
    let root = Some(file.tree.root_node()).filter(|it| !it.has_error())?;
    uses_only_known_names(root, text).then_some(())?;
    let imports = root.subtree().filter_map(|it| imported(it, text));
    let imports = imports.map(|it| resolved(name, it, text, all));
    let imports = imports.collect::<Option<Vec<_>>>()?;
    let callee = |call: Node| {
        call.field("function")
            .map_or(&b""[..], |it| it.bytes_in(text))
    };
    let declares_tests =
        |call: Node| is_test && regex!(r"^(describe|suite|it|test)\b").is_match(callee(call));
    // The function that is given to `describe` runs as the file loads.
    let is_block = |function: Node| {
        let call = function.ancestors().nth(1);
        call.is_some_and(|it| is_test && regex!(r"^(describe|suite)\b").is_match(callee(it)))
    };
    let mut has_object = false;
    for node in root.descendants(|it| !is_function(it) || is_block(it)) {
        match node.kind() {
            _ if is_function(node) && !is_block(node) && state::writes_outside(node, text) => {
                return None;
            }
            _ if state::is_impure_call(node, text) && !declares_tests(node) => return None,
            "array" | "object" | "regex" | "new_expression" | "call_expression" => {
                has_object |= !declares_tests(node) && !is_module_syntax(node, text);
            }
            _ => {}
        }
    }
    let functions = root
        .descendants(|it| !is_function(it))
        .filter(|it| is_function(*it));
    let mut changed = functions
        .flat_map(|it| it.subtree())
        .filter_map(|it| state::changed_by(it, text));
    let is_stateful_regex =
        |it: Node| it.kind() == "regex_flags" && regex!("[gy]").is_match(it.bytes_in(text));
    let changes_object = changed.any(|it| it.kind() != "identifier")
        || regex!(r"Object\.assign|Reflect\.").is_match(text)
        || root
            .descendants(|it| !is_function(it))
            .any(is_stateful_regex);
    Some(Facts {
        imports: imports.into_iter().flatten().collect(),
        has_object,
        changes_object,
    })
}

/// Whether it is a call of `require`, or a list of exports.
fn is_module_syntax(node: Node, text: &[u8]) -> bool {
    let target = node.parent().and_then(|it| it.field("left"));
    node.field("function")
        .is_some_and(|it| is_among(it, "require", text))
        || target.is_some_and(|it| is_among(it, "module.exports", text))
}

/// Whether each name is declared somewhere in the file, or is one of [`GLOBALS`].
fn uses_only_known_names(root: Node, text: &[u8]) -> bool {
    let named = |it: Node<'_>| it.kind() != "member_expression" && it.kind() != "export_specifier";
    let others = root.subtree().filter_map(|it| match it.kind() {
        "import_clause" | "export_clause" => Some(it),
        _ => it.field("name").filter(|_| named(it)),
    });
    let mut known = state::declared_in(root, text);
    known.extend(
        others
            .flat_map(|it| it.subtree())
            .map(|it| it.bytes_in(text)),
    );
    let mut used = root
        .subtree()
        .filter(|it| matches!(it.kind(), "identifier" | "shorthand_property_identifier"));
    used.all(|it| known.contains(it.bytes_in(text)) || is_among(it, GLOBALS, text))
}

/// What names the module, if `node` imports one.
fn imported<'t>(node: Node<'t>, text: &[u8]) -> Option<Node<'t>> {
    match node.kind() {
        "call_expression" if is_among(node.field("function")?, "require import", text) => {
            node.field("arguments")?.parts().next()
        }
        _ => node.field("source"),
    }
}

/// The project's file, or `Some(None)` for a runner or one of [`PACKAGES`]. `None` for anything else.
fn resolved(
    from: &str,
    module: Node,
    text: &[u8],
    all: &HashSet<&Path>,
) -> Option<Option<PathBuf>> {
    let quoted = Some(module.text_in(text)).filter(|_| module.kind() == "string")?;
    let name = quoted.trim_matches(['"', '\'']);
    if !name.starts_with('.') {
        let name = name.trim_start_matches("node:");
        return PACKAGES
            .split_whitespace()
            .chain(crate::runner::every(|it| it.packages))
            .any(|it| it == name)
            .then_some(None);
    }
    let mut path = Path::new(from).parent()?.to_owned();
    for part in Path::new(name).components() {
        match part {
            Component::ParentDir => path.pop().then_some(())?,
            Component::Normal(name) => path.push(name),
            _ => {}
        }
    }
    let path = path.to_str()?;
    let typed = path.strip_suffix(".js").map(|it| format!("{it}.ts"));
    let candidates = ENDINGS.iter().map(|it| format!("{path}{it}")).chain(typed);
    let mut found = candidates.filter(|it| all.contains(Path::new(it.trim_start_matches('/'))));
    let first = found.next().filter(|_| found.next().is_none())?;
    Some(Some(first.trim_start_matches('/').into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_pure(text: &str) -> bool {
        let all = HashSet::from([Path::new("src/a.js")]);
        let facts = facts("test/a.test.js", text.as_bytes(), &all);
        facts.is_some_and(|it| !(it.has_object && it.changes_object))
    }

    #[test]
    fn tests_that_only_call_and_compare_are_pure() {
        for text in [
            "import { f } from '../src/a.js'; test('a', () => expect(f(1)).toBe(2));",
            "const a = require('../src/a'); describe('a', () => { it('b', () => { const x = []; x.push(a.f()); }); });",
            "import assert from 'node:assert'; for (const n of [1, 2]) test('a', () => assert.ok(n));",
        ] {
            assert!(is_pure(text), "{text}");
        }
    }

    #[test]
    fn anything_that_can_carry_a_value_to_the_next_test_is_not() {
        for text in [
            "describe('a', () => { let x; it('b', () => { x = 1; }); });",
            "const seen = []; test('a', () => { const all = seen; all.push(1); });",
            "import { make } from '../src/a.js'; const store = make();",
            "import fs from 'node:fs';",
            "import '../src/missing.js';",
            "test('a', () => database.save(1));",
            "test('a', () => setTimeout(() => {}));",
            "test('a', () => vi.useFakeTimers());",
            "const word = /a/g; test('a', () => word.test('aa'));",
        ] {
            assert!(!is_pure(text), "{text}");
        }
    }
}
