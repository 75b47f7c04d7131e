//! Files in the Markdown that a model prints: fenced blocks whose first line has `path=FILE`.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::feedback::change::{FileChange, FileChanges};

/// Of two blocks for one path, the later counts.
pub(super) fn files(reply: &str) -> FileChanges {
    let (mut events, mut files) = (Parser::new(reply), FileChanges::new());
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(heading))) = event else {
            continue;
        };
        let Some((_, path)) = heading.split_once("path=") else {
            continue;
        };
        let mut text = String::new();
        while let Some(Event::Text(part)) = events.next() {
            text += &part;
        }
        let path = path.trim().trim_matches(['"', '\'']);
        files.insert(
            path.trim_start_matches("./").into(),
            FileChange::of(text.as_bytes()),
        );
    }
    files
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::printable::fence;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_block_gives_back_its_file_and_other_blocks_give_none(text in "([a\t é`#>*-]{0,6}\n){1,6}") {
            let (own, other) = (fence(&text, Some("py path=\"./t/é b.py\"")), fence(&text, Some("py")));
            let found = files(&format!("Here:\n\n{other}\n\n{own}\nDone."));
            prop_assert_eq!(found, FileChanges::from([("t/é b.py".into(), FileChange::of(text.as_bytes()))]));
        }
    }
}
