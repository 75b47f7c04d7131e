use std::fs;

use proptest::prelude::*;

use super::*;

/// The command for a project with this file, an environment, and a folder of tests.
fn line(file: &str, text: &str) -> Option<String> {
    Some(detected(file, text)?.test.replace(".venv/bin/python", "PY"))
}

fn detected(file: &str, text: &str) -> Option<Detected> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for path in [
        ".venv/bin/python",
        ".venv/pyvenv.cfg",
        "tests/runtests.py",
        "tests/test_fee.py",
        "tests/cli.py",
        "README.md",
    ] {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), "").unwrap();
    }
    fs::write(root.join(file), text).unwrap();
    Declared::find(root)?.detected(root, None)
}

#[test]
fn a_tools_test_command_becomes_a_direct_call() {
    for (file, text, expected) in [
        (
            "tox.ini",
            "[testenv]\nset_env =\n  A = {toxinidir}/a b\n  old: B = 1\n  COVERAGE_FILE = x\ncommands =\n  flake8\n  \
             coverage run -m pytest \\\n    --cov x -n auto --basetemp={envtmpdir} {posargs:tests}\n  - pytest more",
            "A=\"$PWD\"'/a b' PY -m pytest tests",
        ),
        (
            "tox.ini",
            "[base]\nrun = {envpython} -Wa runtests.py\n[testenv:unit]\nchangedir = tests\ncommands = {[base]run}",
            "(cd tests && ../PY -W a runtests.py)",
        ),
        (
            "tox.ini",
            "[testenv]\ncommands =\n  docs: sphinx-build\n  py{3,4}: django-admin test --settings=s",
            "PY -m django test '--settings=s'",
        ),
        (
            "tox.toml",
            "env_run_base.commands = [['pytest', {replace = 'posargs', default = ['tests']}]]",
            "PY -m pytest tests",
        ),
        (
            "noxfile.py",
            "def lint(s):\n    s.run('pytest', 'x')\n\ndef tests(\n    s,\n):\n    s.install('.')\n\n    \
             s.run(\n        'pytest',  # a, (b\n        f'--cov={x}', '-k', 'a, b', *s.posargs, env={'A': '1'})\n",
            "A=1 PY -m pytest -k 'a, b'",
        ),
        (
            "pyproject.toml",
            "[tool.hatch.envs.default.scripts]\ntest = 'python -m unittest {args:discover}'",
            "PY -m unittest discover",
        ),
        (
            "Makefile",
            "RUN ?= uv run --frozen\ntest: lint docs ## help\n\t@$(RUN) pytest $(MORE_WORDS) tests/*.py\n\
             lint:\n\truff check\ndocs:\n\t$(PYTHON) -m doctest README.md\n",
            "PY -m doctest README.md && PY -m pytest tests/*.py",
        ),
        (
            "Makefile",
            "test:\n\t./generate\n\tpytest\n",
            "PATH=\"$PWD\"/.venv/bin:\"$PATH\" make test",
        ),
        (
            "tox.ini",
            "[tox]\nenvlist = py{39,311}-{a,b}, c, bench\n[testenv]\nsetenv = M = 1  # why\ncommands =\n  \
             a: pytest a\n  py39-b: pytest old\n  !py39-b: pytest b\n[testenv:{c,d}]\ncommands = pytest a\n\
             [testenv:bench]\ncommands = pytest e",
            "M=1 PY -m pytest a && M=1 PY -m pytest b",
        ),
        (
            "tox.toml",
            "env_list = ['a', 'b']\nenv.a.commands = [['pytest', 'a']]\nenv.b.commands = [['python', 'tests/cli.py']]",
            "PY -m pytest a && PY tests/cli.py",
        ),
        (
            "noxfile.py",
            "@nox.session\ndef unit(s):\n    s.run('pytest', 'a')\n@nox.session(\n    python='3',\n)\ndef slow(s):\n    rest(s)\n\
             def rest(s):\n    s.run('pytest', 'b')\n@nox.session(default=False)\ndef live(s):\n    s.run('pytest', 'c')\n",
            "PY -m pytest a && PY -m pytest b",
        ),
        (
            "pyproject.toml",
            "[tool.hatch.envs.default.scripts]\nunit = 'pytest {args:x}'\ntest = ['pytest a', 'unit b']",
            "PY -m pytest a && PY -m pytest b",
        ),
        (
            "Makefile",
            "A = a\nA ?= b\nPYTHON = M=1 python3\ntest:\n\tpip install .\n\tuv run --with pytest pytest $(A)\n\t$(MAKE) more\n\
             more:\n\t$(PYTHON) -m coverage run -a -m behave\n\tcoverage report\n",
            "PY -m pytest a && M=1 PY -m behave",
        ),
    ] {
        assert_eq!(line(file, text).as_deref(), Some(expected), "{text}");
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(line(file, &saved).as_deref(), Some(expected), "{saved}");
    }
}

#[test]
fn a_command_that_cannot_be_worked_out_is_not_guessed() {
    for (file, text) in [
        (
            "tox.ini",
            "[testenv]\ncommands = pytest {envsitepackagesdir}/x",
        ),
        ("tox.ini", "[testenv]\ncommands = pytest gone/"),
        ("noxfile.py", "def test(s):\n    s.run('pytest', folder)\n"),
        ("Makefile", "test:\n\tdocker compose run web pytest\n"),
        (
            "Makefile",
            "check:\n\tpython -m doctest README.md\n\tpytest README.md\n",
        ),
        (
            "Makefile",
            "ifdef FAST\n  A = a\nendif\ntest:\n\tpip install .\n\tpytest $(A)\n",
        ),
        (
            "noxfile.py",
            "def test(s):\n    if a:\n        s.run('pytest', '-u')\n    else:\n        s.run('pytest')\n",
        ),
        (
            "tox.ini",
            "[tox]\nenvlist = unit,b\n[testenv]\ncommands =\n  unit: pytest a\n  b: pytest {envdir}",
        ),
    ] {
        assert_eq!(line(file, text), None, "{text}");
    }
}

#[test]
fn a_command_that_is_left_out_is_named() {
    let found = detected(
        "tox.ini",
        "[testenv]\ncommands =\n  ruff check\n  pytest\n  sh more.sh",
    );
    assert_eq!(
        found.unwrap().evidence,
        "tox.ini, leaving out its `sh more.sh`"
    );
}

#[test]
fn a_long_chain_of_targets_is_left_to_make() {
    let chain = String::from_iter((0..10_000).map(|it| format!("t{it}: t{}\n", it + 1)));
    let line = line("Makefile", &format!("test: t0\n\tpytest\n{chain}"));
    assert!(line.unwrap().ends_with("make test"));
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn any_arguments_give_a_shell_line_with_no_placeholder(text in r#"[a{}\[\]$()'"\\:é; -]{0,16}"#) {
        for (file, start) in [
            ("tox.ini", "[testenv]\ncommands = pytest "),
            ("Makefile", "a = $(a)$(a)\ntest: test\n\tpytest "),
            ("noxfile.py", "def test(s):\n    s.run('pytest', "),
        ] {
            let line = line(file, &format!("{start}{text}")).unwrap_or_default();
            prop_assert!(!line.contains(char::is_control) && shlex::split(&line).is_some(), "{line}");
        }
    }
}
