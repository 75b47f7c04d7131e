//! Completing the commands of a project for which the user has given some.

use std::path::Path;

use crate::catalog::Catalog;
use crate::config::Config;
use crate::runner::{self, Detected};

/// The commands that follow from those in `config`. `None` if the tests have to be looked for.
pub(super) fn completed(root: &Path, config: &Config, catalog: &Catalog) -> Option<Detected> {
    let mut is_compiled = catalog.sources.values().map(|it| it.language.is_compiled());
    let Some(test) = &config.test else {
        let configure = config
            .configure
            .as_ref()
            .filter(|_| is_compiled.all(|it| it))?;
        return runner::after_configure(root, configure);
    };
    let line = config
        .build
        .as_ref()
        .map_or(test.clone(), |it| format!("{it}\n{test}"));
    let steps = is_compiled
        .any(|it| it)
        .then(|| runner::before_test(root, &line));
    Some(steps.flatten().unwrap_or_default())
}
