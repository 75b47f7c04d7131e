//! Where each tool keeps a project's environments. A path is from the project's root or absolute,
//! and may not exist.

use std::env;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use regex::regex;
use sha2::{Digest, Sha256};

use super::children;
use crate::runner::python::{setting, toml_of};
use crate::runner::text_of;

const USUAL: [&str; 4] = [".venv", "venv", "env", ".env"];

/// Those that were made for working on this project, the likeliest first.
pub(super) fn own(root: &Path) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(variable("UV_PROJECT_ENVIRONMENT"));
    let chosen_for_pdm = PathBuf::from(text_of(&root.join(".pdm-python")).trim());
    all.extend(chosen_for_pdm.ancestors().nth(2).map(Path::to_owned));
    all.extend(USUAL.map(PathBuf::from));
    all.extend(poetry(root));
    all.extend(pipenv(root));
    all.extend(hatch(root));
    from_root(all, root)
}

/// Those under another name, those of tox and nox, and those of a workspace that the project is in.
pub(super) fn borrowed(root: &Path) -> Vec<PathBuf> {
    let mut all = children(root);
    let mut up = PathBuf::new();
    for (folder, outer) in root.ancestors().zip(root.ancestors().skip(1)).take(3) {
        if folder.join(".git").exists() || variable("HOME").is_some_and(|it| it == outer) {
            break;
        }
        up.push("..");
        // Outside a repository, a sandbox has nothing above the project's parent.
        let is_in_sandbox = folder == root || root.ancestors().any(|it| it.join(".git").exists());
        let base = if is_in_sandbox { up.as_path() } else { outer };
        all.extend(USUAL.map(|it| base.join(it)));
    }
    let tox = variable("TOX_WORK_DIR").unwrap_or(".tox".into());
    for folder in [
        tox,
        ".nox".into(),
        ".hatch".into(),
        ".direnv".into(),
        ".venvs".into(),
    ] {
        all.extend(for_tests(children(&root.join(folder))));
    }
    from_root(all, root)
}

fn from_root(paths: Vec<PathBuf>, root: &Path) -> Vec<PathBuf> {
    let inside = |it: PathBuf| match it.strip_prefix(root) {
        Ok(rest) if !rest.starts_with("..") => rest.to_owned(),
        _ => it,
    };
    paths.into_iter().map(inside).collect()
}

/// Without those of linters and builds. Those named for tests or a Python come first, newest first.
fn for_tests(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let other =
        regex!(r"^\.|lint|style|format|doc|typ(e|ing)|mypy|flake|ruff|build|static|pre-commit");
    folders.retain(|it| !other.is_match(&name(it)));
    folders.sort_by_cached_key(|it| {
        let made = it
            .join("pyvenv.cfg")
            .metadata()
            .and_then(|it| it.modified());
        let is_named = regex!(r"test|^py|^3\.").is_match(&name(it));
        std::cmp::Reverse((is_named, made.ok()))
    });
    folders
}

/// They are named `PROJECT-DIGEST-pyX.Y`, and `envs.toml` has the one that `poetry env use` chose.
fn poetry(root: &Path) -> Vec<PathBuf> {
    let home = variable("POETRY_CONFIG_DIR")
        .unwrap_or(base("XDG_CONFIG_HOME", ".config").join("pypoetry"));
    let files = [root.join("poetry.toml"), home.join("config.toml")].map(|it| toml_of(&it));
    let configured = |name, key: &str| {
        let in_files = || files.iter().find_map(|it| setting(it, key)?.as_str());
        variable(name).or_else(|| Some(expanded(in_files()?)))
    };
    let cache = configured("POETRY_CACHE_DIR", "cache-dir");
    let cache = cache.unwrap_or(base("XDG_CACHE_HOME", ".cache").join("pypoetry"));
    let folder = configured("POETRY_VIRTUALENVS_PATH", "virtualenvs.path");
    let folder = folder.unwrap_or("{cache-dir}/virtualenvs".into());
    let folder = root.join(
        folder
            .strip_prefix("{cache-dir}")
            .map_or(folder.clone(), |it| cache.join(it)),
    );
    let (middle, chosen) = (
        format!("-{}-py", digest(root)),
        toml_of(&folder.join("envs.toml")),
    );
    let mut found = children(&folder);
    found.retain(|it| name(it).contains(&middle));
    found.sort_by_key(|it| {
        let name = name(it);
        let (stem, version) = name.rsplit_once("-py").unwrap_or_default();
        chosen.get(stem).and_then(|it| it.get("minor")?.as_str()) != Some(version)
    });
    found
}

/// Pipenv and virtualenvwrapper write the project's path into each.
fn pipenv(root: &Path) -> Vec<PathBuf> {
    let usual = [
        base("XDG_DATA_HOME", ".local/share").join("virtualenvs"),
        expanded("~/.virtualenvs"),
    ];
    let all = variable("WORKON_HOME")
        .into_iter()
        .chain(usual)
        .flat_map(|it| children(&it));
    all.filter(|it| root == Path::new(text_of(&it.join(".project")).trim()))
        .collect()
}

/// They are at `PROJECT/DIGEST/NAME`.
fn hatch(root: &Path) -> Vec<PathBuf> {
    let home =
        variable("HATCH_DATA_DIR").unwrap_or(base("XDG_DATA_HOME", ".local/share").join("hatch"));
    let (projects, digest) = (children(&home.join("env/virtual")), digest(root));
    let each = |project: &PathBuf| {
        let mut found = for_tests(children(&project.join(&digest)));
        // The default one has the project's name, whatever that holds.
        found.push(project.join(&digest).join(name(project)));
        found
    };
    projects.iter().flat_map(each).collect()
}

/// How Poetry and Hatch tell apart projects of one name.
fn digest(root: &Path) -> String {
    URL_SAFE.encode(&Sha256::digest(root.as_os_str().as_encoded_bytes())[..6])
}

fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn variable(name: &str) -> Option<PathBuf> {
    Some(expanded(&env::var(name).ok().filter(|it| !it.is_empty())?))
}

fn expanded(path: &str) -> PathBuf {
    let home = || env::var("HOME").ok();
    shellexpand::tilde_with_context(path, home)
        .into_owned()
        .into()
}

fn base(name: &str, in_home: &str) -> PathBuf {
    variable(name).unwrap_or_else(|| expanded(&format!("~/{in_home}")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_environment_that_a_sandbox_lacks_has_its_full_path() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("a/b");
        assert!(super::borrowed(&root).contains(&top.path().join(".venv")));
        std::fs::create_dir(top.path().join(".git")).unwrap();
        assert!(super::borrowed(&root).contains(&"../../.venv".into()));
    }

    #[test]
    fn the_digest_is_the_one_that_poetry_gives() {
        assert_eq!(super::digest("/srv/shop".as_ref()), "58fqC6Q1");
    }
}
