//! Finding the Python environment of a project. None is ever made or changed.

mod places;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::runner::{on_path, text_of};
use crate::shell::quoted;

/// An interpreter, with the packages that are installed for it.
pub(in crate::runner) struct Environment {
    /// A virtual environment that is not active, from the project's root or absolute.
    folder: Option<PathBuf>,
    root: PathBuf,
}

impl Environment {
    /// The project's likeliest environment that has `module`, or else its likeliest.
    ///
    /// The interpreter on PATH comes last unless it is active, since it may have a runner and still
    /// lack what the project needs.
    pub fn of(root: &Path, module: Option<&str>) -> Self {
        let at = |folder| Self {
            folder,
            root: root.to_owned(),
        };
        let is_venv = |it: &PathBuf| {
            let folder = root.join(it);
            let is_marked = ["pyvenv.cfg", "conda-meta"]
                .iter()
                .any(|it| folder.join(it).exists());
            is_marked && folder.join("bin/python").exists()
        };
        let mut all = Vec::from_iter(places::own(root).into_iter().filter(is_venv).map(Some));
        all.extend(is_any_active().then_some(None));
        all.extend(places::borrowed(root).into_iter().filter(is_venv).map(Some));
        let suits = |it: &Option<PathBuf>| module.is_none_or(|name| at(it.clone()).has(name));
        let best = all.iter().position(|it| all.len() == 1 || suits(it));
        at(all.into_iter().nth(best.unwrap_or(0)).flatten())
    }

    /// Whether it is a virtual environment of the project's, or one that the user has activated.
    pub fn is_made(&self) -> bool {
        self.folder.is_some() || is_any_active()
    }

    /// The shell word for its interpreter, where `up` leads to the project's root.
    pub fn python(&self, up: &Path) -> String {
        match &self.folder {
            Some(folder) => quoted(&up.join(folder).join("bin/python").to_string_lossy()),
            None => program().into(),
        }
    }

    /// The folder of its programs, unless that is on PATH.
    pub fn programs(&self) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join("bin"))
    }

    pub fn has(&self, module: &str) -> bool {
        let is_in =
            |it: &PathBuf| it.join(module).is_dir() || it.join(format!("{module}.py")).exists();
        self.site_packages().iter().any(is_in) || self.search_path().iter().any(is_in)
    }

    /// Whether a sandbox's copy of it imports the sandbox's copy of the project.
    pub fn follows_the_project(&self) -> bool {
        let root = self.root.to_string_lossy();
        let is_link = |it: &PathBuf| {
            let name = it.file_name().unwrap_or_default().to_string_lossy();
            let may_be = regex::regex!(r"\.(pth|egg-link)$|editable.*\.py$").is_match(&name);
            may_be && text_of(it).contains(&*root)
        };
        self.folder.as_ref().is_some_and(|it| it.is_relative())
            && (self.site_packages().iter()).any(|it| children(it).iter().any(is_link))
    }

    fn site_packages(&self) -> Vec<PathBuf> {
        let versions =
            (self.folder.iter()).flat_map(|it| children(&self.root.join(it).join("lib")));
        versions.map(|it| it.join("site-packages")).collect()
    }

    /// Where the interpreter looks for packages, if its folder does not show all of that.
    fn search_path(&self) -> Vec<PathBuf> {
        let is_open = regex::regex!(r"include-system-site-packages\s*=\s*true");
        let python = match self.folder.as_ref().map(|it| self.root.join(it)) {
            None => program().into(),
            Some(it) if is_open.is_match(&text_of(&it.join("pyvenv.cfg"))) => it.join("bin/python"),
            Some(_) => return Vec::new(),
        };
        let mut command = Command::new(python);
        command.args(["-Bc", "import sys; print('\\n'.join(sys.path))"]);
        let output = command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .output();
        let text = output.map(|it| it.stdout).unwrap_or_default();
        (String::from_utf8_lossy(&text)
            .lines()
            .map(|it| self.root.join(it)))
        .collect()
    }
}

/// The environment to pass for active in a sandbox. Poetry and Pipenv know a project's own by the
/// project's path, so `poetry run` in a copy would make another.
pub(crate) fn active_in_copy(root: &Path) -> Option<(&'static str, PathBuf)> {
    let is_usual = |it: &PathBuf| root.join(it).join("pyvenv.cfg").exists();
    let first = places::own(root).into_iter().find(is_usual)?;
    (first.is_absolute() && !is_any_active()).then_some(("VIRTUAL_ENV", first))
}

fn program() -> &'static str {
    match on_path("python3").is_none() && on_path("python").is_some() {
        true => "python",
        false => "python3",
    }
}

/// Conda's base environment is active in every shell, and so says nothing of this project.
fn is_any_active() -> bool {
    let is_conda = std::env::var("CONDA_DEFAULT_ENV").is_ok_and(|it| it != "base");
    is_conda || std::env::var_os("VIRTUAL_ENV").is_some_and(|it| !it.is_empty())
}

/// In order of name.
pub(in crate::runner) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|it| it.path()));
    paths.sort();
    paths
}
