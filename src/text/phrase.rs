//! Counts and lists in messages.

use std::fmt::Display;

/// How many of a list are named.
const MAX_NAMED: usize = 3;

/// `1 mutant` or `2 mutants`, for a noun whose plural adds an s.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of a list, and how many more there are.
pub(crate) fn some_of(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(MAX_NAMED).map(|it| it.to_string());
    let first = Vec::from_iter(first).join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// A name in plain text, set off from the words around it.
pub(crate) fn quoted(name: impl Display) -> String {
    format!("`{name}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_is_singular() {
        let all = [0, 1, 2].map(|it| counted(it, "file"));
        assert_eq!(all, ["0 files", "1 file", "2 files"]);
    }

    #[test]
    fn a_long_list_ends_in_a_count() {
        assert_eq!(some_of(1..=3), "1, 2, 3");
        assert_eq!(some_of((1..=5).map(quoted)), "`1`, `2`, `3` and 2 more");
    }
}
