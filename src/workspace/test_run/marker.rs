//! A statement that shows whether a command runs a source or only reads it.
//!
//! When it runs, it appends `MARK` to a file. Where it cannot, as in a browser or a container, it
//! throws an error with that file's path, which is nowhere whole in the source's text.

use std::path::Path;

use tree_sitter::Node;

use crate::catalog::Source;
use crate::language::{Edit, Runtime};

/// No tool prints this character.
pub(crate) const MARK: char = '\u{1}';

/// `text`, which is `source` or a mutant of it, with the statement. Without `file` it looks the
/// same to a linter and does nothing.
pub(crate) fn marked(source: &Source, text: &[u8], file: Option<&Path>) -> Vec<u8> {
    let path = file.map_or("/dev/null".into(), Path::to_string_lossy);
    let (head, tail) = path.split_at(path.len() - 1);
    let [head, tail] = [head, tail].map(literal);
    let statement = match source.language.runtime() {
        Runtime::Native => {
            return [text, cpp(&head, &tail).as_bytes()].concat();
        }
        // The wrong type is for a checker that imports the code to notice.
        Runtime::Python => format!(
            "_mutgrade: int = \"\"\nwith open({head} + {tail}, \"ab\") as _mutgrade_file: \
             _mutgrade_file.write(b\"\\1\")\n"
        ),
        Runtime::Node => {
            let otherwise = if file.is_some() { "throw" } else { "void" };
            let script = format!(
                "{{ const path = {head} + {tail}; \
                 try {{ process.getBuiltinModule('fs').appendFileSync(path, '\\x01') }} \
                 catch {{ {otherwise} new Error(path) }} }}"
            );
            format!(";eval({});\n", literal(&script))
        }
    };
    if let Some(component) = source.language.component(text) {
        let may_add_script = !source.language.hoists_constants(text);
        return Edit::apply_all(text, component.at_load(&statement, may_add_script));
    }
    // A script may exit before its last line.
    let tree = source.language.parse(text, &source.macros);
    let root = tree.root_node();
    let first = root
        .named_children(&mut root.walk())
        .find(|it| !must_lead(it));
    let (before, after) = text.split_at(first.map_or(text.len(), |it| it.start_byte()));
    [before, b"\n", statement.as_bytes(), after].concat()
}

/// It needs no header, serves C too, and runs before the constructors of globals.
fn cpp(head: &str, tail: &str) -> String {
    format!(
        "\n#ifndef MUTGRADE_MARKER\n#define MUTGRADE_MARKER\n\
         void* mutgrade_open(const char*, const char*) __asm__(\"fopen\");\n\
         int mutgrade_put(int, void*) __asm__(\"fputc\");\n\
         int mutgrade_close(void*) __asm__(\"fclose\");\n\
         __attribute__((constructor(101))) static void mutgrade_mark(void) {{\n\
         void* file = mutgrade_open({head} {tail}, \"a\");\n\
         if (file) mutgrade_put(1, file), mutgrade_close(file);\n}}\n#endif\n"
    )
}

/// Whether it means something else after another statement, as a docstring or `"use strict"` does.
fn must_lead(node: &Node) -> bool {
    let is_text = || {
        node.named_child(0)
            .is_some_and(|it| it.kind().ends_with("string"))
    };
    match node.kind() {
        "comment" | "hash_bang_line" | "future_import_statement" | "string" => true,
        "expression_statement" => is_text(),
        _ => false,
    }
}

fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
