//! A prompt as Markdown, in which source text cannot break out of its place.

use std::fmt::{self, Display};

use super::Prompt;

impl Display for Prompt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "# Faults that the tests miss\n")?;
        if self.mutants.is_empty() {
            return writeln!(out, "None: the tests detect every mutant that was judged.");
        }
        writeln!(
            out,
            "Each diff below is a small fault, made on purpose, that no test notices. Add or \
             strengthen tests so that they pass on the code as it is and fail with the diff \
             applied. Do not change the code under test. If a diff changes no behaviour, say so \
             and write no test for it."
        )?;
        if let Some(test) = &self.test {
            writeln!(out, "\nThe tests run with {}.", span(test))?;
        }
        for group in self
            .mutants
            .chunk_by(|a, b| a.file == b.file && a.function == b.function)
        {
            let first = &group[0];
            let scope = Some(&*first.scope).filter(|it| !it.is_empty());
            let scope = scope.map_or_else(|| "The top level".into(), span);
            writeln!(out, "\n## {scope} in {}\n", span(&first.file))?;
            block(out, &first.language, &first.function)?;
            for entry in group {
                let (id, operator) = (span(&entry.id.to_string()), span(&entry.operator));
                writeln!(out, "\n### Mutant {id}: {operator}, line {}\n", entry.line)?;
                block(out, "diff", &entry.diff)?;
                let instruction = entry.instruction.split_whitespace().collect::<Vec<_>>();
                writeln!(out, "\n{} {}", entry.finding, instruction.join(" "))?;
            }
        }
        Ok(())
    }
}

/// A run of backticks longer than any in `text`, and at least `shortest`.
fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max();
    "`".repeat(shortest.max(longest.unwrap_or(0) + 1))
}

fn span(text: &str) -> String {
    let (fence, text) = (fence(text, 1), text.replace(['\r', '\n'], " "));
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn block(out: &mut fmt::Formatter<'_>, language: &str, text: &str) -> fmt::Result {
    let fence = fence(text, 3);
    let text = text.strip_suffix('\n').unwrap_or(text);
    writeln!(out, "{fence}{language}\n{text}\n{fence}")
}
