//! From the name that a runner gives a test to the title that is written in its file.

use std::collections::HashMap;

use regex::Regex;

use super::TestId;
use super::id::SEPARATOR;

/// In a title, this stands for a part that is only known when the tests run.
pub(super) const ANY: &str = "\0";

fn pattern(title: &str) -> String {
    Vec::from_iter(title.split(ANY).map(regex::escape)).join(".*")
}

/// A regular expression for `title` in a JUnit report, which may put just a space after a group.
/// `None` if the title has no fixed text, since it would then stand for every test.
pub(super) fn reported_pattern(title: &str) -> Option<String> {
    let either = format!("({SEPARATOR}| )");
    (!title.replace(ANY, "").is_empty()).then(|| pattern(title).replace(SEPARATOR, &either))
}

/// A file, and a test among those of its outline, each by its index.
pub(crate) type Place = (usize, usize);

/// The titles that are written in some files.
#[derive(Default)]
pub(crate) struct Titles<'a> {
    /// The titles with no computed part, by what follows their last group.
    fixed: HashMap<&'a str, Vec<(&'a str, Place)>>,
    /// The others, each with the length of its fixed parts.
    computed: Vec<(Regex, usize, Place)>,
}

impl<'a> Titles<'a> {
    pub fn add(&mut self, title: &'a str, place: Place) {
        if !title.contains(ANY) {
            let namesakes = self.fixed.entry(last_part(title)).or_default();
            namesakes.push((title, place));
        } else if let Ok(regex) = Regex::new(&format!("(?s)(^|{SEPARATOR}){}$", pattern(title))) {
            let length = title.len() - title.matches(ANY).count();
            self.computed.push((regex, length, place));
        }
    }

    /// The places of the titles that fit this name best. A name may start with more than is written
    /// around its test, and may end in a number that tells it from a namesake.
    pub fn fitting(&self, name: &TestId) -> Vec<Place> {
        let (bare, number) = match name.split_number() {
            Some(split) if !self.fixed.contains_key(last_part(name)) => split,
            _ => (&**name, 1),
        };
        let fixed = self.fixed.get(last_part(bare)).into_iter().flatten();
        let is_boundary = |rest: &str| rest.is_empty() || rest.ends_with(SEPARATOR);
        let fixed = fixed.filter(|it| bare.strip_suffix(it.0).is_some_and(is_boundary));
        let fixed = longest(fixed.map(|it| (it.0.len(), it.1)));
        let is_one_file = fixed.windows(2).all(|it| it[0].0 == it[1].0);
        match fixed.get(number.saturating_sub(1)) {
            Some(place) if is_one_file => vec![*place],
            _ if !fixed.is_empty() => fixed,
            _ => {
                let fits = |it: &Regex| it.is_match(name) || it.is_match(bare);
                let computed = self.computed.iter().filter(|it| fits(&it.0));
                longest(computed.map(|it| (it.1, it.2)))
            }
        }
    }
}

fn last_part(title: &str) -> &str {
    title.rsplit(SEPARATOR).next().unwrap_or(title)
}

/// The places whose titles have the most fixed text.
fn longest(titles: impl Iterator<Item = (usize, Place)>) -> Vec<Place> {
    let titles = Vec::from_iter(titles);
    let most = titles.iter().map(|it| it.0).max();
    let longest = titles.into_iter().filter(|it| Some(it.0) == most);
    longest.map(|it| it.1).collect()
}
