//! Random edits to a random program, under each runner, against runs with no cache.
//!
//! `MUTGRADE_EDITS` sets how many each runner gets in the full tier.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Project, Report};

const FUNCTIONS: usize = 6;
/// The functions below this number are in the module that the other imports.
const LOWER: usize = 3;

#[derive(Clone, Copy)]
enum Term {
    Argument,
    Number(i64),
    Constant,
    Call(usize),
    Data,
    /// A method of the base class, which calls one that the child may override.
    Method,
    /// The first function, behind a table of its results.
    Memo,
}

/// `if n > limit: return rare`, and then the sum of `terms`. A limit of 9 only a mutant passes.
#[derive(Clone)]
struct Function {
    limit: i64,
    rare: Term,
    terms: [Term; 2],
    comments: usize,
}

#[derive(Clone)]
struct Test {
    function: usize,
    argument: i64,
    /// The least and the most that it accepts. The helper's slack widens that.
    range: [i64; 2],
}

#[derive(Clone)]
struct Program {
    functions: Vec<Function>,
    tests: Vec<Test>,
    constant: i64,
    data: i64,
    slack: i64,
    rates: (i64, Option<i64>),
    lower_name: &'static str,
    imports_more: bool,
    notes: i64,
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn number(&mut self) -> i64 {
        self.below(3) as i64
    }

    fn term(&mut self, function: usize) -> Term {
        match self.below(10) {
            0..4 if function > 0 => Term::Call(self.below(function)),
            4 => Term::Constant,
            5 => Term::Data,
            6 => Term::Method,
            7 if function > 0 => Term::Memo,
            8 => Term::Argument,
            _ => Term::Number(self.number()),
        }
    }

    fn function(&mut self, number: usize) -> Function {
        Function {
            limit: [1, 9, 9][self.below(3)],
            rare: self.term(number),
            terms: [self.term(number), self.term(number)],
            comments: 0,
        }
    }

    fn test(&mut self, program: &Program) -> Test {
        let (function, argument) = (self.below(FUNCTIONS), self.number());
        let value = program.value(Term::Call(function), argument);
        let range = [value - self.number(), value + self.number()];
        Test {
            function,
            argument,
            range,
        }
    }
}

impl Program {
    fn new(dice: &mut Dice) -> Self {
        let mut program = Self {
            functions: (0..FUNCTIONS).map(|it| dice.function(it)).collect(),
            tests: Vec::new(),
            constant: 1,
            data: 1,
            slack: 0,
            rates: (1, None),
            lower_name: "lower",
            imports_more: false,
            notes: 0,
        };
        program.tests = (0..6).map(|_| dice.test(&program)).collect();
        program
    }

    fn value(&self, term: Term, n: i64) -> i64 {
        match term {
            Term::Argument => n,
            Term::Number(it) => it,
            Term::Constant => self.constant,
            Term::Data => self.data,
            Term::Method => self.rates.1.unwrap_or(self.rates.0) + n,
            Term::Memo => self.value(Term::Call(0), n),
            Term::Call(number) => match &self.functions[number] {
                it if n > it.limit => self.value(it.rare, n),
                it => it.terms.iter().map(|it| self.value(*it, n)).sum(),
            },
        }
    }

    fn is_green(&self) -> bool {
        self.tests.iter().all(|it| {
            let value = self.value(Term::Call(it.function), it.argument);
            (it.range[0] - self.slack..=it.range[1] + self.slack).contains(&value)
        })
    }

    fn edit(&mut self, dice: &mut Dice) {
        let (at, test) = (dice.below(FUNCTIONS), dice.below(self.tests.len()));
        match dice.below(24) {
            0..5 => self.functions[at].terms[dice.below(2)] = dice.term(at),
            5..8 => self.functions[at].rare = dice.term(at),
            8 => self.functions[at] = dice.function(at),
            9 => self.functions[at].comments = dice.below(3),
            10 => self.rates.0 = dice.number(),
            11 | 12 => self.rates.1 = (dice.below(3) > 0).then(|| dice.number()),
            13 => self.constant = dice.number(),
            14 => self.data = dice.number(),
            15 => self.slack = dice.number(),
            16 => self.lower_name = ["lower", "base"][dice.below(2)],
            17 => self.imports_more ^= true,
            18 => self.notes += 1,
            19 if self.tests.len() > 4 => drop(self.tests.remove(test)),
            19 | 20 if self.tests.len() < 9 => self.tests.push(dice.test(self)),
            _ => self.tests[test] = dice.test(self),
        }
    }
}

/// How a program is written for one runner. A word in capitals stands for a part.
struct Dialect {
    extension: &'static str,
    lower: &'static str,
    upper: &'static str,
    function: &'static str,
    comment: &'static str,
    method: &'static str,
    new: &'static str,
    import: &'static str,
    helper: &'static str,
    tests: &'static str,
    test: &'static str,
}

const PYTHON: Dialect = Dialect {
    extension: "py",
    lower: "import pathlib\nCONSTANT = VALUE\nknown = {}\n\
        def data():\n    return int(pathlib.Path('data.txt').read_bytes())\n\
        def memo(n):\n    if n not in known:\n        known[n] = f0(n)\n    return known[n]\n\
        class Base:\n    def rate(self):\n        return RATE\n    \
        def total(self, n):\n        return self.rate() + n\nclass Child(Base):\n    pass\nOVERRIDE",
    upper: "from LOWER import *\n",
    function: "def NAME(n):\nCOMMENTS    if n > LIMIT:\n        return RARE\n    return SUM\n",
    comment: "    # More.\n",
    method: "    def rate(self):\n        return RATE\n",
    new: "",
    import: "import json\n",
    helper: "slack = VALUE\n",
    tests: "import unittest, upper\nfrom helper import slack\nclass T(unittest.TestCase):\n",
    test: "    def test_NAME(self):\n        assert LEAST - slack <= upper.CALL <= MOST + slack\n",
};

const JAVASCRIPT: Dialect = Dialect {
    extension: "js",
    lower: "const CONSTANT = VALUE, table = require('./data.json'), known = new Map();\n\
        function data() { return table; }\n\
        function memo(n) { if (!known.has(n)) known.set(n, f0(n)); return known.get(n); }\n\
        class Base { rate() { return RATE; } total(n) { return this.rate() + n; } }\n\
        class Child extends Base {OVERRIDE}\n\
        module.exports = { CONSTANT, data, memo, Child, f0, f1, f2 };\n",
    upper: "const { CONSTANT, data, memo, Child, f0, f1, f2 } = require('./LOWER.js');\n\
        module.exports = { f0, f1, f2, f3, f4, f5 };\n",
    function: "function NAME(n) {\nCOMMENTS  if (n > LIMIT) return RARE;\n  return SUM;\n}\n",
    comment: "  // More.\n",
    method: " rate() { return RATE; } ",
    new: "new ",
    import: "require('node:path');\n",
    helper: "exports.slack = VALUE;\n",
    tests: "const assert = require('node:assert'), upper = require('./upper.js');\n\
        const { slack } = require('./helper.js'), test = globalThis.it ?? require('node:test');\n",
    test: "test('NAME', () => { const value = upper.CALL; \
        assert(LEAST - slack <= value && value <= MOST + slack); });\n",
};

/// With no state and only imports, so that its test files count as pure.
const MODULES: Dialect = Dialect {
    lower: "import table from './data.js';\nexport const CONSTANT = VALUE;\n\
        export function data() { return table; }\nexport function memo(n) { return f0(n); }\n\
        class Base { rate() { return RATE; } total(n) { return this.rate() + n; } }\n\
        export class Child extends Base {OVERRIDE}\n",
    upper: "import { CONSTANT, data, memo, Child, f0, f1, f2 } from './LOWER.js';\n\
        export { f0, f1, f2 };\n",
    function: "export function NAME(n) {\nCOMMENTS  if (n > LIMIT) return RARE;\n  return SUM;\n}\n",
    import: "import 'node:path';\n",
    helper: "export const slack = VALUE;\n",
    tests: "import assert from 'node:assert';\nimport { test } from 'vitest';\n\
        import * as upper from './upper.js';\nimport { slack } from './helper.js';\n",
    ..JAVASCRIPT
};

fn filled(template: &str, parts: &[(&str, &dyn ToString)]) -> String {
    let fill =
        |text: String, (word, part): &(&str, &dyn ToString)| text.replace(word, &part.to_string());
    parts.iter().fold(template.into(), fill)
}

impl Dialect {
    fn term(&self, term: Term) -> String {
        match term {
            Term::Argument => "n".into(),
            Term::Number(it) => it.to_string(),
            Term::Constant => "CONSTANT".into(),
            Term::Call(it) => format!("f{it}(n)"),
            Term::Data => "data()".into(),
            Term::Method => format!("{}Child().total(n)", self.new),
            Term::Memo => "memo(n)".into(),
        }
    }

    fn files(&self, program: &Program) -> BTreeMap<String, String> {
        let method = |rate| filled(self.method, &[("RATE", &rate)]);
        let method = program.rates.1.map(method).unwrap_or_default();
        let (constant, rate) = (&program.constant, &program.rates.0);
        let mut sources = [
            filled(
                self.lower,
                &[("VALUE", constant), ("RATE", rate), ("OVERRIDE", &method)],
            ),
            self.import.repeat(program.imports_more.into())
                + &filled(self.upper, &[("LOWER", &program.lower_name)]),
        ];
        for (number, it) in program.functions.iter().enumerate() {
            sources[usize::from(number >= LOWER)] += &filled(
                self.function,
                &[
                    ("NAME", &format!("f{number}")),
                    ("COMMENTS", &self.comment.repeat(it.comments)),
                    ("LIMIT", &it.limit),
                    ("RARE", &self.term(it.rare)),
                    ("SUM", &it.terms.map(|it| self.term(it)).join(" + ")),
                ],
            );
        }
        let mut tests = [self.tests; 2].map(String::from);
        for (number, it) in program.tests.iter().enumerate() {
            tests[number % 2] += &filled(
                self.test,
                &[
                    ("NAME", &format!("t{number}")),
                    ("CALL", &format!("f{}({})", it.function, it.argument)),
                    ("LEAST", &it.range[0]),
                    ("MOST", &it.range[1]),
                ],
            );
        }
        let mark = if self.extension == "py" { "_" } else { "." };
        let names = [
            program.lower_name.into(),
            "upper".into(),
            "helper".into(),
            format!("a{mark}test"),
            format!("b{mark}test"),
        ];
        let helper = filled(self.helper, &[("VALUE", &program.slack)]);
        let texts = sources.into_iter().chain([helper]).chain(tests);
        let mut files = BTreeMap::from_iter(
            names
                .map(|it| format!("{it}.{}", self.extension))
                .into_iter()
                .zip(texts),
        );
        let data = regex::regex!(r"data\.\w+")
            .find(self.lower)
            .unwrap()
            .as_str();
        let export = if data.ends_with(".js") {
            "export default "
        } else {
            ""
        };
        files.insert(data.into(), format!("{export}{}\n", program.data));
        files.insert("NOTES.md".into(), program.notes.to_string());
        files
    }
}

fn verdicts(report: &Report) -> Vec<String> {
    let words =
        |it: &serde_json::Value| format!("{} {} {}", it["id"], it["status"], it["covered_by"]);
    report.mutants().iter().map(words).collect()
}

/// Also that red tests are seen, and that enough runs reuse a verdict across an edit to a source.
fn assert_no_stale_verdict(dialect: &Dialect, tools: &str, command: &str, steps: usize) {
    let settings = format!(
        "test = \"{command}\"\nmutate = ['lower.*', 'base.*', 'upper.*']\njobs = 2\n\
         operators = ['arithmetic-swap', 'relational-flip']\n"
    );
    let project = Project::empty().with_tools(tools).cached();
    let seed = blake3::hash(command.as_bytes());
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, seed.as_bytes()));
    let (mut history, mut written) = (
        vec![Program::new(&mut dice)],
        BTreeMap::<String, String>::new(),
    );
    let mut write = |program: &Program| {
        let files = dialect.files(program);
        for name in written.keys().filter(|it| !files.contains_key(*it)) {
            std::fs::remove_file(project.path(name)).unwrap();
        }
        let other = if program.lower_name == "base" {
            "'lower.*', "
        } else {
            "'base.*', "
        };
        project.write("mutgrade.toml", settings.replace(other, ""));
        files
            .iter()
            .for_each(|(name, text)| project.write(name, text));
        std::mem::replace(&mut written, files) != written
    };
    write(&history[0]);
    project.run(&[]);
    let (mut step, mut across) = (0, 0);
    while step < steps {
        let mut program = history[history.len() - 1].clone();
        match dice.below(10) {
            0 => program = history[history.len().saturating_sub(2 + dice.below(3))].clone(),
            _ => program.edit(&mut dice),
        }
        if !program.is_green() && dice.below(8) > 0 || !write(&program) {
            continue;
        }
        step += 1;
        if !program.is_green() {
            project.mutgrade(&["run"]).exits(3, &["the tests fail"]);
            continue;
        }
        let report = project.run(&[]);
        let cold = project.cold(&[]);
        assert_eq!(
            verdicts(&report),
            verdicts(&cold),
            "step {step}:\n{}",
            report.notes
        );
        across +=
            usize::from(regex::regex!(r"verdicts; .*(lower|base|upper)\.").is_match(&report.notes));
        history.push(program);
    }
    println!("{command}: {across} of {steps} runs reused verdicts across an edit to a source");
    assert!(
        across > 0 && 10 * across >= steps,
        "only {across} runs reused a verdict"
    );
}

const UNITTEST: &str = "python3 -m unittest a_test b_test";

#[test]
#[ignore = "full tier"]
fn a_few_edits_leave_no_stale_verdict() {
    assert_no_stale_verdict(&PYTHON, "python", UNITTEST, 4);
    assert_no_stale_verdict(&JAVASCRIPT, "node-24", "node --test", 4);
}

macro_rules! many_edits {
    ($($name:ident: $dialect:expr, $tools:expr, $command:expr;)*) => {$(
        #[test]
        #[ignore = "full tier"]
        fn $name() {
            let steps = std::env::var("MUTGRADE_EDITS").map_or(30, |it| it.parse().unwrap());
            assert_no_stale_verdict(&$dialect, $tools, $command, steps);
        }
    )*};
}

many_edits! {
    many_under_unittest: PYTHON, "python", UNITTEST;
    many_under_pytest: PYTHON, "python", "python3 -m pytest -q";
    many_under_node_test: JAVASCRIPT, "node-24", "node --test";
    many_under_jest: JAVASCRIPT, "jest", "node_modules/.bin/jest --config '{}'";
    many_under_vitest: MODULES, "vitest", "node_modules/.bin/vitest run";
}
