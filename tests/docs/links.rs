//! Links between pages, and the paths of pages that the code names.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{files, is_page, pages, read};
use crate::support::repository;

fn links(page: &Path) -> Vec<String> {
    let text = read(page);
    let all = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|it| match it {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    Vec::from_iter(all.filter(|it| !it.contains("://")).map(String::from))
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in Parser::new(&read(page)) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text += &part.to_lowercase(),
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|it| it.is_alphanumeric() || "-_ ".contains(it));
                anchors.push(text.replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let has_anchor = || anchors(&target).iter().any(|it| it == anchor);
            if !repository().join(&target).exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = Path::new("docs/README.md");
    let listed = Vec::from_iter(links(index).iter().map(|it| index.with_file_name(it)));
    for page in files("docs").iter().filter(|it| is_page(it)) {
        assert!(page == index || listed.contains(page), "{page:?}");
    }
}

#[test]
fn every_page_that_the_code_names_exists() {
    let mut missing = Vec::new();
    for file in ["src", "grammars", "operators", "scripts"]
        .map(files)
        .concat()
    {
        for page in regex::regex!(r"\bdocs/[a-z/-]+\.md").find_iter(&read(&file)) {
            if !repository().join(page.as_str()).exists() {
                missing.push(format!("{}: {}", file.display(), page.as_str()));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
