//! The settings that decide which tests run, and whether a change has touched them.

use std::path::Path;
use std::sync::LazyLock;

use globset::{Glob, GlobMatcher};
use serde_json::{Value, json};

use super::changed::{Base, changed_files};
use crate::config::{self, Config};
use crate::error::Result;
use crate::language::paths::{self, Reason};

/// Files that are a runner's alone.
static OWN: LazyLock<GlobMatcher> = LazyLock::new(|| {
    let names = "{pytest.{ini,toml},.pytest.{ini,toml},{jest,vitest}.{config,setup,workspace}.*,\
                 .mocharc.*}";
    Glob::new(names).expect("it is valid").compile_matcher()
});
/// Files in which other tools have settings too.
const SHARED: [&str; 4] = ["package.json", "pyproject.toml", "setup.cfg", "tox.ini"];
/// The keys of `mutgrade.toml` that change no verdict. Any other counts, so that a new one does.
const NEUTRAL: &str = "version mutate exclude operators custom_operators no_filter equivalents \
    mutants engine jobs min_score holdout prompt_template gates cache_inputs cache_ignore_env \
    spec spec_pattern junit lock";

/// The files in which a runner's settings differ from `base`.
pub(crate) fn changed_test_settings(
    root: &Path,
    config: &Config,
    base: &Base,
) -> Result<Vec<String>> {
    let words = config
        .test
        .iter()
        .flat_map(|it| it.split([' ', '=', ';', '"', '\'']));
    let named = Vec::from_iter(words.map(|it| it.trim_start_matches("./")));
    let mut files = changed_files(root, base)?;
    files.retain(|file| {
        let name = file.rsplit('/').next().unwrap_or(file);
        let is_foreign = |it| paths::of_folder(root, it).is_some_and(|why| why != Reason::Test);
        let differs = || {
            let versions = [base.read(root, file), std::fs::read(root.join(file)).ok()];
            let [then, now] = versions.map(|it| runners_part(name, &it.unwrap_or_default()));
            then != now
        };
        if file == config::FILE_NAME {
            return differs();
        }
        // Such as a script that starts the runner, or settings under a name of the user's choice.
        let is_named = named.contains(&&**file)
            && !SHARED.contains(&name)
            && crate::language::for_path(Path::new(file)).is_none();
        is_named
            || (OWN.is_match(name) || SHARED.contains(&name) && differs())
                && !Path::new(file).ancestors().skip(1).any(is_foreign)
    });
    Ok(files)
}

/// What a shared file says to the runners, so that a new version or dependency is no such change.
fn runners_part(name: &str, bytes: &[u8]) -> Value {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    match name {
        "package.json" => {
            let all: Value = serde_json::from_str(text).unwrap_or_default();
            let test = all["scripts"]["test"].as_str().unwrap_or_default();
            let scripts = all["scripts"].as_object().into_iter().flatten();
            let called = scripts.filter(|it| test.split_whitespace().any(|word| word == it.0));
            json!([all["jest"], all["mocha"], test, Vec::from_iter(called)])
        }
        config::FILE_NAME => {
            let mut all: serde_json::Map<_, _> = toml::from_str(text).unwrap_or_default();
            all.retain(|key, _| !NEUTRAL.split(' ').any(|it| it == key));
            all.into()
        }
        "pyproject.toml" => {
            toml::from_str::<Value>(text).unwrap_or_default()["tool"]["pytest"].clone()
        }
        _ => {
            let lines = text.lines().map(str::trim_end);
            let mut lines = lines.skip_while(|it| !matches!(*it, "[pytest]" | "[tool:pytest]"));
            lines.next();
            let section = lines.take_while(|it| !it.starts_with('['));
            Value::from_iter(section.filter(|it| !it.is_empty()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::runners_part;

    #[test]
    fn only_what_a_shared_file_says_to_a_runner_counts() {
        let package = r#"{"version": "OTHER", "scripts": {"test": "OWN"}}"#;
        let called = r#"{"scripts": {"test": "npm run unit", "unit": "OWN", "lint": "OTHER"}}"#;
        let project = "[project]\nname = 'OTHER'\n[tool.pytest.ini_options]\naddopts = 'OWN'";
        for (name, text) in [
            ("package.json", package),
            ("package.json", called),
            ("package.json", r#"{"name": "OTHER", "jest": {"a": "OWN"}}"#),
            ("pyproject.toml", project),
            ("mutgrade.toml", "exclude = ['OTHER']\nno_copy = ['OWN']"),
            ("tox.ini", "[pytest]\r\naddopts = OWN\r\n[tox]\r\na = OTHER"),
            ("setup.cfg", "[a]\nb = OTHER\n[tool:pytest]\naddopts = OWN"),
        ] {
            let without = |word| runners_part(name, text.replace(word, "").as_bytes());
            assert_eq!(without("OTHER"), without(""), "{text}");
            assert_ne!(without("OWN"), without(""), "{text}");
        }
    }
}
