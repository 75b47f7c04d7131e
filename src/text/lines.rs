//! Byte offsets to lines and columns.

use bstr::ByteSlice;

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// The length of the byte order mark that `text` starts with, or 0.
pub(crate) fn bom_length(text: &[u8]) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    &text[bom_length(text)..]
}

/// The lines of a file, for finding the line and the column of many offsets.
pub(crate) struct Lines<'a> {
    source: &'a [u8],
    starts: Vec<usize>,
    /// The last offset asked for and its column, so that a long line is counted only once.
    last: (usize, usize),
}

impl<'a> Lines<'a> {
    pub(crate) fn new(source: &'a [u8]) -> Self {
        let first = bom_length(source);
        let starts = std::iter::once(first).chain(source.find_iter("\n").map(|end| end + 1));
        Self {
            source,
            starts: starts.collect(),
            last: (first, 1),
        }
    }

    /// The number of the line that holds `offset`, from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset).max(1)
    }

    /// The text of its line that comes before an offset.
    pub(crate) fn before(&self, offset: usize) -> &'a [u8] {
        &self.source[self.starts[self.line(offset) - 1].min(offset)..offset]
    }

    /// The column in characters, from 1. It is quickest when offsets come in order.
    pub(crate) fn column(&mut self, offset: usize) -> usize {
        let start = offset - self.before(offset).len();
        let (from, column) = if (start..=offset).contains(&self.last.0) {
            self.last
        } else {
            (start, 1)
        };
        self.last = (offset, column + self.source[from..offset].chars().count());
        self.last.1
    }
}

/// Where the line that holds `offset` starts.
pub(crate) fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset].rfind_byte(b'\n').map_or(0, |it| it + 1)
}
