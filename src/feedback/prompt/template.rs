//! A prompt as text. Source text is only ever a value in a template, never a part of one.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Serialize;

use super::finding::code;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::user_file;
use crate::text::printable::fence;

pub(crate) const BUILT_IN: &str = include_str!("prompt.md.jinja");
const FIX: &str =
    "correct the template; `mutgrade prompt --print-template` prints one to start from";

pub(crate) struct Template {
    name: String,
    environment: Environment<'static>,
}

impl Template {
    /// The project's own, or the built-in one.
    pub fn of(root: &Path, config: &Config) -> Result<Self> {
        match &config.prompt_template {
            Some(path) => Self::new(path.display().to_string(), &user_file::read(root, path)?),
            None => Ok(Self::built_in()),
        }
    }

    pub(super) fn built_in() -> Self {
        Self::new("the built-in template".into(), BUILT_IN).expect("it is valid")
    }

    fn new(name: String, text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::usage(format!("{name} is empty"), FIX));
        }
        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        syntax
            .trim_blocks(true)
            .lstrip_blocks(true)
            .keep_trailing_newline(true);
        environment.set_syntax(syntax.build().expect("the delimiters are the usual ones"));
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.add_filter("code", code);
        environment.add_filter("fence", fence);
        let added = environment.add_template_owned(name.clone(), text.replace("\r\n", "\n"));
        added.map_err(|cause| fault(&name, &cause))?;
        Ok(Self { name, environment })
    }

    pub(super) fn render(&self, values: &impl Serialize) -> Result<String> {
        let template = self.environment.get_template(&self.name);
        (template.and_then(|it| it.render(Serde(values)))).map_err(|it| fault(&self.name, &it))
    }
}

fn fault(name: &str, cause: &minijinja::Error) -> Error {
    let (line, kind) = (cause.line().unwrap_or(1), cause.kind());
    let place = cause.template_source().zip(cause.range());
    let detail = cause
        .detail()
        .or(place.and_then(|(text, range)| text.get(range)));
    Error::usage(
        format!("{name}:{line}: {kind}: {}", detail.unwrap_or("here")),
        FIX,
    )
}
