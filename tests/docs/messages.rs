//! The messages that the troubleshooting page quotes.

use super::{files, read};

#[test]
fn every_quoted_message_is_in_the_source() {
    let source = String::from_iter(files("src").iter().map(read));
    // A Rust string may continue on the next line.
    let source = regex::regex!(r"\\\n\s*").replace_all(&source, "");
    let page = read("docs/help/troubleshooting.md");
    let rows = regex::regex!(r"(?m)^\| `([^`]+)` \|").captures_iter(&page);
    let mut messages = Vec::from_iter(rows.map(|it| it[1].to_owned()));
    assert!(messages.len() > 20, "the page's tables have changed shape");
    messages.retain(|message| {
        let pattern = regex::escape(message).replace('…', ".*");
        !regex::Regex::new(&pattern).unwrap().is_match(&source)
    });
    assert!(messages.is_empty(), "not in src/: {messages:#?}");
}
