//! Changing the strings in a Python pickle, the form in which Meson keeps its tests' commands.

const PROTOCOL: u8 = 0x80;
const FRAME: u8 = 0x95;
const STOP: u8 = b'.';
/// A string after its length in four bytes.
const STRING: u8 = b'X';

/// What follows an opcode.
enum Argument {
    Bytes(usize),
    /// A length in this many bytes, and then that many.
    Counted(usize),
    Text(usize),
    TwoLines,
}

pub(in crate::sandbox) fn may_be_pickle(bytes: &[u8]) -> bool {
    matches!(bytes, [PROTOCOL, 2..=5, ..])
}

/// `None` unless `bytes` are whole pickles, one after another.
pub(super) fn with_strings(bytes: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Option<Vec<u8>> {
    let (mut rest, mut result) = (may_be_pickle(bytes).then_some(bytes)?, Vec::new());
    loop {
        let (&opcode, tail) = rest.split_first()?;
        let argument = argument(opcode)?;
        let length = match argument {
            Argument::Bytes(length) => length,
            Argument::Counted(width) | Argument::Text(width) => {
                let mut count = [0; 8];
                count[..width].copy_from_slice(tail.get(..width)?);
                width.checked_add(u64::from_le_bytes(count).try_into().ok()?)?
            }
            Argument::TwoLines => {
                let lines = tail.split_inclusive(|it| *it == b'\n');
                lines.take(2).map(<[u8]>::len).sum()
            }
        };
        let value;
        (value, rest) = tail.split_at_checked(length)?;
        match argument {
            Argument::Text(width) => {
                let text = change(&value[width..]);
                result.push(STRING);
                result.extend(u32::try_from(text.len()).ok()?.to_le_bytes());
                result.extend(text);
            }
            // A frame holds the length of what follows, and a reader does without it.
            _ if opcode == FRAME => {}
            _ => result.extend([opcode].iter().chain(value)),
        }
        if opcode == STOP && rest.is_empty() {
            return Some(result);
        }
    }
}

/// For the opcodes that protocols 2 to 5 write, as Python's `pickletools` lists them.
fn argument(opcode: u8) -> Option<Argument> {
    Some(match opcode {
        0x81 | 0x85..=0x89 | 0x8f..=0x94 | 0x97 | 0x98 => Argument::Bytes(0),
        _ if b"().012NQR]abdelostu}".contains(&opcode) => Argument::Bytes(0),
        b'K' | b'h' | b'q' | PROTOCOL | 0x82 => Argument::Bytes(1),
        b'M' | 0x83 => Argument::Bytes(2),
        b'J' | b'j' | b'r' | 0x84 => Argument::Bytes(4),
        b'G' | FRAME => Argument::Bytes(8),
        b'C' | b'U' | 0x8a => Argument::Counted(1),
        b'B' | b'T' | 0x8b => Argument::Counted(4),
        0x8e | 0x96 => Argument::Counted(8),
        0x8c => Argument::Text(1),
        STRING => Argument::Text(4),
        0x8d => Argument::Text(8),
        b'c' => Argument::TwoLines,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_gets_its_new_length_and_a_cut_pickle_is_refused() {
        // What Python's `pickle.dumps(["/a", 7], 4)` gives.
        let pickle = b"\x80\x04\x95\x0c\0\0\0\0\0\0\0]\x94(\x8c\x02/a\x94K\x07e.";
        let longer = |text: &[u8]| [b"/box", text].concat();
        let expected = b"\x80\x04]\x94(X\x06\0\0\0/box/a\x94K\x07e.";
        assert_eq!(with_strings(pickle, longer).unwrap(), expected);
        let two = with_strings(&pickle.repeat(2), longer);
        assert_eq!(two.unwrap(), expected.repeat(2));
        assert!((0..pickle.len()).all(|end| with_strings(&pickle[..end], longer).is_none()));
    }
}
