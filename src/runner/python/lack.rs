//! What the unmutated tests lack, if their output shows it, and the command that supplies it.

use std::path::{Path, PathBuf};

use regex::regex;

use super::{Environment, children, setting, toml_of};
use crate::runner::{Lack, text_of};
use crate::shell::{quoted, unquoted};

/// The files that show which tool installs a project's dependencies, with that tool's command.
const INSTALLERS: [(&str, &str); 4] = [
    ("uv.lock", "uv sync --all-extras"),
    ("poetry.lock", "poetry install"),
    ("pdm.lock", "pdm install"),
    ("Pipfile", "pipenv install --dev"),
];

/// `output` begins with the test command, which may enter the folder of a project below `top`.
pub(crate) fn lack(top: &Path, output: &str) -> Option<Lack> {
    let lack = |cause: &str, fix: &str| {
        Some(Lack {
            cause: cause.into(),
            fix: fix.into(),
        })
    };
    let is_down = regex!(
        r"OperationalError: .*(Connection refused|could not (connect|translate host)|Can't connect|on socket .*No such file|resolve host|timeout expired|Name or service not known)"
    );
    if is_down.is_match(output) {
        let files = [
            "compose.yaml",
            "compose.yml",
            "docker-compose.yml",
            "docker-compose.yaml",
        ];
        let fix = match files.iter().any(|it| top.join(it).exists()) {
            true => "start it, as with `docker compose up -d`",
            false => "start it, or point the project's settings at one that runs",
        };
        return lack("the database server does not answer", fix);
    } else if output.contains("permission denied to create database") {
        return lack(
            "each sandbox needs a test database of its own, and the role may not create one",
            "as the server's administrator, run `ALTER ROLE name CREATEDB`",
        );
    } else if regex!(r"ImproperlyConfigured: Requested .*settings are not configured")
        .is_match(output)
    {
        return lack(
            "Django was not told which settings to use",
            "name their module: `DJANGO_SETTINGS_MODULE=package.settings mutgrade run`",
        );
    }
    let (module, package) = missing(output)?;
    let entered = regex!(r"\bcd ('[^']*'|\S+) && [^&]*(py|django)").captures(output);
    let folder = entered.map_or_else(PathBuf::new, |it| unquoted(&it[1]).into());
    let is_project = |it: &PathBuf| children(&top.join(it)).iter().any(|it| is_manifest(it));
    let folder = Some(folder).filter(is_project).unwrap_or_default();
    let (root, shown) = (top.join(&folder), quoted(&folder.to_string_lossy()));
    let environment = Environment::of(&root, None);
    let cause = match environment.is_made() {
        true => format!("`{module}` is not installed in the project's environment"),
        false => format!("`{module}` is not installed, and the project has no environment yet"),
    };
    let command = installer(&root, &environment, &module, package.as_deref());
    match folder == Path::new("") {
        true => lack(&cause, &format!("run `{command}`")),
        false => lack(&cause, &format!("run `cd {shown} && {command}`")),
    }
}

fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    regex!(r"^(pyproject\.toml|setup\.(py|cfg)|Pipfile|requirements.*)$").is_match(&name)
}

/// The module that could not be imported, and its package if that is known.
fn missing(output: &str) -> Option<(String, Option<String>)> {
    // A missing submodule is a fault in the code, and no lack of a package.
    let module = regex!(
        r#"(?m)(?:ModuleNotFoundError|ImportError.*|python[0-9.]*): No module named '?(\w+)(?:'|\r?$)"#
    );
    if let Some(found) = module.captures(output) {
        let is_package = ["coverage", "django", "psycopg", "pytest"].contains(&&found[1]);
        return Some((found[1].into(), is_package.then(|| found[1].into())));
    }
    let option = regex!(r"error: unrecognized arguments:.* (--cov|--ds|--reuse-db|-n\b)")
        .captures(output)?;
    let plugin = match &option[1] {
        "--cov" => "pytest-cov",
        "-n" => "pytest-xdist",
        _ => "pytest-django",
    };
    Some((plugin.into(), Some(plugin.into())))
}

/// The project's own way to install what it has declared, and else pip's for the one package.
fn installer(
    root: &Path,
    environment: &Environment,
    module: &str,
    package: Option<&str>,
) -> String {
    let name = module.to_lowercase().replace('_', "-");
    let names_it = |text: String| text.to_lowercase().replace('_', "-").contains(&name);
    let project = toml_of(&root.join("pyproject.toml"));
    let has = |file: &str| root.join(file).exists();
    let by_lock = INSTALLERS.iter().find(|it| has(it.0)).map(|it| it.1);
    let by_table = setting(&project, "tool.poetry").map(|_| "poetry install");
    if let Some(command) = by_lock.or(by_table) {
        let mut files = INSTALLERS.iter().map(|it| it.0).chain(["pyproject.toml"]);
        let is_declared = files.any(|it| names_it(text_of(&root.join(it))));
        return match (package.filter(|_| !is_declared), command.split(' ').next()) {
            (Some(package), Some("pipenv")) => format!("pipenv install --dev {package}"),
            (Some(package), Some(tool)) => format!("{tool} add --dev {package}"),
            _ => command.into(),
        };
    }
    let files = [
        root.to_owned(),
        root.join("requirements"),
        root.join("tests"),
    ]
    .map(|it| children(&it));
    let files = files
        .iter()
        .flatten()
        .filter_map(|it| it.strip_prefix(root).ok()?.to_str());
    let mut lists = Vec::from_iter(files.filter(|it| regex!(r"requirements.*\.txt$").is_match(it)));
    lists.sort_by_key(|it| {
        (
            !names_it(text_of(&root.join(it))),
            !regex!("test|dev").is_match(it),
        )
    });
    let list = lists
        .first()
        .filter(|it| package.is_none() || names_it(text_of(&root.join(it))));
    let is_package = setting(&project, "project").is_some() || has("setup.py");
    let with_it = |key| {
        let groups = setting(&project, key)?.as_table()?;
        let named = groups.iter().filter(|it| names_it(it.1.to_string()));
        named.map(|it| it.0).min_by_key(|it| !it.contains("test"))
    };
    let own = if is_package { "-e . " } else { "" };
    let wanted = if let Some(extra) = with_it("project.optional-dependencies") {
        format!("-e {}", quoted(&format!(".[{extra}]")))
    } else if let Some(group) = with_it("dependency-groups") {
        format!("{own}--group {}", quoted(group))
    } else if let Some(list) = list {
        format!("{own}-r {}", quoted(list))
    } else if !environment.is_made() && text_of(&root.join("tox.ini")).contains("[testenv]") {
        return "tox --notest -e py".into();
    } else {
        // An import's name need not be its package's, and a stranger may own that name.
        let alone = if is_package { "" } else { "PACKAGE" };
        format!("{own}{}", package.unwrap_or(alone)).trim().into()
    };
    match environment.is_made() {
        true => format!(
            "{} -m pip install {wanted}",
            environment.python("".as_ref())
        ),
        false => format!("python3 -m venv .venv && .venv/bin/pip install {wanted}"),
    }
}
