//! The languages, as `grammars/` describes them: which files are theirs, and how to parse those.

mod cpp;
#[allow(dead_code)]
mod edit;
mod parse;
pub(crate) mod paths;
mod repair;
#[allow(dead_code, unused_imports)]
pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) use cpp::lexer::{self, is_word};
pub(crate) use cpp::{Arms, Macros};
pub(crate) use edit::Edit;

static GRAMMARS: Dir = include_dir!("$CARGO_MANIFEST_DIR/grammars");

/// What runs a language's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Runtime {
    /// A compiler makes programs of it first.
    Native,
    Node,
    Python,
}

impl Runtime {
    /// The runtime of a file's language.
    pub fn of(file: impl AsRef<Path>) -> Option<Self> {
        for_path(file.as_ref()).map(|it| it.family.runtime)
    }

    /// Whether `file` is in a language that it runs.
    pub fn runs(self, file: impl AsRef<Path>) -> bool {
        Self::of(file) == Some(self)
    }

    /// The runtime that a program of this name is the interpreter of.
    pub fn of_interpreter(program: &str) -> Option<Self> {
        match program {
            "node" | "tsx" => Some(Self::Node),
            _ => program.starts_with("python").then_some(Self::Python),
        }
    }
}

/// Dialects that share their marks and operators: one folder of `grammars/`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Family {
    #[serde(skip)]
    pub name: &'static str,
    dialects: Vec<Dialect>,
    pub runtime: Runtime,
    /// What starts a comment that runs to the end of its line.
    pub line_comment: String,
    /// What joins the parts of a qualified name.
    pub separator: String,
    /// The scope of code outside every function and class.
    pub top_scope: String,
    /// Whether macros and `#if` must be seen to before parsing.
    #[serde(default)]
    pub preprocessor: bool,
    /// Operators and kinds of node, from the loosest level to the tightest.
    pub precedence: Vec<String>,
    /// Operators whose operands need parentheses around any other logical operator.
    #[serde(default)]
    pub unmixed: Vec<String>,
    /// Characters that join a line to the one before when no semicolon parts them.
    #[serde(default)]
    pub continues_line: String,
    /// Text that is not read as an expression at the start of a statement.
    #[serde(default)]
    pub statement_openers: Vec<String>,
    /// Whether a value in braces may not stand inside parentheses.
    #[serde(default)]
    pub bare_braces: bool,
    /// Globs of file names that stand beside tests and hold none.
    #[serde(default)]
    test_support: Vec<String>,
    /// Globs of file names that hold nothing to mutate, tried as they are and in lower case.
    files: BTreeMap<paths::Reason, Vec<String>>,
    /// Names for several kinds of node at once.
    pub groups: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Dialect {
    grammar: String,
    language: String,
    extensions: Vec<String>,
    no_check: Option<String>,
}

/// One grammar, and the files that it parses.
#[derive(Debug)]
pub(crate) struct Language {
    /// As reports give it: `javascript`, `typescript`, `python` or `cpp`.
    pub name: &'static str,
    /// The grammar's name, which also tells `tsx` from `typescript`.
    pub dialect: &'static str,
    pub family: &'static Family,
    pub grammar: tree_sitter::Language,
    /// The comment that turns a file's type checks off, where those can stop the tests.
    pub no_check: Option<&'static str>,
    extensions: &'static [String],
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let names = GRAMMARS.dirs().filter_map(|folder| folder.path().to_str());
    let load = |name| Family {
        name,
        ..data(&format!("{name}/language.toml"))
    };
    names.map(load).collect()
});

static LANGUAGES: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let dialects = |family: &'static Family| {
        family.dialects.iter().map(move |dialect| Language {
            name: &dialect.language,
            dialect: &dialect.grammar,
            family,
            grammar: grammar(&dialect.grammar),
            no_check: dialect.no_check.as_deref(),
            extensions: &dialect.extensions,
        })
    };
    FAMILIES.iter().flat_map(dialects).collect()
});

fn grammar(name: &str) -> tree_sitter::Language {
    match name {
        "cpp" => tree_sitter_cpp::LANGUAGE.into(),
        "javascript" => tree_sitter_javascript::LANGUAGE.into(),
        "python" => tree_sitter_python::LANGUAGE.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        _ => unreachable!("grammars/ names `{name}`, which is not linked in"),
    }
}

/// A file of `grammars/`. These are built in, so a fault in one is a bug.
pub(crate) fn data<T: DeserializeOwned>(path: &str) -> T {
    let file = GRAMMARS.get_file(path).expect("the file is built in");
    toml::from_slice(file.contents()).unwrap_or_else(|cause| panic!("grammars/{path}: {cause}"))
}

pub(crate) fn all() -> &'static [Language] {
    &LANGUAGES
}

pub(crate) fn families() -> &'static [Family] {
    &FAMILIES
}

/// The language of a file, by its extension.
pub(crate) fn for_path(path: &Path) -> Option<&'static Language> {
    let extension = path.extension()?;
    let is_it = |known: &String| extension.eq_ignore_ascii_case(known);
    all().iter().find(|it| it.extensions.iter().any(is_it))
}

impl Language {
    pub(crate) fn runtime(&self) -> Runtime {
        self.family.runtime
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.runtime() == Runtime::Native
    }
}

impl Family {
    pub(crate) fn languages(&self) -> impl Iterator<Item = &'static Language> {
        all().iter().filter(|it| it.family.name == self.name)
    }
}
