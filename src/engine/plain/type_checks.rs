//! Keeping TypeScript's type errors from deciding a verdict.

use std::fs;

use crate::error::Result;
use crate::language::{self, Edit, Language};
use crate::sandbox::{self, Sandbox};
use crate::text::lines::bom_length;

/// `source` with the comment that turns type checks off, after any BOM and `#!` line, if its
/// language has one.
pub(crate) fn unchecked(language: &Language, source: &[u8]) -> Vec<u8> {
    let Some(comment) = language.of_text(source).no_check else {
        return source.to_vec();
    };
    if let Some(component) = language.component(source) {
        let in_each = component
            .code()
            .map(|it| Edit::insert(it.start, format!("{comment}\n")));
        return Edit::apply_all(source, in_each);
    }
    let mut start = bom_length(source);
    if source[start..].starts_with(b"#!") {
        start = source
            .iter()
            .position(|&it| it == b'\n')
            .map_or(start, |it| it + 1);
    }
    Edit::insert(start, format!("{comment}\n")).apply(source)
}

/// Turns type checks off in every TypeScript file: a mutant's error may show in any of them.
pub(in crate::engine) fn uncheck_all(sandbox: &mut Sandbox) -> Result<()> {
    let is_checked = |it: &&Language| it.no_check.is_some() || it.is_component();
    let files = sandbox
        .files()
        .filter_map(|it| Some((it.to_owned(), language::for_path(it).filter(is_checked)?)));
    for (file, language) in Vec::from_iter(files) {
        let source = fs::read(sandbox.root().join(&file)).map_err(sandbox::failure)?;
        sandbox.write(file, &unchecked(language, &source))?;
    }
    sandbox.accept()
}
