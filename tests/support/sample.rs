//! Small projects for tests that are about something other than the code in them.

use super::Project;

/// Under `relational-flip` it has two mutants: `>=` survives and `<` is killed.
pub const ADULT_PY: &str = "def adult(age):\n    return age > 17\n";
pub const ADULT_JS: &str = "exports.adult = (age) => {\n  return age > 17;\n};\n";
pub const FLIPS: &str = "operators = ['relational-flip']\n";

/// A unittest file whose one test has these lines.
pub fn unittest(lines: &[&str]) -> String {
    let head = "import os, sys, unittest\nfrom age import adult\n\nclass Age(unittest.TestCase):";
    format!(
        "{head}\n    def test_adult(self):\n        {}\n",
        lines.join("\n        ")
    )
}

impl Project {
    /// `ADULT_PY`, tested by these lines and then by an assertion.
    pub fn python(lines: &[&str]) -> Self {
        Self::empty()
            .with_tools("python")
            .file("age.py", ADULT_PY)
            .file(
                "test_age.py",
                unittest(&[lines, &["self.assertTrue(adult(30))"]].concat()),
            )
            .file("mutgrade.toml", FLIPS)
    }

    /// `ADULT_JS` with a node:test file, and no package.json.
    pub fn javascript() -> Self {
        let test = "const { adult } = require('./age.js');\n\
                    require('node:test')('is adult', () => require('node:assert').ok(adult(30)));\n";
        Self::empty()
            .file("age.js", ADULT_JS)
            .file("age.test.js", test)
            .file("mutgrade.toml", FLIPS)
    }

    /// Adds lines to mutgrade.toml.
    pub fn configured(self, lines: &str) -> Self {
        let before = std::fs::read_to_string(self.path("mutgrade.toml")).unwrap_or_default();
        self.file("mutgrade.toml", format!("{before}{lines}\n"))
    }

    pub fn script(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        std::fs::set_permissions(self.path(path), executable).unwrap();
        self
    }
}
