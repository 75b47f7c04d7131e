//! Changes that affect the tests though no test reads them: mutgrade's own settings, and what
//! an installer has read beforehand.

use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobMatcher};
use serde_json::{Map, Value};

use crate::catalog::git::Base;
use crate::config;

/// The keys of `mutgrade.toml` that change no verdict. Every other key counts, so that a
/// newly added key is safe by default.
const NEUTRAL: &str = "version mutate exclude operators custom_operators no_filter equivalents \
    mutants engine jobs min_score holdout prompt_template gates cache_inputs cache_ignore_env \
    spec spec_pattern junit lock";

/// Whether a key of `mutgrade.toml` that can change a verdict differs from `base`.
pub(crate) fn has_other_settings(root: &Path, base: &Base) -> bool {
    let now = crate::files::user_file::bytes(root.join(config::FILE_NAME)).ok();
    let versions = [base.read(root, config::FILE_NAME), now];
    let [then, now] = versions.map(|it| verdict_keys(&it.unwrap_or_default()));
    then != now
}

fn verdict_keys(bytes: &[u8]) -> Map<String, Value> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let mut all: Map<_, _> = toml::from_str(text).unwrap_or_default();
    all.retain(|key, _| !NEUTRAL.split(' ').any(|it| it == key));
    all
}

/// Whether this file says which packages or tools get installed. That happens before mutgrade
/// starts, so no run can show it.
pub(crate) fn is_for_installer(path: &Path) -> bool {
    static NAMES: LazyLock<GlobMatcher> = LazyLock::new(|| {
        let names = "**/{*.lock,*.lockb,*-lock.json,*-lock.yaml,*-lock.yml,pylock*.toml,\
            npm-shrinkwrap.json,package.json,pnpm-workspace.yaml,pyproject.toml,setup.py,setup.cfg,\
            Pipfile,*requirements*.txt,*constraints*.txt,environment.yml,environment.yaml,\
            conanfile.*,vcpkg*.json,patches/*.patch,.nvmrc,.node-version,.python-version,\
            .tool-versions}";
        Glob::new(names).expect("it is valid").compile_matcher()
    });
    NAMES.is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_that_can_change_a_verdict_counts() {
        let text = "exclude = ['OTHER']\nno_copy = ['OWN']";
        let without = |word| verdict_keys(text.replace(word, "").as_bytes());
        assert_eq!(without("OTHER"), without(""));
        assert_ne!(without("OWN"), without(""));
    }
}
