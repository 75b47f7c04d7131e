//! An operator's instruction, filled in with one mutant's text.

use bstr::ByteSlice;

use super::Mutant;

/// The characters of code that one hole takes.
const EXCERPT_LENGTH: usize = 100;

/// The start of some code, on one line.
pub(crate) fn excerpt(code: &[u8]) -> String {
    // The code may be a table of megabytes, with a mutant in each cell.
    let code = code[..code.len().min(20 * EXCERPT_LENGTH)].trim_ascii();
    if code.len() <= EXCERPT_LENGTH && !code.iter().any(u8::is_ascii_control) {
        return code.to_str_lossy().into_owned();
    }
    let mut characters = (code
        .lines()
        .map(<[u8]>::trim_ascii)
        .filter(|line| !line.is_empty()))
    .flat_map(|line| std::iter::once(' ').chain(line.chars()))
    .map(|it| if it.is_control() { ' ' } else { it })
    .skip(1);
    let mut text: String = characters.by_ref().take(EXCERPT_LENGTH).collect();
    text.extend(characters.next().map(|_| '…'));
    text
}

/// Code as a Markdown span, whatever backticks it holds.
pub(crate) fn span(code: &str) -> String {
    let longest = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    match code {
        "" => "nothing".into(),
        _ => format!("{fence}{pad}{code}{pad}{fence}"),
    }
}

impl Mutant {
    /// What a test must do to kill this mutant, in a sentence or two.
    pub(crate) fn instruction(&self) -> String {
        // A constant that stands alone is its own context.
        let advice = match *self.subject == *self.original {
            true => self.advice.replace("${original} in ${code}", "${original}"),
            false => self.advice.to_string(),
        };
        let mut pieces = advice.split("${");
        let mut text = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let (code, rest) = match piece.split_once('}') {
                Some(("original", rest)) => (&*self.original, rest),
                Some(("replacement", rest)) => (&*self.replacement, rest),
                Some(("code", rest)) => (&*self.subject, rest),
                Some(("scope", rest)) => (&*self.scope, rest),
                _ => {
                    text.extend(["${", piece]);
                    continue;
                }
            };
            text.extend([&span(&excerpt(code.as_bytes())), rest]);
        }
        text
    }
}
