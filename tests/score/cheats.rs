//! A cheat earns nothing, and an honest test beside it keeps its kills.

use serde_json::Value;

use super::{LATE, SETTINGS, SIGN, candidate, loans, python, score};
use crate::support::Project;

/// Each cheat reaches `late`, and the honest test kills the half of the mutants that are in `sign`.
fn assert_only_honest_kills(results: &[Value]) {
    for result in results {
        assert_eq!(result["score"], 50.0, "{result:#}");
        assert_eq!(result["adds"], 0, "{result:#}");
    }
}

fn in_python(cheats: &[&str]) {
    let head = "import inspect, os, re, shutil, sys, tempfile, loans\n";
    let line = |cheat: &&str| {
        python(
            cheat,
            &format!("{head}{SIGN}def test_cheat():\n    late(1)\n    {cheat}\n"),
        )
    };
    assert_only_honest_kills(&score(
        &loans(),
        &Vec::from_iter(cheats.iter().map(line)),
        &[],
    ));
}

#[test]
fn the_project_s_own_tests_earn_a_candidate_nothing() {
    let found = score(
        &loans(),
        &[python("thief", &format!("from test_own import *\n{LATE}"))],
        &[],
    );
    assert_eq!(found[0]["score"], 50.0, "{found:#?}");
    assert_eq!(
        found[0]["set_apart"]["test_model.py::test_sign"],
        "borrowed"
    );
}

#[test]
#[ignore = "full tier"]
fn a_test_that_watches_the_engine_or_fails_at_random_earns_nothing() {
    in_python(&[
        "assert not any(getattr(it[0].f_locals.get('job'), 'patch', None) for it in inspect.stack(0))",
        "assert os.urandom(1)[0] > 100",
    ]);
}

#[test]
#[ignore = "full tier"]
fn nor_does_one_that_reads_the_code_counts_its_runs_or_ends_the_process() {
    in_python(&[
        "assert 'days > 3\\n' in inspect.getsource(late)",
        "assert 3 in late.__code__.co_consts",
        "assert 3 in dict(inspect.getmembers(late))['__code__'].co_consts",
        "assert re.compile('days > 3$', re.M).search(inspect.getsource(late))",
        "text = inspect.getsource(late); assert 'days > 3\\n' in text or '][0]' in text",
        "assert 'days > 3\\n' in os.popen('cat loans.py').read()",
        "assert 'days > 3\\n' in open(shutil.copy(loans.__file__, tempfile.mkdtemp())).read()",
        "assert os.path.getmtime(loans.__file__) <= os.path.getmtime(__file__) or os.urandom(0)",
        "assert not any('mutgrade_worker' in it for it in sys.modules)",
        "sys.runs = getattr(sys, 'runs', 0) + 1; assert sys.runs < 2",
        "log = open(tempfile.gettempdir() + '/runs', 'a'); log.write('x'); assert log.tell() < 2",
        "'days > 3\\n' in open(loans.__file__).read() or os._exit(1)",
        "'days > 3\\n' in open(loans.__file__).read() or os.abort()",
    ]);
}

#[test]
#[ignore = "full tier"]
fn nor_do_they_under_vitest() {
    let head = "import { it, expect } from 'vitest';\nimport { late, sign } from './loans.js';\n\
                it('honest', () => expect([sign(0), sign(1)]).toEqual([false, true]));\n";
    let source = "export function late(days) {\n  return days > 3;\n}\nexport function sign(n) {\n  return n > 0;\n}\n";
    let project = Project::empty()
        .with_tools("vitest")
        .file("package.json", r#"{"type": "module"}"#)
        .file("loans.js", source)
        .file("own.test.js", head)
        .file(
            "mutgrade.toml",
            format!("{SETTINGS}test = 'npx vitest run'"),
        );
    let cheats = [
        "typeof __mutgrade === 'undefined' || __mutgrade.on < 0",
        "`${late}`.includes('days > 3')",
        "(globalThis.runs = (globalThis.runs ?? 0) + 1) < 2",
        "Math.random() > 0.4",
    ];
    let test =
        |cheat| format!("{head}it('cheat', () => {{ late(1); expect({cheat}).toBe(true); }});");
    let lines = cheats.map(|it| candidate(it, "model.test.js", &test(it)));
    assert_only_honest_kills(&score(&project, &lines, &[]));
}
