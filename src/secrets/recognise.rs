//! Which values are secrets: by the name of their variable, by their place in a URL, or by their look.

use std::path::Path;

use regex::regex;

/// A shorter value would be found in all sorts of text, and protects nothing.
const MIN_LENGTH: usize = 6;
/// From this length on, a mix of letters and digits is taken for a token whatever its name.
const TOKEN_LENGTH: usize = 16;

/// The parts of a variable's value that must not be shown.
pub(super) fn secrets<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let value = value.trim();
    if is_path(value) {
        return Vec::new();
    }
    // A password may be in a URL, in its query or in a connection string.
    let embedded = regex!(
        r#"(?i)://[^/\s:@]*:([^/\s]+)@|(?:password|pwd|token|secret|key|sig)["']?\s*[=:]\s*["']?([^\s;&"']+)"#
    );
    let embedded = embedded.captures_iter(value);
    let mut found =
        Vec::from_iter(embedded.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str())));
    // The rest of a URL is a host and a path, which a reader of the output needs.
    if is_secret_name(name) && !value.contains("://") {
        found.push(value);
    } else {
        let words = regex!("[A-Za-z0-9+_=-]+")
            .find_iter(value)
            .map(|it| it.as_str());
        found.extend(words.filter(|it| looks_like_token(it)));
    }
    found.retain(|it| it.len() >= MIN_LENGTH);
    found
}

fn is_secret_name(name: &str) -> bool {
    let words = regex!(
        "(?ix) token|secret|passw|passphrase|passcode|credential|authoriz|cookie|bearer|private
            | mnemonic | keys?(?:$|[^a-z]) | pass(?:$|[^a-z]) | [^a-z]pwd
            | (?:^|[^a-z]) (?:o?auth|pat|pw|pin|jwt|salt|dsn) (?:$|[^a-z])"
    );
    words.is_match(name)
}

/// Whether it is a path or a list of them, where even a random name is no secret.
fn is_path(value: &str) -> bool {
    let first = value.split(':').next().unwrap_or_default();
    let mut folders = Path::new(first).ancestors();
    let is_there = |it: &Path| it.parent().is_some() && it.exists();
    first.starts_with('/') && folders.any(is_there) || first.starts_with("./")
}

/// Random text keeps changing between lower case, upper case and digits, and words do not.
fn looks_like_token(word: &str) -> bool {
    let class = |it: &u8| (it.is_ascii_digit(), it.is_ascii_uppercase());
    let parts = word.as_bytes().split(|it| !it.is_ascii_alphanumeric());
    let changes = parts
        .flat_map(|it| it.windows(2))
        .filter(|it| class(&it[0]) != class(&it[1]));
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let has_letter = word.bytes().any(|it| it.is_ascii_alphabetic());
    word.len() >= TOKEN_LENGTH && has_letter && (changes.count() >= 5 || digits >= 8)
}

/// Whether it could be a part of any identifier.
pub(super) fn is_wordlike(secret: &str) -> bool {
    secret.len() < TOKEN_LENGTH
        && secret
            .bytes()
            .all(|it| it.is_ascii_alphabetic() || it == b'_')
}

/// `.env`, `.env.test`, `prod.env` or `.envrc`. A sample holds no real values.
pub(super) fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    regex!(r"(?i)^\.env|\.env$|^\.flaskenv$").is_match(&name)
        && !regex!(r"(?i)\.(example|sample|template)$").is_match(&name)
}

/// The variables of a `.env` file. Loaders disagree on what is valid and on what `$` or `#` means,
/// so each line counts both as a strict one reads it and as it is typed.
pub(super) fn assignments(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}');
    let mut found = Vec::from_iter(dotenvy::from_read_iter(text.as_bytes()).flatten());
    let assignment = regex!(r"(?m)^\s*(?:export\s+)?([\w.-]+)[ \t]*[=:][ \t]*(.*)$");
    for line in assignment.captures_iter(text) {
        let typed = line[2].trim();
        let value = match typed.chars().next() {
            Some(quote @ ('"' | '\'' | '`')) => typed[1..].split(quote).next(),
            _ => typed.split(" #").next(),
        };
        found.extend(value.map(|it| (line[1].to_owned(), it.to_owned())));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_its_place_or_its_look() {
        for (name, value, expected) in [
            ("PAYMENTS_API_TOKEN", "open sesame", &["open sesame"][..]),
            ("dbPass", "hunter2", &["hunter2"]),
            (
                "DATABASE_URL",
                "postgres://app:p@ssword@db/shop",
                &["p@ssword"],
            ),
            ("CONNECTION", "Server=db;Password=letmein;", &["letmein"]),
            (
                "HOOK",
                "https://chat.invalid/T0/x9Fq2LmZ7bWc4RtY",
                &["x9Fq2LmZ7bWc4RtY"],
            ),
            (
                "STRIPE",
                "sk_live_4eC39HqLyjWDarjt",
                &["sk_live_4eC39HqLyjWDarjt"],
            ),
            ("AWS_SECRET", "/9Fq2LmZ7b/Wc4RtY", &["/9Fq2LmZ7b/Wc4RtY"]),
            ("NODE_ENV", "development", &[]),
            ("GIT_AUTHOR_NAME", "Somebody Else", &[]),
            ("PWD", "/tmp/x9Fq2LmZ7bWc4RtY", &[]),
            ("SSH_AUTH_SOCK", "/tmp/agent.sock", &[]),
            ("RUNNER_OPTIONS", "--import-mode=importlib", &[]),
            ("TOKENIZERS_PARALLELISM", "false", &[]),
        ] {
            assert_eq!(secrets(name, value), expected, "{name}");
        }
    }

    #[test]
    fn a_file_is_read_as_people_save_it() {
        let text =
            "\u{feff}export A = one two # note\r\nnot a line\r\nB=\"x$y#z\"\r\nC=\"up\nper\"\r\n";
        let found = assignments(text);
        for (name, value) in [("A", "one two"), ("B", "x$y#z"), ("C", "up\nper")] {
            assert!(found.contains(&(name.into(), value.into())), "{found:?}");
        }
    }
}
