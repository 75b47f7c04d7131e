//! The test commands of npm's packages and workspaces.

use std::path::{Path, PathBuf};

use regex::{Regex, regex};

use super::{Search, by_runner, is_top, script};
use crate::error::Result;
use crate::language::Runtime::Node;
use crate::project::package::Package;
use crate::project::package::install::{Install, is_installed};
use crate::project::package::workspace::Members;
use crate::runner::{self, Detected, text_of};

/// A package that others lie in.
struct Outer {
    folder: PathBuf,
    members: Option<Members>,
    /// Its `test` script, or nothing, if it has a test command.
    tested_by: Option<String>,
}

impl Search<'_> {
    pub(super) fn node(&mut self) -> Result<()> {
        let (mut around, before) = (Vec::<Outer>::new(), self.found.len());
        for folder in [PathBuf::new()].into_iter().chain(self.outline.parts(Node)) {
            around.retain(|it| folder.starts_with(&it.folder));
            if !is_top(&folder) && !self.is_own_suite(&folder, &around) {
                continue;
            }
            let package = Package::read_in(self.root, &folder)?.unwrap_or_default();
            let members = Members::of(&self.root.join(&folder), &package);
            let detected = self.command(&folder, &package, members.is_some());
            let script = package.script("test").unwrap_or_default();
            let tested_by = detected.as_ref().map(|_| script.to_owned());
            let has_tests = detected.is_some() || self.outline.has_own_tests(Node, &folder);
            match self.missing(&folder, &package).filter(|_| has_tests) {
                Some(error) => self.unready.push((folder.clone(), error)),
                None => self.add(Node, &folder, detected),
            }
            around.push(Outer {
                folder,
                members,
                tested_by,
            });
        }
        if self.found.len() == before && self.unready.is_empty() {
            let top = by_runner(Node, self.root);
            self.untested.retain(|_| top.is_none());
            self.add_top(top);
        }
        Ok(())
    }

    /// Whether a package below the top needs a command of its own.
    fn is_own_suite(&self, folder: &Path, around: &[Outer]) -> bool {
        let inside = |it: &Outer| folder.strip_prefix(&it.folder).unwrap_or(folder).to_owned();
        if let Some((outer, members)) = around
            .iter()
            .rev()
            .find_map(|it| Some((it, it.members.as_ref()?)))
        {
            // A member's tests may use any other member, so it needs no sources of its own.
            return outer.tested_by.is_none() && members.include(&inside(outer));
        }
        let is_apart = |it: &Outer| match &it.tested_by {
            Some(script) => {
                !script.contains(&*inside(it).to_string_lossy())
                    && is_installed(&self.root.join(folder))
            }
            None => true,
        };
        self.outline.has_sources(Node, folder) && around.iter().all(is_apart)
    }

    fn command(&self, folder: &Path, package: &Package, is_workspace: bool) -> Option<Detected> {
        let path = self.root.join(folder);
        let install = Install::of(&path);
        let (has_tests, is_configured) = (
            self.outline.has_own_tests(Node, folder),
            has_settings(&path),
        );
        if let Some(line) = script::command(package, install.runner_of_scripts()) {
            // A template's script, such as `vitest`, fails while there are no tests.
            let is_bare = |it: &Vec<String>| {
                runner::is_node_program(&it[0]) && it[1..].iter().all(|it| it == "run")
            };
            let is_idle = !(is_top(folder) || is_workspace || has_tests || is_configured)
                && matches!(&script::tests_in(package, "test")[..], [only] if is_bare(only));
            let build = self.forgotten_build(folder, package, install.runner_of_scripts());
            let line = build.map(|it| format!("{it} && {line}")).unwrap_or(line);
            return Detected::tested_by(line, "package.json").filter(|_| !is_idle);
        }
        let by_task_runner = is_workspace.then(|| task_runner(&path)).flatten();
        by_task_runner.or_else(|| {
            (has_tests || is_configured).then_some(())?;
            // The runner may be installed for the whole workspace.
            let hoisted =
                || by_runner(Node, &install.folder).filter(|it| it.test.starts_with("npx "));
            let is_bun = install.runner_of_scripts() == "bun";
            let own = || Detected::tested_by("bun test", "package.json").filter(|_| is_bun);
            by_runner(Node, &path).or_else(hoisted).or_else(own)
        })
    }

    /// The build that people run by hand first, where the tests load its output and no source.
    fn forgotten_build(&self, folder: &Path, package: &Package, manager: &str) -> Option<String> {
        let name = ["build", "compile"]
            .into_iter()
            .find(|it| package.script(it).is_some())?;
        let path = self.root.join(folder);
        let settings = text_of(&path.join("tsconfig.json"));
        let own = regex!(r#""outDir"\s*:\s*"(?:\./)?([\w-]+)"#).captures(&settings);
        let outputs = format!(
            "dist|build{}",
            own.map(|it| format!("|{}", &it[1])).unwrap_or_default()
        );
        let pattern = |before: &str| Regex::new(&format!(r#"{before}({outputs})(/|['"]|$)"#)).ok();
        let (named, imported) = (pattern(r"^(\./)?")?, pattern(r#"['"](\.\.?/)+"#)?);
        let commands = script::tests_in(package, "test");
        let is_named = commands
            .iter()
            .flat_map(|it| &it[1..])
            .any(|it| named.is_match(it));
        let main = package.main.as_str().is_some_and(|it| named.is_match(it));
        let loads_output = |file: &PathBuf| {
            let text = text_of(&self.root.join(file));
            imported.is_match(&text)
                || main && regex!(r#"(require\(|from )['"]\.\./?['"]"#).is_match(&text)
        };
        let is_needed = !script::builds(package, "test")
            && (is_named
                || self
                    .outline
                    .own_tests(Node, folder)
                    .iter()
                    .any(loads_output));
        is_needed.then(|| format!("{manager} run {name}"))
    }

    /// Why the package's tests cannot start. Those that Node runs by itself may need no package.
    fn missing(&self, folder: &Path, package: &Package) -> Option<crate::error::Error> {
        let tests = script::tests_in(package, "test");
        let needs_packages = match &tests[..] {
            [] => package.dependencies().any(runner::is_node_program),
            _ => tests
                .iter()
                .any(|words| package.dependencies().any(|it| it == words[0])),
        };
        let is_elsewhere = |words: &Vec<String>| runner::on_path(&words[0]).is_some();
        let could_run = !tests.is_empty() && tests.iter().all(is_elsewhere);
        let install = Install::of(&self.root.join(folder));
        install.fault(self.root, needs_packages && !could_run)
    }
}

fn has_settings(folder: &Path) -> bool {
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let settings = Vec::from_iter(runner::of(Node).flat_map(|it| it.about().settings));
    names.map(|it| it.file_name()).any(|name| {
        (settings.iter()).any(|it| name.to_string_lossy().starts_with(it.trim_end_matches('*')))
    })
}

/// Turborepo and Nx know which builds the tests need first.
fn task_runner(folder: &Path) -> Option<Detected> {
    let tools = [("turbo", "run test"), ("nx", "run-many -t test")];
    tools.into_iter().find_map(|(tool, arguments)| {
        let file = format!("{tool}.json");
        let has_task = regex!(r#""test"|vitest|jest"#).is_match(&text_of(&folder.join(&file)));
        let is_there = has_task && folder.join("node_modules/.bin").join(tool).exists();
        Detected::tested_by(format!("npx {tool} {arguments}"), file).filter(|_| is_there)
    })
}
