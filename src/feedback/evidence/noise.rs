//! Telling what a value always holds from what changes from run to run.

use regex::regex;

/// Stands for a word that two runs of the same code do not agree on.
pub(super) const VARIES: &str = "<varies>";

/// A number, a time, an ID or a path is one word.
fn words(text: &str) -> Vec<&str> {
    let word = regex!(r"(?s)<varies>|[\w.:+/-]+|.");
    word.find_iter(text).map(|it| it.as_str()).collect()
}

/// The text that two runs agree on.
pub(super) fn stable(first: &str, second: &str) -> String {
    if first == second {
        return first.into();
    }
    let (first, second) = (words(first), words(second));
    if first.len() != second.len() {
        return VARIES.into();
    }
    let pairs = first.into_iter().zip(second);
    pairs
        .map(|(a, b)| if a == b { a } else { VARIES })
        .collect()
}

/// Which words of a stable text vary.
pub(super) fn varying(text: &str) -> Vec<usize> {
    let all = text.contains(VARIES).then(|| words(text));
    let numbered = all.into_iter().flatten().enumerate();
    numbered
        .filter(|it| it.1 == VARIES)
        .map(|it| it.0)
        .collect()
}

/// Whether two stable texts differ in more than noise, which is also in each word whose index
/// `is_noisy`.
pub(super) fn differ(one: &str, other: &str, is_noisy: &dyn Fn(usize) -> bool) -> bool {
    if one == other || one == VARIES || other == VARIES {
        return false;
    }
    let (one, other) = (words(one), words(other));
    let mut pairs = one.iter().zip(&other).enumerate();
    one.len() != other.len()
        || pairs.any(|(at, (a, b))| a != b && ![a, b].contains(&&VARIES) && !is_noisy(at))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_real_difference_shows_beside_noise() {
        let original = stable("{ id: \"a1-b2\", n: 4 }", "{ id: \"c3-d4\", n: 4 }");
        assert_eq!(original, "{ id: \"<varies>\", n: 4 }");
        assert!(!differ(&original, "{ id: \"e5-f6\", n: 4 }", &|_| false));
        assert!(differ(&original, "{ id: \"e5-f6\", n: 1 }", &|_| false));
        assert!(differ(&original, "undefined", &|_| false));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn neither_run_differs_from_what_both_agree_on(a in "[a1 ,é.]{0,8}", b in "[a1 ,é.]{0,8}") {
            let both = stable(&a, &b);
            prop_assert!(!differ(&both, &a, &|_| false) && !differ(&both, &b, &|_| false));
            prop_assert_eq!(differ(&a, &b, &|_| false), a != b);
        }
    }
}
