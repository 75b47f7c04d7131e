//! The commands of CMake that declare tests and targets.

use std::path::{Path, PathBuf};

use regex::regex;

use super::BUILD;
use super::outline::{CustomTarget, Outline, Program, Test};
use super::variables::{Variables, known};

/// Where a command stands.
#[derive(Clone, Default)]
pub(super) struct Place {
    /// From the top of the build folder.
    pub folder: PathBuf,
    /// The target `all` leaves the folder out.
    pub is_excluded: bool,
    /// In a branch that CMake may not take.
    pub is_doubtful: bool,
}

pub(super) fn note(
    command: &str,
    words: &[&str],
    place: &Place,
    variables: &Variables,
    outline: &mut Outline,
) {
    let owned = |words: &[&str]| Vec::from_iter(words.iter().map(|it| it.to_string()));
    match (command, words) {
        ("enable_testing", _) => outline.enabled.push(place.folder.clone()),
        ("add_executable", [_, "IMPORTED" | "ALIAS", ..]) => {}
        ("add_executable", [target, rest @ ..]) if known(target).is_some() => {
            let settings = ["CMAKE_RUNTIME_OUTPUT_DIRECTORY", "EXECUTABLE_OUTPUT_PATH"];
            let setting = settings.into_iter().find(|it| variables.has(it));
            outline.programs.push(Program {
                target: target.to_string(),
                folder: place.folder.clone(),
                output: in_build(&place.folder, setting.map_or("", |it| variables.get(it))),
                file_name: target.to_string(),
                is_excluded: place.is_excluded || rest.contains(&"EXCLUDE_FROM_ALL"),
                has_framework: false,
                is_certain: !place.is_doubtful,
            });
        }
        ("target_link_libraries", [target, libraries @ ..]) => {
            let framework = regex!(r"(?i)^(gtest|gmock|catch2|doctest|cmocka|cpputest|unity$)");
            if libraries.iter().any(|it| framework.is_match(it)) {
                programs(outline, &[target]).for_each(|it| it.has_framework = true);
            }
        }
        ("set_target_properties" | "set_property", _) => set_properties(words, outline),
        ("add_custom_target", [name, rest @ ..]) => {
            let first = rest.iter().find(|it| **it != "ALL");
            let is_keyword = |it: &&str| matches!(*it, "DEPENDS" | "COMMENT" | "SOURCES");
            outline.targets.push(CustomTarget {
                name: name.to_string(),
                words: owned(rest),
                has_command: rest.contains(&"COMMAND") || !first.is_none_or(is_keyword),
            });
        }
        ("add_dependencies", [name, rest @ ..]) => {
            let target = outline.targets.iter_mut().find(|it| it.name == *name);
            target
                .into_iter()
                .for_each(|it| it.words.extend(owned(rest)));
        }
        ("file", ["COPY", ..]) | ("configure_file", [.., "COPYONLY"]) => {
            outline.copies_files = true
        }
        // Modules of frameworks and toolkits wrap `add_test` under such names.
        _ if regex!(r"(^|_)(add|discover)_(\w+_)?g?tests?$").is_match(command) => {
            let program = match words
                .iter()
                .position(|it| matches!(*it, "COMMAND" | "TARGET"))
            {
                Some(at) => words.get(at + 1),
                None => words.get(usize::from(command == "add_test")),
            };
            let program = program.map(|it| {
                it.trim_start_matches("$<TARGET_FILE:")
                    .trim_end_matches('>')
            });
            outline.tests.push(Test {
                folder: place.folder.clone(),
                program: program.map(|it| crate::shell::file_name(it).to_owned()),
            });
        }
        _ => {}
    }
}

fn programs<'a>(
    outline: &'a mut Outline,
    targets: &'a [&str],
) -> impl Iterator<Item = &'a mut Program> {
    // A target is nearly always set up just after it is declared.
    let latest_first = outline.programs.iter_mut().rev();
    latest_first
        .filter(|it| targets.contains(&&*it.target))
        .take(targets.len())
}

fn set_properties(words: &[&str], outline: &mut Outline) {
    let Some(at) = words.iter().position(|it| it.starts_with("PROPERT")) else {
        return;
    };
    for program in programs(outline, &words[..at]) {
        for pair in words[at + 1..].chunks(2) {
            match pair {
                ["OUTPUT_NAME", name] if known(name).is_some() => {
                    program.file_name = name.to_string()
                }
                ["RUNTIME_OUTPUT_DIRECTORY", path] => {
                    program.output = in_build(&program.folder, path)
                }
                ["EXCLUDE_FROM_ALL", value] => {
                    program.is_excluded = super::condition::truth(value) != Some(false);
                }
                _ => {}
            }
        }
    }
}

/// A `path` that is named in `folder`, from the top of the build folder.
fn in_build(folder: &Path, path: &str) -> Option<PathBuf> {
    let path = known(path).filter(|it| !it.contains("$<"))?;
    let whole = Path::new(BUILD).join(folder).join(path);
    Some(whole.strip_prefix(BUILD).ok()?.to_owned())
}
