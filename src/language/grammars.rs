//! The one list of the grammars that are linked in. `grammars/README.md` says how to add one.

use tree_sitter::Language;

use super::repair::{Repairs, python, typescript};

/// The languages as messages list them.
pub(crate) const NAMES: &str = "JavaScript, TypeScript, Python, C or C++";

/// A grammar's name in `language.toml`, its parser, and the repairs of it that need code.
type Grammar = (&'static str, fn() -> Language, Repairs);

#[rustfmt::skip]
const GRAMMARS: &[Grammar] = &[
    ("c", || tree_sitter_c::LANGUAGE.into(), Repairs::NONE),
    ("cpp", || tree_sitter_cpp::LANGUAGE.into(), Repairs::NONE),
    ("javascript", || tree_sitter_javascript::LANGUAGE.into(), Repairs::NONE),
    ("python", || tree_sitter_python::LANGUAGE.into(), python::REPAIRS),
    ("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into(), typescript::REPAIRS),
    ("typescript", || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), typescript::REPAIRS),
];

pub(super) fn named(name: &str) -> (Language, Repairs) {
    let found = GRAMMARS.iter().find(|it| it.0 == name);
    let (_, load, repairs) = found.unwrap_or_else(|| panic!("add `{name}` to `GRAMMARS`"));
    (load(), *repairs)
}
