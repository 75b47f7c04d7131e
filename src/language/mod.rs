//! The languages, as `grammars/` describes them: which files are theirs, and how to parse those.

mod component;
mod cpp;
mod edit;
mod grammars;
mod parse;
mod parser;
pub(crate) mod paths;
mod repair;
pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) use component::Component;
use component::Framework;
pub(crate) use cpp::directives::conditional_arms;
pub(crate) use cpp::headers;
pub(crate) use cpp::lexer::{self, is_word};
pub(crate) use cpp::{Macros, ParseMemo};
pub(crate) use edit::Edit;
pub(crate) use grammars::NAMES;
pub(crate) use parse::ParseOptions;
pub(crate) use parser::ParseDetails;

static DATA: Dir = include_dir!("$CARGO_MANIFEST_DIR/grammars");

/// What runs a language's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Runtime {
    /// The code is compiled to programs before the tests run.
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

    /// The runtime whose interpreter has this name.
    pub fn of_interpreter(program: &str) -> Option<Self> {
        match program {
            "node" | "tsx" => Some(Self::Node),
            _ => program.starts_with("python").then_some(Self::Python),
        }
    }
}

/// Languages that share their marks and operators, such as JavaScript and TypeScript.
///
/// This is one folder's `language.toml`. `grammars/README.md` explains each key.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Family {
    #[serde(skip)]
    pub name: &'static str,
    extends: Option<String>,
    dialects: Vec<Dialect>,
    #[serde(default)]
    components: Vec<Framework>,
    pub runtime: Runtime,
    pub line_comment: String,
    pub separator: String,
    pub top_scope: String,
    #[serde(default)]
    pub preprocessor: bool,
    pub precedence: Vec<String>,
    #[serde(default)]
    pub unmixed: Vec<String>,
    #[serde(default)]
    pub continues_line: String,
    #[serde(default)]
    pub statement_openers: Vec<String>,
    #[serde(default)]
    pub bare_braces: bool,
    #[serde(default)]
    test_support: Vec<String>,
    #[serde(default)]
    pub generators: Vec<String>,
    files: BTreeMap<paths::SkipReason, Vec<String>>,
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
#[derive(Clone, Debug)]
pub(crate) struct Language {
    /// As reports give it: `javascript`, `typescript`, `python`, `c` or `cpp`.
    pub name: &'static str,
    /// The grammar's name, which also tells `tsx` from `typescript`.
    pub dialect: &'static str,
    pub family: &'static Family,
    pub grammar: tree_sitter::Language,
    /// The comment that turns a file's type checks off, where those can stop the tests.
    pub no_check: Option<&'static str>,
    /// Whose components its files are, if they are not plain code.
    framework: Option<Framework>,
    extensions: &'static [String],
    repairs: repair::Repairs,
}

static FAMILIES: LazyLock<Vec<Family>> = LazyLock::new(|| {
    let names = DATA.dirs().filter_map(|folder| folder.path().to_str());
    let read = |name: &str| data::<toml::Table>(&format!("{name}/language.toml"));
    let load = |name| {
        let mut table = read(name);
        if let Some(base) = table.get("extends").and_then(|it| it.as_str()) {
            table = extended(read(base), table);
        }
        let family = table.try_into();
        let family = family.unwrap_or_else(|cause| panic!("grammars/{name}: {cause}"));
        Family { name, ..family }
    };
    names.map(load).collect()
});

static LANGUAGES: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let mut languages = Vec::new();
    for family in families() {
        for dialect in &family.dialects {
            let (grammar, repairs) = grammars::named(&dialect.grammar);
            languages.push(Language {
                name: &dialect.language,
                dialect: &dialect.grammar,
                family,
                grammar,
                no_check: dialect.no_check.as_deref(),
                framework: None,
                extensions: &dialect.extensions,
                repairs,
            });
        }
    }
    languages
});

/// Each language once more for each kind of component that may hold it.
static IN_COMPONENTS: LazyLock<Vec<Language>> = LazyLock::new(|| {
    let in_each = |language: &'static Language| {
        language.family.components.iter().map(|it| Language {
            framework: Some(*it),
            ..language.clone()
        })
    };
    all().iter().flat_map(in_each).collect()
});

/// `base` with the keys of `own` in place of its own. The lists in a table of both are joined.
fn extended(mut base: toml::Table, own: toml::Table) -> toml::Table {
    use toml::Value::{Array, Table};
    for (key, mut value) in own {
        if let (Some(Table(lists)), Table(more)) = (base.remove(&key), &mut value) {
            for (name, list) in lists {
                match (more.get_mut(&name), list) {
                    (Some(Array(own)), Array(list)) => own.extend(list),
                    (_, list) => drop(more.insert(name, list)),
                }
            }
        }
        base.insert(key, value);
    }
    base
}

/// Reads a TOML file of `grammars/`. These are built in, so a mistake in one is a bug.
pub(crate) fn data<T: DeserializeOwned>(path: &str) -> T {
    let file = DATA.get_file(path).expect("the file is built in");
    toml::from_slice(file.contents()).unwrap_or_else(|cause| panic!("grammars/{path}: {cause}"))
}

pub(crate) fn all() -> &'static [Language] {
    &LANGUAGES
}

pub(crate) fn families() -> &'static [Family] {
    &FAMILIES
}

/// The language of a file, by its extension. Letter case counts only to tell `.C` from `.c`.
///
/// Only [`Language::of_text`] tells which dialect a component is in.
pub(crate) fn for_path(path: &Path) -> Option<&'static Language> {
    let extension = path.extension()?;
    let find = |is_it: &dyn Fn(&str) -> bool| {
        (all().iter()).find(|it| it.extensions.iter().any(|known| is_it(known)))
    };
    let is_component = |it: &&Language| {
        (it.framework).is_some_and(|it| extension.eq_ignore_ascii_case(it.extension()))
    };
    (find(&|known| extension == known))
        .or_else(|| find(&|known| extension.eq_ignore_ascii_case(known)))
        .or_else(|| IN_COMPONENTS.iter().find(is_component))
}

impl Language {
    pub(crate) fn is_component(&self) -> bool {
        self.framework.is_some()
    }

    pub(crate) fn component<'a>(&self, text: &'a [u8]) -> Option<Component<'a>> {
        Some(Component::new(text, self.framework?))
    }

    /// This language or, for a component, the one that its scripts say that they are in.
    pub(crate) fn of_text(&self, text: &[u8]) -> &Self {
        let Some(extension) = self.component(text).map(|it| it.extension()) else {
            return self;
        };
        let has_it = |it: &Self| it.extensions.iter().any(|it| it == extension);
        let mut all = IN_COMPONENTS.iter();
        (all.find(|it| it.framework == self.framework && has_it(it))).unwrap_or(self)
    }

    /// `text` with `lines` at the end of its code. In a component, all else may be shown on a page.
    pub(crate) fn with_lines(&self, text: &[u8], lines: &[u8]) -> Vec<u8> {
        let Some(component) = self.component(text) else {
            return [text, lines].concat();
        };
        let lines = lines.replace("</script", "<\\/script");
        let edit = component
            .code()
            .last()
            .map(|it| Edit::insert(it.end, lines));
        Edit::apply_all(text, edit)
    }

    pub(crate) fn runtime(&self) -> Runtime {
        self.family.runtime
    }

    pub(crate) fn is_compiled(&self) -> bool {
        self.runtime() == Runtime::Native
    }
}

impl Family {
    /// The family that this one extends, or else itself. The two share their test frameworks.
    pub(crate) fn base(&'static self) -> &'static Self {
        let mut all = families().iter();
        (all.find(|it| Some(it.name) == self.extends.as_deref())).unwrap_or(self)
    }

    /// Its base, if it has one, and then itself.
    pub(crate) fn lineage(&'static self) -> impl Iterator<Item = &'static Self> {
        let base = self.extends.as_ref().map(|_| self.base());
        base.into_iter().chain([self])
    }

    pub(crate) fn languages(&self) -> impl Iterator<Item = &'static Language> {
        all().iter().filter(|it| it.family.name == self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_explains_every_key_of_language_toml() {
        let readme = include_str!("../../grammars/README.md");
        for family in families() {
            let table: toml::Table = data(&format!("{}/language.toml", family.name));
            let dialects = table["dialects"].as_array().unwrap().iter();
            let inner = dialects.flat_map(|it| it.as_table().unwrap().keys());
            for key in table.keys().chain(inner) {
                assert!(readme.contains(&format!("| `{key}` |")), "{key}");
            }
        }
    }
}
