//! CMake's variables, as far as they can be known without running it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use regex::{Captures, regex};

use super::syntax::Argument;

/// Stands for a part of a value that only CMake can work out.
pub(super) const UNKNOWN: &str = "\0";
/// How deep one name may hold another, as in `${${PROJECT_NAME}_TESTS}`.
const MAX_NESTING: usize = 4;
const MAX_VALUE_BYTES: usize = 64 << 10;

pub(super) fn known(value: &str) -> Option<&str> {
    (!value.contains(UNKNOWN)).then_some(value)
}

#[derive(Clone, Default)]
pub(super) struct Variables {
    values: HashMap<Rc<str>, Rc<str>>,
    /// The names that look like switches for tests, and were read before anything set them.
    pub undeclared: Rc<RefCell<BTreeSet<String>>>,
}

impl Variables {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Any module may have set a variable that the project has not, but hardly a switch for tests.
    pub fn get(&self, name: &str) -> &str {
        match self.values.get(name) {
            Some(value) => value,
            None if regex!(r"^\w*(?i:test(s|ing)?)$").is_match(name) => {
                self.undeclared.borrow_mut().insert(name.to_owned());
                ""
            }
            None => UNKNOWN,
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let value = if value.len() > MAX_VALUE_BYTES {
            UNKNOWN
        } else {
            value
        };
        self.values.insert(name.into(), value.into());
    }

    /// What is known after either these values or those of `other` have come about.
    pub fn merge(mut self, other: Self) -> Self {
        for (name, value) in other.values {
            let own = self.values.entry(name).or_insert(value.clone());
            if *own != value {
                *own = UNKNOWN.into();
            }
        }
        self
    }

    /// Each value, with whether it is quoted. A list that is not quoted gives one for each item.
    pub fn expand(&self, arguments: &[Argument]) -> Vec<(String, bool)> {
        let mut values = Vec::new();
        for Argument { text, is_quoted } in arguments {
            let text = self.substituted(text);
            match is_quoted {
                true => values.push((text, true)),
                false => values.extend(items(&text).map(|it| (it.to_owned(), false))),
            }
        }
        values
    }

    fn substituted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for _ in 0..MAX_NESTING {
            if !text.contains('{') || text.len() > MAX_VALUE_BYTES {
                break;
            }
            let value = |found: &Captures| match &found[1] {
                "" => self.get(&found[2]).to_owned(),
                _ => UNKNOWN.to_owned(),
            };
            text = regex!(r"\$(\w*)\{([^${}]*)\}")
                .replace_all(&text, value)
                .into();
        }
        text
    }
}

pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').filter(|it| !it.is_empty())
}
