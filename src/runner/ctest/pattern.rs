//! CMake's regular expressions, which work on bytes and have no classes, counts or flags.

use regex::bytes::Regex;

/// Older versions of CMake refuse more.
const MAX_GROUPS: usize = 9;

/// `None` where CMake refuses the pattern, or may read it otherwise than this does.
pub(super) fn compile(pattern: &str) -> Option<Regex> {
    let (mut rest, mut ours) = (pattern.as_bytes(), String::from("(?s-u)"));
    // Whether the last piece can be repeated: CMake refuses that of one that may match nothing.
    let mut is_atom = false;
    // For each open group, whether this branch surely takes a byte, and whether the earlier ones do.
    let (mut groups, mut count) = (vec![(false, true)], 0);
    while let Some((&byte, tail)) = rest.split_first() {
        rest = tail;
        match byte {
            b'*' | b'+' | b'?' if !is_atom => return None,
            b'*' | b'+' | b'?' | b'^' | b'$' | b'.' | b'(' | b'|' | b')' => ours.push(byte.into()),
            b'[' => ours += &class(&mut rest)?,
            b'\\' => ours += &literal(*rest.split_off_first()?),
            _ => ours += &literal(byte),
        }
        is_atom = match byte {
            b'(' => {
                groups.push((false, true));
                count += 1;
                false
            }
            b'|' => {
                let group = groups.last_mut()?;
                *group = (false, group.0 && group.1);
                false
            }
            b')' => groups.pop()? == (true, true),
            _ => !b"*+?^$".contains(&byte),
        };
        groups.last_mut()?.0 |= is_atom && !matches!(rest.first(), Some(b'*' | b'?'));
    }
    // JSON has lost the bytes that were not UTF-8.
    let is_known = count <= MAX_GROUPS && !pattern.is_empty() && !pattern.contains('\u{fffd}');
    Regex::new(&ours).ok().filter(|_| is_known)
}

/// Takes a class after its `[`. A backslash in it is itself, and so is a `]` or `-` at its start.
fn class(rest: &mut &[u8]) -> Option<String> {
    let is_negated = rest.starts_with(b"^");
    let inside = &rest[usize::from(is_negated)..];
    let length = 1 + inside.get(1..)?.iter().position(|it| *it == b']')?;
    let (mut members, mut ours) = (&inside[..length], String::new());
    *rest = &inside[length + 1..];
    loop {
        members = match members {
            [] => return Some(format!("[{}{ours}]", if is_negated { "^" } else { "" })),
            // CMake would go on from the end of one range, and takes a byte for signed.
            [_, b'-', _, b'-', _, ..] => return None,
            [low, b'-', high, ..] if low > high || !high.is_ascii() => return None,
            [low, b'-', high, tail @ ..] => {
                ours += &format!("{}-{}", literal(*low), literal(*high));
                tail
            }
            [only, tail @ ..] => {
                ours += &literal(*only);
                tail
            }
        };
    }
}

fn literal(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_to_cmake() {
        let finds = |pattern, text: &str| compile(pattern).map(|it| it.is_match(text.as_bytes()));
        for (pattern, yes, no) in [
            (r"\d{2}", "d{2}", "12"),
            (r"^a.b$", "a\nb", "a\nb\n"),
            (r"^[\n]+$", "\\n", "\n"),
            (r"^[]a-c-]+$", "]b-", "d"),
            (r"^[^a]$", "\n", "é"),
            (r"^(ab|c)+ ?$", "abc", "a"),
        ] {
            assert_eq!(
                [yes, no].map(|it| finds(pattern, it)),
                [Some(true), Some(false)]
            );
        }
        for refused in [
            "a*?", "(?i)a", "(a*)+", "(a|)*", "[z-a]", "[a", "a)", "(a", "a\\",
        ] {
            assert_eq!(finds(refused, ""), None, "{refused}");
        }
    }
}
