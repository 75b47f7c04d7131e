//! Globs as minimatch reads them, with `{a,b}` and groups such as `+(a|b)` and `!(a|b)`.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::str::Chars;

/// Deeper brackets are read as plain characters.
const MAX_DEPTH: usize = 3;

pub(super) struct Glob(Vec<Part>);

enum Part {
    Character(char),
    /// `?`, or a class such as `[a-z]`: one character that is in the ranges, or else in none.
    OneOf(Vec<(char, char)>, bool),
    /// `*`
    Name,
    /// `**/`
    Folders,
    /// The sign before the bracket, and the alternatives.
    Group(char, Vec<Glob>),
}

/// Offsets in a path. Following all at once takes the place of backtracking.
type Places = BTreeSet<usize>;

impl Glob {
    pub fn new(text: &str) -> Self {
        Self::read(&mut text.chars().peekable(), "", 0)
    }

    fn read(rest: &mut Peekable<Chars>, ends: &str, depth: usize) -> Self {
        let mut parts = Vec::new();
        while let Some(first) = rest.next_if(|it| !ends.contains(*it)) {
            let group = |rest: &mut Peekable<Chars>, sign, ends: &str| {
                let mut choices = vec![Self::read(rest, ends, depth + 1)];
                while rest.next().is_some_and(|it| ends.starts_with(it)) {
                    choices.push(Self::read(rest, ends, depth + 1));
                }
                Part::Group(sign, choices)
            };
            match first {
                '?' | '*' | '+' | '@' | '!'
                    if depth < MAX_DEPTH && rest.next_if_eq(&'(').is_some() =>
                {
                    parts.push(group(rest, first, "|)"));
                }
                '{' if depth < MAX_DEPTH => parts.push(group(rest, '@', ",}")),
                '*' if rest.next_if_eq(&'*').is_some() => {
                    match (rest.next_if_eq(&'/'), rest.peek()) {
                        (Some(_), _) => parts.push(Part::Folders),
                        (None, None) => parts.extend([Part::Folders, Part::Name]),
                        (None, _) => parts.push(Part::Name),
                    }
                }
                '*' => parts.push(Part::Name),
                '?' => parts.push(Part::OneOf(Vec::new(), false)),
                '[' => parts.push(class(rest)),
                '\\' => parts.extend(rest.next().map(Part::Character)),
                _ => parts.push(Part::Character(first)),
            }
        }
        Self(parts)
    }

    pub fn is_match(&self, path: &str) -> bool {
        let path = Vec::from_iter(path.chars());
        self.ends(&path, [0].into()).contains(&path.len())
    }

    /// Where a match can end that begins at one of `starts`.
    fn ends(&self, path: &[char], starts: Places) -> Places {
        let after = |places: Places, part: &Part| {
            places
                .into_iter()
                .flat_map(|it| part.ends(path, it))
                .collect()
        };
        self.0.iter().fold(starts, after)
    }
}

impl Part {
    fn ends(&self, path: &[char], start: usize) -> Places {
        let in_name = || start..=start + path[start..].iter().take_while(|it| **it != '/').count();
        let one = |fits: &dyn Fn(char) -> bool| {
            Places::from_iter(path.get(start).filter(|it| fits(**it)).map(|_| start + 1))
        };
        match self {
            Self::Character(wanted) => one(&|it| it == *wanted),
            Self::OneOf(ranges, is_in) => one(&|it| {
                it != '/'
                    && ranges
                        .iter()
                        .any(|(low, high)| (*low..=*high).contains(&it))
                        == *is_in
            }),
            Self::Name => in_name().collect(),
            Self::Folders => (start..=path.len())
                .filter(|it| *it == start || path[it - 1] == '/')
                .collect(),
            Self::Group(sign, choices) => {
                let once = |starts: &Places| {
                    Places::from_iter(choices.iter().flat_map(|it| it.ends(path, starts.clone())))
                };
                let mut ends = once(&[start].into());
                let mut newest = ends.clone();
                while "*+".contains(*sign) && !newest.is_empty() {
                    newest = &once(&newest) - &ends;
                    ends.extend(&newest);
                }
                ends.extend("*?".contains(*sign).then_some(start));
                match sign {
                    '!' => in_name().filter(|it| !ends.contains(it)).collect(),
                    _ => ends,
                }
            }
        }
    }
}

fn class(rest: &mut Peekable<Chars>) -> Part {
    let (is_in, mut ranges) = (rest.next_if(|it| "!^".contains(*it)).is_none(), Vec::new());
    while let Some(low) = rest.next().filter(|it| *it != ']' || ranges.is_empty()) {
        let high = rest
            .next_if_eq(&'-')
            .and_then(|_| rest.next_if(|it| *it != ']'));
        ranges.push((low, high.unwrap_or(low)));
    }
    Part::OneOf(ranges, is_in)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn groups_choose_repeat_and_exclude() {
        let glob = Glob::new("{src,lib}/**/!(*.+(s|S)pec).ts?(x)");
        let paths =
            "src/a.ts lib/b/c.tsx src/a.spec.ts src/a.sSpec.tsx src/a.tsxx other/a.ts src.ts";
        let matched = Vec::from_iter(paths.split(' ').filter(|it| glob.is_match(it)));
        assert_eq!(matched, ["src/a.ts", "lib/b/c.tsx"]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_plain_glob_matches_as_in_globset(
            glob in r"((\*\*|(a|\?|\[a-b\]|\{a,bb\})\*?b?)/){0,2}(a|\*|\?b|\*\*)",
            path in "([ab]{1,2}/){0,2}[ab]{1,2}",
        ) {
            let other = globset::GlobBuilder::new(&glob).literal_separator(true).build().unwrap();
            prop_assert_eq!(Glob::new(&glob).is_match(&path), other.compile_matcher().is_match(&path));
        }
    }
}
