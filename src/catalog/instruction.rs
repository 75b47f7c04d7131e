//! An operator's instruction, filled in with one mutant's text.

use bstr::ByteSlice;

use super::Mutant;

/// The most characters of code that fill one hole, such as `${original}`.
const EXCERPT_LENGTH: usize = 100;

/// The start of some code, on one line.
pub(crate) fn excerpt(code: &[u8]) -> String {
    // The code may be a table of megabytes, with a mutant in each cell.
    let code = code[..code.len().min(20 * EXCERPT_LENGTH)].trim_ascii();
    if code.len() <= EXCERPT_LENGTH && !code.iter().any(u8::is_ascii_control) {
        return code.to_str_lossy().into_owned();
    }
    let lines = code.lines().map(<[u8]>::trim_ascii);
    let mut characters = (lines.filter(|line| !line.is_empty()))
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
        let mut template = self.instruction_template.to_string();
        // A constant that stands alone has no code around it to name.
        if *self.surrounding_code == *self.original {
            template = template.replace("${original} in ${code}", "${original}");
        }
        let fill = |hole: &regex::Captures| {
            let code = match &hole[1] {
                "original" => &*self.original,
                "replacement" => &self.replacement,
                "code" => &self.surrounding_code,
                _ => &self.scope,
            };
            span(&excerpt(code.as_bytes()))
        };
        let holes = regex::regex!(r"\$\{(original|replacement|code|scope)\}");
        holes.replace_all(&template, fill).into_owned()
    }
}
