//! Just enough shell syntax to see the steps of a command line. Words stay as they were typed.

/// The words of each command in `a && b && c`. `None` for a line with any other operator.
pub(super) fn split(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut steps, mut word) = (vec![Vec::new()], String::new());
    let mut characters = line.trim().chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.next_if_eq(&'\n').is_some() => {}
            '\\' => word.extend([character, characters.next()?]),
            '\'' | '"' => {
                word.push(character);
                loop {
                    let quoted = characters.next()?;
                    word.push(quoted);
                    match quoted {
                        _ if quoted == character => break,
                        '\\' if character == '"' => word.push(characters.next()?),
                        _ => {}
                    }
                }
            }
            ' ' | '\t' => end_word(&mut steps, &mut word),
            '&' if characters.next_if_eq(&'&').is_some() => {
                end_word(&mut steps, &mut word);
                while characters.next_if(|it| it.is_whitespace()).is_some() {}
                steps.push(Vec::new());
            }
            '#' if word.is_empty() => return None,
            '&' | '|' | ';' | '<' | '>' | '(' | ')' | '`' | '\n' => return None,
            _ => word.push(character),
        }
    }
    end_word(&mut steps, &mut word);
    steps.iter().all(|it| !it.is_empty()).then_some(steps)
}

fn end_word(steps: &mut [Vec<String>], word: &mut String) {
    if let (Some(step), false) = (steps.last_mut(), word.is_empty()) {
        step.push(std::mem::take(word));
    }
}

/// A word without its quotes.
pub(super) fn unquoted(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.concat())
}

/// `text` as one word, whatever it holds.
pub(crate) fn quoted(text: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(text).unwrap_or_default().into_owned()
}

/// Whether the word sets a variable, as in `NAME=value command`.
pub(super) fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn operators_inside_quotes_are_text() {
        let steps = split(r#"A="x && y" run 'a|b' && other \; "\"""#).unwrap();
        assert_eq!(steps[0], [r#"A="x && y""#, "run", "'a|b'"]);
        assert_eq!(steps[1], ["other", r"\;", r#""\"""#]);
    }

    #[test]
    fn other_operators_are_not_understood() {
        for line in [
            "a; b", "a || b", "a | b", "a > f", "a $(b)", "a &", "a &&", "'a",
        ] {
            assert_eq!(split(line), None, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn quoted_words_come_back_whole(words in prop::collection::vec("[ -~é\n]{0,8}", 1..5)) {
            let line: Vec<_> = words.iter().map(|it| quoted(it)).collect();
            let steps = split(&line.join(" ")).unwrap();
            let back: Vec<_> = steps.concat().iter().map(|it| unquoted(it)).collect();
            prop_assert_eq!(back, words);
        }
    }
}
