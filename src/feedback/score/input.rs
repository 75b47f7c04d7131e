//! Candidates, read one a line.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde_json::Value;

use super::result::{Outcome, Scored, Unscored};
use crate::text::lines::without_bom;

const MAX_LINE_MIB: u64 = 16;

/// Some files of tests, as a model wrote them.
#[derive(Deserialize)]
pub(super) struct Candidate {
    pub id: Value,
    /// The text of each, by its path from the project's root.
    pub files: BTreeMap<String, String>,
}

/// A line that is not blank.
pub(super) struct Line {
    /// From 1.
    pub number: usize,
    /// `None` if it is too long.
    bytes: Option<Vec<u8>>,
}

/// Reads no further than the line that it gives, so a writer may wait for each result.
pub(super) fn lines(mut input: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    let mut next = move |number| -> io::Result<Option<Line>> {
        let (mut bytes, limit) = (Vec::new(), MAX_LINE_MIB << 20);
        input
            .by_ref()
            .take(limit + 1)
            .read_until(b'\n', &mut bytes)?;
        if number == 1 && matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "it is UTF-16"));
        } else if bytes.len() as u64 > limit && !bytes.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            return Ok(Some(Line {
                number,
                bytes: None,
            }));
        }
        Ok((!bytes.is_empty()).then(|| Line {
            number,
            bytes: Some(without_bom(&bytes).into()),
        }))
    };
    let is_blank = |line: &Line| {
        line.bytes
            .as_ref()
            .is_some_and(|it| it.trim_ascii().is_empty())
    };
    (1..)
        .map_while(move |number| next(number).transpose())
        .filter(move |it| !it.as_ref().is_ok_and(is_blank))
}

impl Line {
    /// The candidate, or the result that says why there is none.
    pub fn parse(&self) -> Result<Candidate, Box<Scored>> {
        let refusal = |id, status, cause: String| {
            let outcome = Outcome::unscored(status, format!("line {}: {cause}", self.number));
            Box::new(Scored::new(id, self.number, outcome))
        };
        let too_long = format!("it is longer than {MAX_LINE_MIB} MiB, which is the limit");
        let bytes = (self.bytes.as_ref())
            .ok_or_else(|| refusal(Value::Null, Unscored::Refused, too_long))?;
        let form =
            r#"write one object a line, as in {"id": "a", "files": {"tests/test_a.py": "…"}}"#;
        let value: Value = serde_json::from_slice(bytes).map_err(|cause| {
            refusal(
                Value::Null,
                Unscored::Error,
                format!("it is not JSON at column {}; {form}", cause.column()),
            )
        })?;
        let id = value["id"].clone();
        let candidate = value
            .is_object()
            .then(|| Candidate::deserialize(value).map_err(|it| it.to_string()));
        (candidate.unwrap_or_else(|| Err("it is not an object".into())))
            .map_err(|cause| refusal(id, Unscored::Error, format!("{cause}; {form}")))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn each_line_that_is_not_blank_keeps_its_number(text in r#"([ \r\n{}"a:\[]|"id":1|"files":\{\}){0,20}"#) {
            let lines = Vec::from_iter(super::lines(text.as_bytes()).map(Result::unwrap));
            let filled = text.split('\n').enumerate().filter(|it| !it.1.trim().is_empty());
            let numbers = lines.iter().map(|it| it.parse().map_or_else(|it| it.line, |_| it.number));
            prop_assert_eq!(Vec::from_iter(numbers), Vec::from_iter(filled.map(|it| it.0 + 1)));
        }
    }
}
