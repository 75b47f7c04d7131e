//! The name of a test, and all that can be read from it.
//!
//! Runners name a test in one of three ways:
//!
//! | Shape | Example |
//! |---|---|
//! | A file, groups and a title, perhaps after a project | `web: test/a.js > sums > adds` |
//! | A file, a class and a function, perhaps with parameters | `test_a.py::Sums::test_adds[1]` |
//! | A dotted path, with no file | `tests.test_a.Sums.test_adds`, `Sums.Adds` |
//!
//! The second test of one name, and each later one, gets a number at its end: `adds #2`.

use std::borrow::Borrow;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::language;
use crate::secrets::masked_name;

/// What stands between a file or a group and what it holds.
pub(super) const SEPARATOR: &str = " > ";
/// The same between a file or a class and what it holds.
const MEMBER_SEPARATOR: &str = "::";

/// A test's name, as its runner gives it and as `killed_by` has it.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub(crate) struct TestId(Arc<str>);

impl TestId {
    /// The test that a runner calls `name`. A parametrised test's name can hold a secret, which is
    /// masked.
    pub fn new(name: &str) -> Self {
        Self(masked_name(name).into())
    }

    /// The test with these groups and this title, from the outermost on.
    pub fn from_parts(parts: &[&str]) -> Self {
        Self::new(&parts.join(SEPARATOR))
    }

    /// The name of the test that is the `number`th, from 1, to be called this.
    pub fn numbered(&self, number: usize) -> Self {
        match number {
            0 | 1 => self.clone(),
            _ => Self::new(&format!("{self} #{number}")),
        }
    }

    /// The name without the number at its end, and that number. It may be part of a title too.
    pub fn split_number(&self) -> Option<(&str, usize)> {
        let (name, number) = self.rsplit_once(" #")?;
        Some((name, number.parse().ok()?))
    }

    /// What stands before the first separator, which is where a runner puts the file.
    fn head(&self) -> Option<&str> {
        let outermost = self.split_once(SEPARATOR).map(|it| it.0);
        let file = outermost.unwrap_or(self).split_once(MEMBER_SEPARATOR);
        let is_code = |it: &&str| language::for_path(Path::new(it)).is_some();
        file.map(|it| it.0).filter(is_code).or(outermost)
    }

    /// The file that the name starts with. Only `is_file` can tell that from a group's title, or
    /// from a project's name and a file.
    pub fn file(&self, is_file: impl Fn(&str) -> bool) -> Option<&str> {
        let head = self.head()?;
        let after_project = head.split_once(": ").map(|it| it.1);
        (std::iter::once(head).chain(after_project)).find(|it| is_file(it))
    }

    /// Whether the name is that of `file` or starts with it, whatever folders come before.
    pub fn is_in(&self, file: &str) -> bool {
        self.head().unwrap_or(self).ends_with(file)
    }

    /// The packages, module, class and function of a dotted name. Any other name has none.
    pub fn dotted_parts(&self) -> impl Iterator<Item = &str> {
        let is_dotted = !self.contains(SEPARATOR) && !self.contains(MEMBER_SEPARATOR);
        self.split('.').filter(move |_| is_dotted)
    }

    /// The name of the group, or of the outer test, that holds this test.
    pub fn group(&self) -> Option<&str> {
        Some(self.rsplit_once(SEPARATOR)?.0)
    }

    /// The name of the class, if the test is a method.
    pub fn class(&self) -> Option<&str> {
        let without_parameters = self.split('[').next()?;
        let parts = without_parameters.rsplit(['.', ':']);
        parts.filter(|it| !it.is_empty()).nth(1)
    }

    /// What follows the last dot, which in a dotted name is the function.
    pub fn function(&self) -> &str {
        self.rsplit('.').next().unwrap_or(self)
    }

    /// The name without its file's extension, as JUnit XML gives a module.
    pub fn without_extension(&self) -> String {
        self.replace(".py::", " ")
    }
}

impl Deref for TestId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TestId {
    fn borrow(&self) -> &str {
        self
    }
}

impl Display for TestId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_shape_of_name_gives_its_file_and_its_class() {
        let is_file = |it: &str| ["t/a.js", "t/a.py", "a.txt"].contains(&it);
        for (name, file) in [
            ("t/a.js > sums > A::b", Some("t/a.js")),
            ("web: t/a.js > adds", Some("t/a.js")),
            ("t/a.py::test_adds[1 > 0]", Some("t/a.py")),
            ("a.txt::a.txt", None),
            ("sums > t/a.js > adds", None),
            ("t.a.Sums.test_adds", None),
        ] {
            assert_eq!(TestId::new(name).file(is_file), file, "{name}");
        }
        for name in ["a.py::Sums::test_adds[1.5]", "t.a.Sums.test_adds"] {
            assert_eq!(TestId::new(name).class(), Some("Sums"), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_title_hides_the_file_or_the_number(title in "(::| > | #|[a1.:é])*", number in 2..99usize) {
            for (file, separator) in [("a.js", SEPARATOR), ("a.py", MEMBER_SEPARATOR)] {
                let test = TestId::new(&format!("{file}{separator}{title}"));
                let numbered = test.numbered(number);
                prop_assert_eq!(numbered.split_number(), Some((&*test, number)));
                prop_assert_eq!(numbered.file(|_| true), Some(file));
            }
        }
    }
}
