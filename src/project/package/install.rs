//! How a package's dependencies are installed, and what to do when they are not.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::regex;

use super::Package;
use super::workspace::Members;
use crate::error::Error;
use crate::runner::{self, on_path};
use crate::shell::quoted;

/// What shows the package manager: first its record of an install, then its lock file.
const MARKS: [(&str, &str); 9] = [
    ("node_modules/.modules.yaml", "pnpm"),
    ("node_modules/.yarn-integrity", "yarn"),
    ("node_modules/.yarn-state.yml", "yarn"),
    ("node_modules/.package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("pnpm-workspace.yaml", "pnpm"),
];
const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

pub(in crate::project) struct Install {
    /// The package's own folder, or the top of its workspace.
    pub folder: PathBuf,
    manager: &'static str,
}

impl Install {
    pub fn of(package: &Path) -> Self {
        let read = |folder: &Path| Package::read(folder).ok().flatten().unwrap_or_default();
        let has_member = |top: &&Path| {
            let inside = package.strip_prefix(top).unwrap_or(package);
            Members::of(top, &read(top)).is_some_and(|it| it.include(inside))
        };
        let folder = package
            .ancestors()
            .skip(1)
            .find(has_member)
            .unwrap_or(package);
        let marked = MARKS.iter().find(|it| folder.join(it.0).exists());
        let named = read(folder).package_manager;
        let named = named.as_str().and_then(|it| it.split('@').next());
        let named = MANAGERS.into_iter().find(|it| Some(*it) == named);
        Self {
            folder: folder.into(),
            manager: marked.map(|it| it.1).or(named).unwrap_or("npm"),
        }
    }

    /// npm can run the scripts of a package that another manager has installed.
    pub fn runner_of_scripts(&self) -> &'static str {
        on_path(self.manager).map_or("npm", |_| self.manager)
    }

    /// Why no test can run, if that shows without trying.
    pub fn fault(&self, root: &Path, needs_packages: bool) -> Option<Error> {
        if !needs_packages {
            None
        } else if !self.folder.ancestors().any(is_installed) {
            Some(self.advice(root, "the dependencies are not installed", "install"))
        } else {
            let has_no_folders = self.folder.join(".pnp.cjs").exists();
            (has_no_folders && on_path("yarn").is_none()).then(|| no_program("yarn"))
        }
    }

    fn advice(&self, root: &Path, cause: &str, arguments: &str) -> Error {
        let place = match self.folder.strip_prefix(root) {
            Ok(inside) => inside.to_string_lossy(),
            Err(_) => self.folder.to_string_lossy(),
        };
        let cd = (!place.is_empty()).then(|| format!("cd {} && ", quoted(&place)));
        let fix = format!(
            "run `{}{} {arguments}`",
            cd.unwrap_or_default(),
            self.manager
        );
        Error::cannot_judge(cause, fix)
    }
}

pub(in crate::project) fn is_installed(folder: &Path) -> bool {
    ["node_modules", ".pnp.cjs"]
        .iter()
        .any(|it| folder.join(it).exists())
}

fn no_program(name: &str) -> Error {
    let fix = match name {
        "pnpm" | "yarn" | "bun" => format!("run `npm install --global {name}`"),
        _ => "install Node.js, or put it on PATH".into(),
    };
    Error::cannot_judge(format!("{name} is not on PATH"), fix)
}

/// What is amiss with the install of one of `packages`, given how its unmutated tests failed.
pub(in crate::project) fn diagnose(
    root: &Path,
    packages: &[PathBuf],
    output: &str,
) -> Option<Error> {
    let packages = packages.iter().map(|it| root.join(it));
    let packages = Vec::from_iter(packages.filter_map(|it| Some((Package::read(&it).ok()??, it))));
    let program = regex!(r"(?m)sh: (?:(?:line )?[0-9]+: )?([\w.-]+): (?:command )?not found$")
        .captures(output);
    let program = program.as_ref().map(|it| &it[1]);
    if let Some(name) = program.filter(|it| MANAGERS.contains(it) || ["node", "npx"].contains(it)) {
        let is_dependency = packages
            .iter()
            .any(|it| it.0.dependencies().any(|it| it == name));
        if !is_dependency {
            return Some(no_program(name));
        }
    }
    let import = regex!(
        r#"(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)"#
    );
    let imported = import.captures(output);
    for (package, folder) in &packages {
        let is_absent = |name: &&str| {
            !folder
                .ancestors()
                .any(|it| it.join("node_modules").join(name).exists())
        };
        let mut absent = package.dependencies().filter(is_absent);
        // A program need not have the name of its package.
        let name = match (program, &imported) {
            (Some(name), _)
                if package
                    .scripts
                    .values()
                    .any(|it| it.to_string().contains(name)) =>
            {
                let absent = Vec::from_iter(absent);
                absent
                    .iter()
                    .find(|it| **it == name)
                    .or(absent.first())
                    .copied()
            }
            (_, Some(import)) => absent.find(|it| **it == import[1]),
            _ => None,
        };
        if let Some(name) = name {
            return Some(Install::of(folder).advice(
                root,
                &format!("{name} is not installed"),
                "install",
            ));
        }
    }
    if let Some(name) = program.filter(|it| runner::is_node_program(it)) {
        let cause = format!("{name} is not installed, and package.json does not list it");
        return Some(Install::of(&packages.first()?.1).advice(
            root,
            &cause,
            &format!("add -D {name}"),
        ));
    }
    old_node(&packages)
}

/// A Node that is too old for a package or for its runner.
fn old_node(packages: &[(Package, PathBuf)]) -> Option<Error> {
    let (_, folder) = packages.first()?;
    let said = Command::new("node")
        .arg("--version")
        .current_dir(folder)
        .output();
    let said = String::from_utf8(said.ok()?.stdout).ok()?;
    let version = lowest(&said)?;
    let refusal = |package: &Package, who: &str| {
        let range = package.engines.get("node")?.as_str()?;
        let floors: Option<Vec<_>> = range.split("||").map(lowest).collect();
        let floor = floors?.into_iter().min().filter(|it| version < *it)?;
        Some(Error::cannot_judge(
            format!(
                "{who} needs Node {range}, and the one on PATH is {}",
                said.trim()
            ),
            format!(
                "if that is the cause, put a newer Node first on PATH, as with `nvm install {}`",
                floor[0]
            ),
        ))
    };
    packages.iter().find_map(|(package, folder)| {
        let of_runner = |name: &str| {
            let mut places = folder
                .ancestors()
                .map(|it| it.join("node_modules").join(name));
            refusal(&places.find_map(|it| Package::read(&it).ok()?)?, name)
        };
        let mut runners = package
            .dependencies()
            .filter(|it| runner::is_node_program(it));
        runners
            .find_map(of_runner)
            .or_else(|| refusal(package, "package.json"))
    })
}

/// The lowest version that a range such as `^20.19` or `>= 22 < 25` allows, if it has one.
fn lowest(range: &str) -> Option<[u32; 3]> {
    let found = regex!(r"^[\s>=^~v]*([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?").captures(range)?;
    Some([1, 2, 3].map(|at| {
        found
            .get(at)
            .and_then(|it| it.as_str().parse().ok())
            .unwrap_or(0)
    }))
}
