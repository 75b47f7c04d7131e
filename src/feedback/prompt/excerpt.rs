//! The source that a prompt shows around a mutant.

const MAX_BYTES: usize = 12_000;

/// The function's bytes or, of a very long one, a part that has `focus` near its middle.
/// Mutants that are near each other get the same part.
pub(super) fn window([start, end]: [usize; 2], focus: usize) -> [usize; 2] {
    if end.saturating_sub(start) <= MAX_BYTES {
        return [start, end];
    }
    let (step, offset) = (MAX_BYTES * 2 / 3, focus.saturating_sub(start));
    let from = start + (offset / step * step).saturating_sub(MAX_BYTES / 6);
    [from, (from + MAX_BYTES).min(end)]
}

/// These bytes, from the start of their first line.
pub(super) fn excerpt(source: &[u8], [from, to]: [usize; 2]) -> String {
    let to = to.min(source.len());
    let before = source[..from.min(to)].iter().rev().take(200);
    let from = from.min(to) - before.take_while(|it| **it != b'\n').count();
    let text = String::from_utf8_lossy(&source[from..to]);
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}
