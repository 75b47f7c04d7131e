//! Arithmetic on number literals that keeps the way in which they are written.

use bstr::ByteSlice;

/// The number `step` away, with the same base and suffix. None if that changes its sign.
pub fn add(literal: &[u8], step: i8) -> Option<Vec<u8>> {
    let text = literal.to_str().ok()?.replace(['_', '\''], "");
    // C++'s grammar takes a sign as part of the number.
    let (sign, text) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (radix, prefix) = match text.to_ascii_lowercase().as_bytes() {
        [b'0', b'x', ..] => (16, 2),
        [b'0', b'o', ..] => (8, 2),
        [b'0', b'b', ..] => (2, 2),
        [b'0', b'0'..=b'7', ..] if !text.contains(['.', 'e', 'E', '8', '9']) => (8, 1),
        _ => (10, 0),
    };
    let (prefix, rest) = text.split_at(prefix);
    let suffix = rest.trim_start_matches(|it: char| it.is_digit(radix));
    let digits = &rest[..rest.len() - suffix.len()];
    let number = if suffix.starts_with(['.', 'e', 'E', 'p', 'P']) {
        add_to_float(rest, step).filter(|_| radix == 10)?
    } else {
        let value = u128::from_str_radix(digits, radix).ok()?;
        // One more than the widest C++ integer is no literal, and rounds to it in JavaScript.
        let value = (value.checked_add_signed(step.into())).filter(|it| *it != 1 << 64)?;
        match radix {
            16 if digits.contains(char::is_uppercase) => format!("{value:X}{suffix}"),
            16 => format!("{value:x}{suffix}"),
            8 => format!("{value:o}{suffix}"),
            2 => format!("{value:b}{suffix}"),
            _ => format!("{value}{suffix}"),
        }
    };
    Some(format!("{sign}{prefix}{number}").into_bytes())
}

fn add_to_float(text: &str, step: i8) -> Option<String> {
    let digits = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let (value, suffix) = (digits.parse::<f64>().ok()?, &text[digits.len()..]);
    let new = match value + f64::from(step) {
        // Adding one does not change so large a number.
        same if same == value => value / 2.0,
        new => new,
    };
    let decimals = digits.split_once('.').map_or(0, |it| it.1.len());
    (new >= 0.0 && new.is_finite()).then(|| match digits.contains(['e', 'E']) {
        true => format!("{new:?}{suffix}"),
        false => format!("{new:.*}{suffix}", decimals.max(1)),
    })
}
