//! Real shells complete commands, flags, values and paths with the script of `completions`.

use crate::support::{Output, Project, program, repository};

/// What is typed after `mutgrade`, and what Tab makes of it.
const LINES: [(&str, &str); 5] = [
    ("ver", "verify"),
    ("run --min-s", "run --min-score"),
    ("run --engine p", "run --engine plain"),
    ("run --against ma", "run --against main.json"),
    ("list --format j", "list --format json"),
];

fn with_script(shell: &str, file: &str) -> Project {
    let project = Project::empty().file("main.json", "");
    let script = project.mutgrade(&["completions", shell]).success().stdout;
    project.file(file, script)
}

#[track_caller]
fn assert_tab_completes(project: &Project, shell: &str, setup: &str) {
    let mut tab = project.command("python3");
    tab.arg(repository().join("tests/fixtures/completions/tab.py"));
    tab.args([shell, setup]).args(LINES.map(|it| it.0));
    let lines = Output::from(tab.output().unwrap()).success().stdout;
    assert_eq!(Vec::from_iter(lines.lines()), LINES.map(|it| it.1));
}

#[test]
fn bash_completes() {
    let project = with_script("bash", "script");
    assert_tab_completes(&project, "bash --norc -i", "source ./script");
}

#[test]
#[ignore = "full tier"]
fn zsh_completes() {
    let project = with_script("zsh", "functions/_mutgrade").with_tools("shells");
    let setup = "fpath+=$PWD/functions; autoload compinit; compinit -u";
    assert_tab_completes(&project, "zsh -f -i", setup);
}

#[test]
#[ignore = "full tier"]
fn fish_completes() {
    let project = with_script("fish", "script").with_tools("shells");
    for (typed, completed) in LINES {
        let mut fish = project.command("fish");
        fish.env("HOME", project.temp()).arg("--no-config");
        fish.args(["-c", "source script; complete -C \"mutgrade $argv\"", typed]);
        let offers = Output::from(fish.output().unwrap()).success().stdout;
        let first = offers.split(['\t', '\n']).next();
        assert_eq!(first, completed.rsplit(' ').next(), "{offers}");
    }
}

#[test]
fn an_unknown_shell_is_told_the_known_ones() {
    let output = Project::empty().mutgrade(&["completions", "csh"]);
    output.exits(2, &["bash", "fish", "zsh"]);
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let (project, (reader, writer)) = (Project::empty(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = project.command(program());
    command.args(["completions", "bash"]).stdout(writer);
    assert_eq!(Output::from(command.output().unwrap()).success().stderr, "");
}
