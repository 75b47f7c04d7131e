//! A command's output, kept in bounded memory: its start and its end.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 128 << 10;
const TAIL_BYTES: usize = 384 << 10;

#[derive(Default)]
pub(super) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        if self.dropped > 0 {
            let gap = format!("\n[{} bytes left out]\n", self.dropped);
            self.head.extend(gap.as_bytes());
        }
        self.head.extend(self.tail);
        self.head
    }
}

/// Output as text, without terminal escapes.
pub(super) fn text(bytes: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_first_and_last_words() {
        let mut capture = Capture::default();
        capture.push(b"\x1b[31mfirst\x1b[0m ");
        for _ in 0..1000 {
            capture.push(&[b'x'; 10_000]);
        }
        capture.push(b" last");
        let text = text(&capture.into_bytes());
        assert!(text.starts_with("first x") && text.ends_with("x last"));
        assert!(text.contains("bytes left out") && text.len() < HEAD_BYTES + TAIL_BYTES + 100);
    }
}
