//! Narrowing a test command to the `target` of a hand-written mutant.

use std::path::Path;

use super::Commands;
use super::step::Step;
use super::suite::{Runner, as_operand};
use super::test_line::join;
use crate::catalog::project_files;
use crate::shell::quoted;

/// A command that runs only some tests.
pub(crate) struct Narrowed {
    pub line: String,
    /// Text that the output must hold, for a runner that passes when its filter selects nothing.
    pub proof: Option<String>,
}

impl Commands {
    /// `None` if neither `test_target` nor a known runner says how.
    pub fn narrowed(&self, target: &str, root: &Path) -> Option<Narrowed> {
        if let Some(template) = &self.test_target {
            let line = ["'{target}'", "\"{target}\""]
                .iter()
                .fold(template.clone(), |line, it| line.replace(it, "{target}"))
                .replace("{target}", &quoted(target));
            return Some(Narrowed { line, proof: None });
        }
        let mut steps = self.test.steps.clone();
        let proof = narrow(steps.last_mut()?, target, root)?;
        let line = join(&steps);
        Some(Narrowed { line, proof })
    }
}

fn narrow(step: &mut Step, target: &str, root: &Path) -> Option<Option<String>> {
    let (tool, arguments) = step.tool();
    let file = target.split("::").next().unwrap_or(target);
    let is_path = root.join(file).is_file() || file.ends_with(".py");
    let pattern = || regex::escape(target).replace("\\-", "-");
    let runner = Runner::of(step).filter(|it| is_path && !matches!(it, Runner::Unittest));
    // pytest reads what follows `::` itself, unless the path has a bracket.
    if let Some(runner) = runner.filter(|_| file == target || file.contains('[')) {
        runner.name_files(step, &[file], &project_files(root), root);
        let names = target
            .split("::")
            .skip(1)
            .map(|it| it.replace(' ', " and "));
        let names = Vec::from_iter(names).join(" and ");
        (step.words).extend((!names.is_empty()).then(|| quoted(&format!("-k={names}"))));
        return Some(None);
    }
    let added = match &*tool {
        "pytest" | "py.test" | "node" | "jest" | "vitest" | "mocha" if is_path => {
            drop_paths(step, arguments, root);
            vec![as_operand(target)]
        }
        "pytest" | "py.test" => vec!["-k".into(), target.into()],
        "unittest" if is_path => {
            // What comes before a module's name depends on the folder that discovery starts from.
            let module = Path::new(file).file_stem()?.to_str()?;
            let name = module.to_owned() + &target[file.len()..].replace("::", ".");
            let name = name.replace('[', "[[]");
            // Without a star, the pattern would match any part of a name.
            let patterns = [
                format!("{name}.*"),
                format!("*.{name}.*"),
                format!("*{name}"),
            ];
            let flag = |pattern| ["-k".to_owned(), pattern];
            patterns.into_iter().flat_map(flag).collect()
        }
        "unittest" => vec!["-k".into(), target.into()],
        "node" if step.has("--test") => {
            let flag = format!("--test-name-pattern={}", pattern());
            step.words.insert(1, quoted(&flag));
            return Some(Some(target.to_owned()));
        }
        "jest" | "vitest" => vec![format!("--testNamePattern={}", pattern())],
        "mocha" => vec![format!("--fgrep={target}")],
        "ctest" => vec!["-R".into(), pattern()],
        _ => return None,
    };
    step.words.extend(added.iter().map(|it| quoted(it)));
    Some(None)
}

/// Takes out the arguments that select test files, but no flag's value.
pub(super) fn drop_paths(step: &mut Step, arguments: usize, root: &Path) {
    // The flags whose value may be, or happen to name, a file or a folder.
    const TAKE_VALUES: &str = "-c -f -g -k -m -p -r -t -R --basetemp --config --confcutdir --cov \
        --cov-config --deselect --dir --exclude --fgrep --file --grep --ignore --ignore-glob \
        --import --junitxml --loader --project --reporter --require --root --rootDir --rootdir \
        --roots --test-reporter --testPathIgnorePatterns";
    for at in (arguments..step.words.len()).rev() {
        let (before, word) = (step.word(at - 1), step.word(at));
        let selects = !word.starts_with('-')
            && (word.contains(['*', '?', '[', '{']) || root.join(&word).exists());
        if selects && !TAKE_VALUES.split(' ').any(|flag| flag == before) {
            step.words.remove(at);
        }
    }
}
