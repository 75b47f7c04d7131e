//! A mutant as a unified diff, made from the lines around it and not from the whole file.

use bstr::ByteSlice;

use super::{Catalog, Mutant};

/// Unchanged lines on each side. `git apply` wants some.
const CONTEXT: usize = 3;
/// The most bytes that those lines may hold on each side, for a diff to count as compact.
const MAX_SIDE_BYTES: usize = 2048;

/// The lines around a mutant, each with its line ending.
#[derive(Default)]
pub(crate) struct Hunk<'a> {
    /// The number of the first line of `before`.
    pub first_line: usize,
    pub before: Vec<&'a [u8]>,
    pub removed: Vec<&'a [u8]>,
    pub added: Vec<Vec<u8>>,
    pub after: Vec<&'a [u8]>,
}

impl Catalog {
    /// None for a mutant that changes nothing, as a `bad-pattern` one does.
    pub(crate) fn hunk(&self, mutant: &Mutant) -> Option<Hunk<'_>> {
        Hunk::of(mutant, &self.sources.get(&mutant.file)?.bytes)
    }

    /// The mutant as a unified diff that `git apply` accepts at the project's root.
    pub fn diff(&self, mutant: &Mutant) -> Vec<u8> {
        let diff = |part: &Mutant| Some(self.hunk(part)?.diff(&part.file));
        mutant.parts().filter_map(diff).flatten().collect()
    }
}

impl<'a> Hunk<'a> {
    /// Whether the lines around a mutant are of an ordinary length. A diff repeats them whole, so
    /// the diffs of one long line grow as the square of its length.
    pub(crate) fn is_compact(mutant: &Mutant, source: &[u8]) -> bool {
        let (head, tail) = (&source[..mutant.start_byte], &source[mutant.end_byte..]);
        let has_context = |near: &[u8]| {
            near.len() < MAX_SIDE_BYTES || near.find_iter("\n").nth(CONTEXT).is_some()
        };
        has_context(&head[head.len().saturating_sub(MAX_SIDE_BYTES)..])
            && has_context(&tail[..tail.len().min(MAX_SIDE_BYTES)])
    }

    pub(crate) fn of(mutant: &Mutant, source: &'a [u8]) -> Option<Self> {
        let head = source.get(..mutant.start_byte)?;
        let tail = source.get(mutant.end_byte..)?;
        let start = head.rfind_iter("\n").nth(CONTEXT).map_or(0, |it| it + 1);
        let end = (tail.find_iter("\n").nth(CONTEXT)).map_or(tail.len(), |it| it + 1);
        let window = start..mutant.end_byte + end;
        let mutated = mutant.edit().apply_within(source, &window);
        let mut old: Vec<_> = source[window].lines_with_terminator().collect();
        let new: Vec<_> = mutated.lines_with_terminator().collect();
        if old == new {
            return None;
        }
        let leading = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[leading..].iter().rev().zip(new[leading..].iter().rev());
        let trailing = ends.take_while(|(a, b)| a == b).count();
        let mut after = old.split_off(old.len() - trailing);
        // With lines all alike, the change can slide to the window's end and leave none after it.
        after.extend(tail[end..].lines_with_terminator().take(CONTEXT));
        after.truncate(CONTEXT);
        let added = &new[leading..new.len() - trailing];
        let spare = leading.saturating_sub(CONTEXT);
        Some(Hunk {
            first_line: mutant.line + spare - head[start..].find_iter("\n").count(),
            before: old[spare..leading].into(),
            removed: old[leading..].into(),
            added: added.iter().map(|it| it.to_vec()).collect(),
            after,
        })
    }

    /// As a unified diff of `file`.
    pub(crate) fn diff(&self, file: &str) -> Vec<u8> {
        let (old, new) = (header_path("a", file), header_path("b", file));
        let mut diff = format!("--- {old}\n+++ {new}\n{}\n", self.header()).into_bytes();
        for (sign, line) in self.lines() {
            diff.push(sign);
            diff.extend(line);
            if !line.ends_with(b"\n") {
                diff.extend(b"\n\\ No newline at end of file\n");
            }
        }
        diff
    }

    /// Reads back what [`Catalog::diff`] wrote of a mutant's first file.
    pub(crate) fn parse(diff: &'a [u8]) -> Option<Self> {
        let mut lines = diff.lines_with_terminator().skip(2);
        let first = lines.next()?.strip_prefix(b"@@ -")?.split_str(",").next()?;
        let mut hunk = Self {
            first_line: first.to_str().ok()?.parse::<u32>().ok()?.max(1) as usize,
            ..Self::default()
        };
        for line in
            lines.take_while(|it| !it.starts_with(b"--- a/") && !it.starts_with(b"--- \"a/"))
        {
            let is_early = hunk.removed.is_empty() && hunk.added.is_empty();
            match line.split_first()? {
                (b' ', text) if is_early => hunk.before.push(text),
                (b' ', text) => hunk.after.push(text),
                (b'-', text) => hunk.removed.push(text),
                (b'+', text) => hunk.added.push(text.into()),
                _ => {}
            }
        }
        Some(hunk)
    }

    pub(crate) fn header(&self) -> String {
        let side = |changed: usize| match self.before.len() + changed + self.after.len() {
            0 => "0,0".into(),
            count => format!("{},{count}", self.first_line),
        };
        let (old, new) = (side(self.removed.len()), side(self.added.len()));
        format!("@@ -{old} +{new} @@")
    }

    /// Each line after its sign: a space, `-` or `+`.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (u8, &[u8])> {
        (self.before.iter().map(|it| (b' ', *it)))
            .chain(self.removed.iter().map(|it| (b'-', *it)))
            .chain(self.added.iter().map(|it| (b'+', &it[..])))
            .chain(self.after.iter().map(|it| (b' ', *it)))
    }
}

/// A path as git writes it: in C's quotes if it must be, and ended with a tab if it has a space.
pub(crate) fn header_path(side: &str, path: &str) -> String {
    if !path.contains(|it: char| it.is_ascii_control() || it == '"' || it == '\\') {
        let end = if path.contains(' ') { "\t" } else { "" };
        return format!("{side}/{path}{end}");
    }
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if it.is_ascii_control() => format!("\\{:03o}", it as u32),
        _ => it.into(),
    };
    let escaped = String::from_iter(path.chars().map(escape));
    format!("\"{side}/{escaped}\"")
}
