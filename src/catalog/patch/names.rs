//! The file names in a diff's headers: git's quoting, and the prefixes that may stand before them.

use std::path::Path;

use bstr::{ByteSlice, ByteVec};
use regex::bytes::{Captures, regex};

/// The name at the start of `text`.
pub(super) fn name(text: &[u8]) -> String {
    let Some(quoted) = regex!(r#"(?-u)^"((?:[^"\\]|\\.)*)""#).captures(text.trim_ascii()) else {
        // `diff -u` puts a tab before the date, which a copy from a terminal turns into spaces.
        let date = regex!(r"(?-u)\t.*| +[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:.*");
        let label = regex!(
            r"(?i-u) +\((original|modified|updated|old|new|before|after|revision [0-9]+|working copy)\)$"
        );
        let bare = date.replace(text.trim_ascii(), b"");
        return label.replace(&bare, b"").to_str_lossy().replace('\\', "/");
    };
    let byte = |escape: &Captures| match &escape[1] {
        b"t" => [b'\t'],
        b"n" => [b'\n'],
        b"r" => [b'\r'],
        [other] => [*other],
        octal => [octal.iter().fold(0, |sum, it| sum * 8 + (it - b'0'))],
    };
    let bytes = regex!(r"(?-u)\\([0-3][0-7]{2}|.)").replace_all(&quoted[1], byte);
    bytes.into_owned().into_string_lossy()
}

/// Whether a `---` or `+++` line says that there is no such file. `diff -N` says so by the date.
pub(super) fn is_absent(text: &[u8]) -> bool {
    let epoch = regex!(r"(?-u)\s(1970-01-01|1969-12-31) [0-9:]{5}:00");
    ["/dev/null", "a/dev/null", "b/dev/null"].contains(&&*name(text)) || epoch.is_match(text)
}

/// Whether a `---` and a `+++` line name the same file, as a header's do.
pub(super) fn are_of_one_file(lines: [&[u8]; 2]) -> bool {
    let [old, new] = lines.map(name);
    lines.into_iter().any(is_absent) || old.rsplit('/').next() == new.rsplit('/').next()
}

/// The two names of a `diff --git` line, if they are one file's. Either may hold spaces.
pub(super) fn pair(text: &[u8]) -> Option<[String; 2]> {
    let text = text.trim_ascii();
    let (old, new) = text.split_at(text.len() / 2);
    let [old, new] = [old, new.strip_prefix(b" ")?].map(name);
    (old == new || split(&old)?.1 == split(&new)?.1).then_some([old, new])
}

fn split(name: &str) -> Option<(&str, &str)> {
    name.split_once('/')
        .filter(|it| !["", "..", "."].contains(&it.0))
}

/// The old and the new name without the prefixes that they have, if any.
pub(super) fn unprefixed<'a>(root: &Path, [old, new]: [&'a str; 2]) -> [&'a str; 2] {
    let exists = |name: &str| root.join(name).symlink_metadata().is_ok();
    match (split(old), split(new)) {
        (Some(("a", old)), Some(("b", new))) => [old, new],
        // Such as `i/` and `w/`, or the two folders of `diff -r`.
        (Some((one, rest)), Some((other, same)))
            if one != other && rest == same && !exists(old) =>
        {
            [rest, same]
        }
        _ => [old, new].map(|name| match split(name) {
            Some((prefix @ ("a" | "b"), rest)) if !exists(prefix) => rest,
            _ => name,
        }),
    }
}
