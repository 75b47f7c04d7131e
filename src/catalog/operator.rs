//! The format of an operator's file, which is the same for built-in ones and for users' own.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use tree_sitter::{Query, QueryError, QueryErrorKind};

use super::change::Mutating;
use super::compute::Compute;
use super::rule::{RuleText, Vocabulary};
use crate::error::{Error, Result};
use crate::files::user_file::{self, Version};
use crate::language::{self, Language};
use crate::text::suggest::unknown;

pub(super) static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/operators");

/// One kind of fault in one family of languages.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Operator {
    /// The file's name without `.toml`.
    #[serde(skip)]
    pub name: Arc<str>,
    /// The folder that the file is in.
    #[serde(skip)]
    pub family: &'static str,
    #[serde(skip)]
    pub is_custom: bool,
    #[serde(skip)]
    path: String,
    #[serde(default, rename = "version")]
    _version: Version,
    pub summary: String,
    /// What a test must do to kill its mutants, with holes such as `${original}`.
    pub instruction: Arc<str>,
    #[serde(rename = "rule")]
    pub(super) rules: Vec<OperatorRule>,
    /// Pieces of code, each with every mutated form that it gives.
    #[serde(default)]
    pub examples: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OperatorRule {
    #[serde(flatten)]
    pub rule: RuleText,
    pub replace: Option<Vec<String>>,
    pub swap: Option<BTreeMap<String, Vec<String>>>,
    pub compute: Option<Compute>,
    /// With `replace`, the node inside the site from which on it is replaced.
    pub from: Option<String>,
    /// An edit with the same effect, by which the `duplicate` filter knows this one.
    pub like: Option<Like>,
    /// Where this rule makes a mutant, the operator's later rules make none.
    #[serde(default, rename = "final")]
    pub is_final: bool,
    /// In place of the operator's own.
    pub instruction: Option<Arc<str>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Like {
    pub at: String,
    pub text: String,
}

impl Operator {
    /// None where the operator makes no sense in this family.
    pub(super) fn built_in(family: &'static str, name: &str) -> Option<Self> {
        let path = format!("{family}/{name}.toml");
        let text = BUILT_IN.get_file(&path)?.contents();
        let parsed = toml::from_slice(text).unwrap_or_else(|it| panic!("operators/{path}: {it}"));
        let name = name.into();
        Some(Self {
            name,
            family,
            path,
            ..parsed
        })
    }

    /// Reads each `<language>/<name>.toml` in a folder of the project.
    pub(super) fn custom(root: &Path, folder: &Path) -> Result<Vec<Self>> {
        let families = || language::families().iter().map(|it| it.name);
        let layout = format!(
            "put each operator in {}/LANGUAGE/NAME.toml, where LANGUAGE is one of {} (javascript serves TypeScript too)",
            folder.display(),
            families().collect::<Vec<_>>().join(", "),
        );
        std::fs::read_dir(root.join(folder)).map_err(|it| Error::unreadable(folder, &it))?;
        let mut walk = ignore::WalkBuilder::new(root.join(folder));
        walk.standard_filters(false)
            .hidden(true)
            .sort_by_file_path(Path::cmp);
        let mut operators = Vec::new();
        for entry in walk.build().flatten() {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            if !path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("toml"))
            {
                continue;
            }
            let parent = path.parent().and_then(Path::file_name).unwrap_or_default();
            let Some(family) = families().find(|it| parent.eq_ignore_ascii_case(it)) else {
                let cause = unknown("language", &parent.to_string_lossy(), families());
                return Err(Error::usage(format!("{}: {cause}", path.display()), layout));
            };
            operators.push(Self {
                name: path
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
                family,
                is_custom: true,
                path: path.display().to_string(),
                ..user_file::toml(root, path)?
            });
        }
        if operators.is_empty() {
            return Err(Error::usage(
                format!("{} holds no operator", folder.display()),
                layout,
            ));
        }
        Ok(operators)
    }

    /// Checks each of a user's rules alone, with only its own query's captures in sight.
    pub(super) fn validate(
        self: &Arc<Self>,
        language: &'static Language,
        marks: &[String],
    ) -> Result<()> {
        let validate = |text: &OperatorRule| {
            text.rule.check_dialects(language.family)?;
            if text.rule.is_for(language.dialect) {
                let query = compile_alone(language, &text.rule.query)?;
                let words = Vocabulary::new(language, query.capture_names(), marks.into());
                text.rule.compile(&words)?;
                Mutating::new(self, text, &words)?;
            }
            Ok(())
        };
        self.rules
            .iter()
            .try_for_each(validate)
            .map_err(|cause: String| self.fault(cause))
    }

    /// An error in this operator's file.
    pub(super) fn fault(&self, cause: impl Display) -> Error {
        let fix = "correct the operator; docs/guides/custom-operators.md gives the format";
        Error::usage(format!("{}: {cause}", self.path), fix)
    }
}

/// Compiles a user's query by itself, where a fault cannot be blamed on its neighbour.
fn compile_alone(language: &Language, text: &str) -> Result<Query, String> {
    let explain = |QueryError {
                       kind, message, row, ..
                   }| {
        let cause = match kind {
            QueryErrorKind::NodeType => format!("{} has no node {message}", language.dialect),
            QueryErrorKind::Field => format!("{} has no field {message}", language.dialect),
            QueryErrorKind::Structure => format!("no code has this shape:\n{message}"),
            _ => format!("it is not well formed:\n{message}"),
        };
        format!("line {} of the query `{}`: {cause}", row + 1, text.trim())
    };
    let query = Query::new(&language.grammar, text).map_err(explain)?;
    let mut unknown = (0..query.pattern_count()).flat_map(|it| query.general_predicates(it));
    match unknown.next().map(|it| it.operator.clone()) {
        Some(predicate) => Err(format!("unknown predicate `#{predicate}`")),
        None => Ok(query),
    }
}
