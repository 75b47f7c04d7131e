//! A command that was typed with a secret in it, as `--test "./check --token $TOKEN"` gives.

use super::recognise;

/// `line` with each secret variable's name in place of its value. It runs as before, and it can be
/// stored and shown.
pub(crate) fn with_variables_named(line: &str) -> String {
    let variables = std::env::vars_os();
    let variables =
        variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.fold(line.to_owned(), |line, (name, value)| {
        let is_identifier = (name.bytes()).all(|it| it.is_ascii_alphanumeric() || it == b'_');
        // The shell would not have taken any other character as it stands.
        let is_literal =
            (value.chars()).all(|it| it.is_alphanumeric() || "+,-./:=@_%".contains(it));
        let secrets = || recognise::secrets(&name, &value).into_iter();
        let is_secret = || !secrets().all(recognise::is_wordlike);
        match is_identifier && is_literal && line.contains(&value) && is_secret() {
            true => replaced(&line, &name, &value),
            false => line,
        }
    })
}

fn replaced(line: &str, name: &str, value: &str) -> String {
    let (mut result, mut quote) = (String::new(), None);
    for (index, part) in line.split(value).enumerate() {
        match quote {
            _ if index == 0 => {}
            Some('\'') => result += &format!("'\"${{{name}}}\"'"),
            _ => result += &format!("${{{name}}}"),
        }
        let mut characters = part.chars();
        while let Some(character) = characters.next() {
            match (quote, character) {
                (None | Some('"'), '\\') => drop(characters.next()),
                (None, '"' | '\'') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                _ => {}
            }
        }
        result += part;
    }
    result
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_shell_makes_the_same_of_it_under_any_quotes() {
        let line = r#"printf '%s|' k9x "it's k9x" 'a "k9x"' \' --key=k9x"#;
        let named = replaced(line, "KEY", "k9x");
        let [before, after] = [line, &named].map(|it| {
            let output = Command::new("sh")
                .args(["-c", it])
                .env("KEY", "k9x")
                .output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        });
        assert!(!named.contains("k9x"), "{named}");
        assert_eq!(before, "k9x|it's k9x|a \"k9x\"|'|--key=k9x|");
        assert_eq!(after, before);
    }
}
