//! Whatever bytes the mutants change, the rendering holds the original and closes what it opens.

use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use proptest::prelude::*;
use serde_json::json;

use super::{FilePlan, Numbering, Owner, text};
use crate::catalog::{Mutant, Source};
use crate::language;

const CODE: &str = include_str!("../../../../tests/fixtures/cpp/shapes/shapes.cpp");
const PIECES: [&str; 9] = ["", "1", "{}", "}", "a; b", "if (a)", "/*", "x ||", "\n"];

fn mutant((start, length, piece): (usize, usize, usize)) -> Mutant {
    let end = CODE.len().min(start + length);
    let fields = json!({
        "id": "", "file": "", "language": "cpp", "scope": "", "operator": "", "line": 1,
        "column": 1, "start_byte": start, "end_byte": end, "original": &CODE[start..end],
        "replacement": PIECES[piece],
    });
    serde_json::from_value(fields).unwrap()
}

fn without_space(text: &[u8]) -> Vec<u8> {
    text.replace("MUTGRADE_TURN", "")
        .fields()
        .collect::<Vec<_>>()
        .concat()
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn any_edits_leave_the_original_whole(
        edits in prop::collection::vec((0..CODE.len(), 0..12usize, 0..PIECES.len()), 40..80),
    ) {
        let grammar = language::for_path(Path::new("a.cpp")).unwrap();
        let source = Source::new(grammar, CODE.into(), Arc::default());
        let mutants: Vec<_> = edits.into_iter().map(mutant).collect();
        let plan = FilePlan::new(&source, &Vec::from_iter(mutants.iter().enumerate()), mutants.len());
        prop_assert!(!plan.switched.is_empty());
        let draft = plan.render(Path::new("switch.hpp"), Numbering::Draft("draft"));
        let lines = || (1..).zip(draft.text.lines_with_terminator());
        let own = lines().filter(|(at, _)| matches!(draft.owner(*at), Some(Owner::Original(_))));
        prop_assert_eq!(without_space(&bstr::concat(own.map(|it| it.1))), without_space(CODE.as_bytes()));
        let code = lines().map(|it| it.1).filter(|it| !it.starts_with(b"#"));
        prop_assert!(text::can_be_copied(&bstr::concat(code)));
    }
}
