//! The commands that configure, build and test a CMake project.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::regex;

use super::lists::{CustomTarget, Outline, Program};
use super::options::{self, Settings, test_programs};
use super::presets::{self, Preset};
use crate::runner::build_setup::{BuildChoice, build_folder};
use crate::runner::{Detected, text_of};
use crate::shell::quoted;

/// Where a project of its own may hold the tests, or the whole build.
const OTHER_TOPS: [&str; 5] = ["test", "tests", "cmake", "build/cmake", "src"];
const CTEST_FLAGS: &str = "--no-tests=error --output-on-failure";

pub(super) struct CMake {
    /// The folder of its first `CMakeLists.txt`, from the root.
    top: &'static str,
    preset: Option<Preset>,
    /// The build folder, from the root.
    folder: String,
    options: Settings,
    outline: Outline,
}

impl CMake {
    /// `None` if the project has no CMake files.
    pub fn of(root: &Path, choice: &BuildChoice) -> Option<Self> {
        let has_lists = root.join("CMakeLists.txt").is_file();
        let own = has_lists.then(|| Self::at(root, ".", choice));
        if own.as_ref().is_some_and(Self::has_tests) {
            return own;
        }
        let is_project = |top: &&str| {
            let text = text_of(&root.join(top).join("CMakeLists.txt"));
            regex!(r"(?im)^\W*cmake_minimum_required").is_match(&text)
        };
        let mut others = OTHER_TOPS
            .into_iter()
            .filter(is_project)
            .map(|it| Self::at(root, it, choice));
        others.find(Self::has_tests).or(own)
    }

    fn at(root: &Path, top: &'static str, choice: &BuildChoice) -> Self {
        let is_wanted = |it: &Preset| match (&choice.preset, &choice.folder) {
            (Some(name), _) => it.name == *name || it.steps.contains(name),
            (_, Some(folder)) if it.folder.as_ref() == Some(folder) => true,
            // The user's own folder keeps its settings.
            (_, Some(folder)) if root.join(folder).join("CMakeCache.txt").exists() => false,
            _ => !it.is_special,
        };
        let presets = if top == "." && choice.may_use_preset {
            presets::usable(root)
        } else {
            Vec::new()
        };
        let preset = presets.into_iter().find(is_wanted);
        let folder = choice
            .folder
            .clone()
            .or_else(|| preset.as_ref()?.folder.clone());
        let given = preset.as_ref().map(|it| it.variables.clone());
        let (options, outline) = options::for_tests(&root.join(top), &given.unwrap_or_default());
        let unnamed = || match &preset {
            // Another generator may have made the user's folder.
            Some(_) => build_folder(root, None),
            None => build_folder(root, Some("CMakeCache.txt")),
        };
        Self {
            top,
            folder: folder.unwrap_or_else(|| unnamed().to_owned()),
            preset,
            options,
            outline,
        }
    }

    pub fn has_tests(&self) -> bool {
        !self.outline.tests.is_empty() || !test_programs(&self.outline).is_empty()
    }

    pub fn has_preset(&self) -> bool {
        self.preset.is_some()
    }

    pub fn commands(&self) -> Detected {
        let (targets, test) = self.targets_and_test();
        let build = match &targets[..] {
            [] => self.build(),
            _ => format!("{} --target all {}", self.build(), words(&targets)),
        };
        let lists = format!("{}/CMakeLists.txt", self.top);
        let lists = lists.trim_start_matches("./");
        Detected {
            configure: Some(self.configure()),
            build: Some(build),
            test,
            evidence: self.preset.as_ref().map_or(lists, |it| it.file).to_owned(),
        }
    }

    /// The preset, if the build is in the folder that it names.
    fn preset_in_place(&self) -> Option<&Preset> {
        (self.preset.as_ref()).filter(|it| it.folder.as_ref() == Some(&self.folder))
    }

    fn configure(&self) -> String {
        let mut line = match &self.preset {
            Some(preset) => format!("cmake --preset {}", quoted(&preset.name)),
            None => format!("cmake -S {}", self.top),
        };
        if self.preset_in_place().is_none() {
            line += &format!(" -B {}", quoted(&self.folder));
        }
        for (name, value) in &self.options {
            line += &format!(" -D{}={value}", quoted(name));
        }
        if self.ctest_folder().is_none() {
            // This is all that `enable_testing()` does.
            line += " -DCMAKE_TESTING_ENABLED=ON";
        }
        line
    }

    /// The build and test presets, where they agree on a configuration.
    fn step_presets(&self) -> [Option<&str>; 2] {
        match self.preset_in_place() {
            Some(it) if !it.is_multi_config => [it.build.as_deref(), it.test.as_deref()],
            _ => [None, None],
        }
    }

    fn configuration(&self, flag: &str) -> String {
        let is_open = self.preset.as_ref().is_some_and(|it| it.is_multi_config);
        if is_open {
            format!(" {flag} Debug")
        } else {
            String::new()
        }
    }

    fn build(&self) -> String {
        match self.step_presets()[0] {
            Some(name) => format!("cmake --build --preset {}", quoted(name)),
            None => format!(
                "cmake --build {}{}",
                quoted(&self.folder),
                self.configuration("--config")
            ),
        }
    }

    /// The highest folder from which CTest sees every test. `None` if there is none.
    fn ctest_folder(&self) -> Option<&Path> {
        let Outline { tests, enabled, .. } = &self.outline;
        let sees_all = |folder: &&PathBuf| tests.iter().all(|it| it.folder.starts_with(folder));
        match tests.is_empty() {
            true => Some(Path::new("")),
            false => enabled.iter().filter(sees_all).min().map(|it| &**it),
        }
    }

    fn ctest(&self) -> String {
        let inside = self.ctest_folder().unwrap_or(Path::new(""));
        match self.step_presets()[1].filter(|_| inside == "") {
            Some(name) => format!("ctest --preset {} {CTEST_FLAGS}", quoted(name)),
            None => format!(
                "ctest --test-dir {}{} {CTEST_FLAGS}",
                self.path(inside),
                self.configuration("-C")
            ),
        }
    }

    /// The targets to build beside `all`, and the test command.
    fn targets_and_test(&self) -> (Vec<&str>, String) {
        let Outline {
            tests,
            programs,
            targets,
            ..
        } = &self.outline;
        let named = BTreeSet::from_iter(tests.iter().filter_map(|it| it.program.as_deref()));
        let mut used = Vec::from_iter(programs.iter().filter(|it| named.contains(&*it.target)));
        if used.is_empty() {
            used = test_programs(&self.outline);
        }
        let names_one = |target: &&CustomTarget| {
            let is_named = |word: &String| used.iter().any(|it| word.contains(&it.target));
            regex!(r"(?i)^(check|(run|build|all|unit)?[-_]?tests?)$").is_match(&target.name)
                && target.words.iter().any(is_named)
        };
        let (runs, gathers): (Vec<_>, Vec<_>) = targets
            .iter()
            .filter(names_one)
            .partition(|it| it.has_command);
        let outside = Vec::from_iter(used.iter().filter(|it| it.is_excluded));
        let is_certain = outside.iter().all(|it| it.is_certain);
        let outside = Vec::from_iter(BTreeSet::from_iter(outside.iter().map(|it| &*it.target)));
        let run =
            |target: &CustomTarget| format!("{} --target {}", self.build(), quoted(&target.name));
        match (runs.first(), gathers.first()) {
            (Some(target), _) if tests.is_empty() => (Vec::new(), run(target)),
            _ if tests.is_empty() && !used.is_empty() => {
                let lines = Vec::from_iter(used.iter().map(|it| self.start(it)));
                (outside, lines.join(" && "))
            }
            (_, Some(target)) if !outside.is_empty() => (vec![&target.name], self.ctest()),
            // Only the project's own target knows which programs there are on this machine.
            (Some(target), _) if !is_certain => (Vec::new(), run(target)),
            _ => (outside, self.ctest()),
        }
    }

    /// A line that runs a program that CTest does not know.
    fn start(&self, program: &Program) -> String {
        let is_fixed = self.configuration("").is_empty();
        let name = &program.file_name;
        match program.output.as_ref().filter(|_| is_fixed) {
            Some(folder) if self.outline.copies_files => {
                format!(
                    "(cd {} && {})",
                    self.path(folder),
                    quoted(&format!("./{name}"))
                )
            }
            Some(folder) => self.path(&folder.join(name)),
            None => format!(
                "\"$(find {} -type f -name {})\"",
                quoted(&self.folder),
                quoted(name)
            ),
        }
    }

    /// A path in the build folder, as a word.
    fn path(&self, inside: &Path) -> String {
        let path = Path::new(&self.folder).join(inside);
        quoted(path.to_string_lossy().trim_end_matches('/'))
    }
}

fn words(names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|it| quoted(it))).join(" ")
}
