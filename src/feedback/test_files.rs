//! The project's test files: which test holds a line, what it asserts, and which is a fit sample.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use bstr::ByteSlice;
use regex::bytes::Regex;
use tree_sitter::{Node, Tree};

use super::tree::{below, line_start, outward, parts, text};
use crate::catalog::Catalog;
use crate::catalog::instruction::excerpt;
use crate::language::paths::{self, Reason};
use crate::language::{self, Language, is_word};
use crate::report::evidence::Sample;

/// A larger file is data, or generated.
const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_TEST_LINES: usize = 30;
/// Of a longer test, the lines that are shown from its start and from the one that matters.
const OPENING_LINES: usize = 4;
const FOLLOWING_LINES: usize = 8;
const MAX_IMPORT_LINES: usize = 15;
const MAX_LINE_CHARACTERS: usize = 200;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What a test is handed to: `it`, `test.each(…)`, `t.test`.
static TEST_CALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\w+\.)?(it|test|specify)($|\.(only|each|for|concurrent|serial))"));
/// Tree-sitter does not read every framework's macros as functions.
static CPP_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m-u)^((?:\w*TEST\w*|SCENARIO) ?\(.*|int main\b.*)\n(?s:.*?)^\}.*")
});
static ASSERTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)assert|expect|\bshould\b|raises|\bt\.\w+\("));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s-u)^(import\b|from\b|#\s*include|using\b|(const|let|var)\b[^=]*=\s*require\()")
});

pub(super) struct TestFiles(BTreeMap<String, TestFile>);

pub(super) struct TestFile {
    pub path: String,
    pub language: &'static Language,
    pub source: Vec<u8>,
    parsed: OnceLock<(Tree, Vec<Test>)>,
}

struct Test {
    name: String,
    range: Range<usize>,
    body: Range<usize>,
    /// The line that opens the class around it.
    heading: Option<Range<usize>>,
}

/// A line in a test.
pub(super) struct Spot<'a> {
    file: &'a TestFile,
    test: &'a Test,
    row: usize,
}

impl TestFiles {
    /// As the catalog's sandboxes hold them.
    pub fn read(root: &Path, catalog: &Catalog) -> Self {
        let inside = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let is_own = |entry: &walkdir::DirEntry| {
            let reason = || paths::of_folder(root, &inside(entry.path()));
            entry.depth() == 0
                || !entry.file_name().as_encoded_bytes().starts_with(b".")
                    && (entry.file_type().is_file()
                        || !matches!(reason(), Some(Reason::Vendored | Reason::Generated)))
        };
        let mut sources = BTreeMap::new();
        let walk = walkdir::WalkDir::new(root).into_iter();
        for entry in walk.filter_entry(is_own).flatten() {
            let path = inside(entry.path());
            let is_small = || entry.metadata().is_ok_and(|it| it.len() <= MAX_FILE_BYTES);
            let is_test = language::for_path(&path).is_some() && paths::is_test(&path);
            if is_test && entry.file_type().is_file() && is_small() {
                let source = std::fs::read(entry.path()).ok();
                sources.insert(path.to_string_lossy().into_owned(), source);
            }
        }
        let overlay = catalog.overlay.iter();
        sources.extend(overlay.map(|(path, it)| (path.clone(), it.as_deref().map(Vec::from))));
        sources.retain(|path, _| !catalog.sources.contains_key(&**path));
        let files = sources.into_iter().filter_map(|(path, source)| {
            let file = TestFile {
                language: language::for_path(Path::new(&path))?,
                source: source?,
                parsed: OnceLock::new(),
                path: path.clone(),
            };
            Some((path, file))
        });
        Self(files.collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &TestFile> {
        self.0.values()
    }

    /// The test at `FILE:LINE`.
    pub fn at(&self, place: &str) -> Option<Spot<'_>> {
        let (path, line) = place.rsplit_once(':')?;
        let (file, row) = (
            self.0.get(path)?,
            line.parse::<usize>().ok()?.checked_sub(1)?,
        );
        let lines = file.source.lines_with_terminator();
        let start: usize = lines.take(row).map(<[u8]>::len).sum();
        let end = start + file.source[start..].lines().next()?.len();
        let is_around = |it: &&Test| it.range.start <= end && start < it.range.end;
        let test = file.tests().iter().rfind(is_around)?;
        Some(Spot { file, test, row })
    }

    /// The first test of this family of languages that holds the first of `words` that any does,
    /// be it in its own text or in its file's path. Failing that, any test.
    pub fn nearest(&self, family: &str, words: &[&str]) -> Option<Spot<'_>> {
        let files = || self.all().filter(|it| it.language.family.name == family);
        let mentioning = |word: &&str| {
            let mut files = files().filter(|it| mentions(&it.source, word));
            files.find_map(|it| it.first(|text| mentions(text, word)))
        };
        let named_for = |word: &&str| {
            let mut files = files().filter(|it| it.path.contains(word));
            files.find_map(|it| it.first(|_| true))
        };
        let mut words = words.iter().filter(|it| !it.is_empty());
        (words.find_map(|word| mentioning(word).or_else(|| named_for(word))))
            .or_else(|| files().find_map(|it| it.first(|_| true)))
    }
}

/// Whether `word` is in `text`, and not as part of a longer name.
pub(super) fn mentions(text: &[u8], word: &str) -> bool {
    let is_part = |at: Option<usize>| {
        at.and_then(|it| text.get(it))
            .is_some_and(|it| is_word(*it))
    };
    let mut places = text.find_iter(word);
    places.any(|at| !is_part(at.checked_sub(1)) && !is_part(Some(at + word.len())))
}

impl TestFile {
    fn parsed(&self) -> &(Tree, Vec<Test>) {
        self.parsed.get_or_init(|| {
            let tree = self.language.parse(&self.source, &Default::default());
            let nodes = below(tree.root_node(), |_| false).into_iter();
            let tests = match self.language.family.name {
                "cpp" => self.cpp_tests(),
                _ => nodes.filter_map(|it| self.test(it)).collect(),
            };
            (tree, tests)
        })
    }

    fn tests(&self) -> &[Test] {
        &self.parsed().1
    }

    fn first(&self, wanted: impl Fn(&[u8]) -> bool) -> Option<Spot<'_>> {
        let mut tests = self.tests().iter();
        let test = tests.find(|it| wanted(&self.source[it.range.clone()]))?;
        let (file, row) = (self, self.row_of(test.body.start));
        Some(Spot { file, test, row })
    }

    fn test(&self, node: Node) -> Option<Test> {
        let name_of = |it: Node| Some(text(it.child_by_field_name("name")?, &self.source));
        if node.kind() == "function_definition" {
            let name = name_of(node).filter(|it| it.starts_with("test"))?;
            let class = outward(node).find(|it| it.kind() == "class_definition");
            let whole = node
                .parent()
                .filter(|it| it.kind() == "decorated_definition");
            let names = Vec::from_iter(class.and_then(name_of).into_iter().chain([name]));
            return Some(Test {
                name: names.join("."),
                range: whole.unwrap_or(node).byte_range(),
                body: node.child_by_field_name("body")?.byte_range(),
                heading: class.map(|it| it.byte_range()),
            });
        }
        let is_call = node.kind() == "call_expression";
        let callee = node.child_by_field_name("function").filter(|_| is_call)?;
        let arguments = parts(node.child_by_field_name("arguments")?);
        let is_callback =
            |it: &&Node| matches!(it.kind(), "arrow_function" | "function_expression");
        let body = (arguments.iter().find(is_callback))?.child_by_field_name("body")?;
        let title = Some(arguments[0]).filter(|it| !is_callback(&it));
        let title = title.map_or("".into(), |it| excerpt(&self.source[it.byte_range()]));
        TEST_CALL
            .is_match(&self.source[callee.byte_range()])
            .then(|| Test {
                name: title.trim_matches(['\'', '"', '`']).into(),
                range: node.byte_range(),
                body: body.byte_range(),
                heading: None,
            })
    }

    fn cpp_tests(&self) -> Vec<Test> {
        let test = |found: regex::bytes::Captures| Test {
            name: excerpt(&found[1]),
            range: found.get_match().range(),
            body: found.get_match().range(),
            heading: None,
        };
        CPP_TEST.captures_iter(&self.source).map(test).collect()
    }

    fn row_of(&self, offset: usize) -> usize {
        self.source[..offset].find_iter("\n").count()
    }

    fn node(&self, range: &Range<usize>) -> Option<Node<'_>> {
        let top = self.parsed().0.root_node();
        top.named_descendant_for_byte_range(range.start, range.end)
    }

    /// The body of each test.
    pub fn bodies(&self) -> impl Iterator<Item = Node<'_>> {
        self.tests().iter().filter_map(|it| self.node(&it.body))
    }
}

impl Spot<'_> {
    /// Such as `test/a.test.js: adds`.
    pub fn name(&self) -> String {
        format!("{}: {}", self.file.path, self.test.name)
    }

    /// The statement on this line if it asserts, or else the test's next one that does.
    pub fn assertion(&self) -> Option<String> {
        let body = self.file.node(&self.test.body)?;
        let is_simple = |it: Node| {
            matches!(
                it.kind(),
                "expression_statement" | "assert_statement" | "return_statement"
            )
        };
        let mut statements = below(body, is_simple);
        statements.retain(|it| is_simple(*it) || it.kind() == "with_statement");
        statements.extend((!body.kind().ends_with("block")).then_some(body));
        let later = statements
            .iter()
            .filter(|it| it.end_position().row >= self.row);
        let mut texts = later.map(|it| {
            let block = it
                .child_by_field_name("body")
                .filter(|_| it.kind() == "with_statement");
            &self.file.source[it.start_byte()..block.map_or(it.end_byte(), |it| it.start_byte())]
        });
        texts.find(|it| ASSERTS.is_match(it)).map(excerpt)
    }

    pub fn sample(&self) -> Sample {
        let Self { file, test, .. } = self;
        let from_line_start =
            |it: &Range<usize>| &file.source[line_start(&file.source, it.start)..it.end];
        let top = parts(file.parsed().0.root_node()).into_iter();
        let imports = top
            .map(|it| &file.source[it.byte_range()])
            .filter(|it| IMPORT.is_match(it));
        let imports =
            Vec::from_iter(imports.map(|it| bstr::join(" ", it.lines().map(<[u8]>::trim_ascii))));
        let mut lines = clipped(imports.iter().map(Vec::as_slice), MAX_IMPORT_LINES);
        lines.extend((!lines.is_empty()).then(String::new));
        let heading = test
            .heading
            .iter()
            .filter_map(|it| from_line_start(it).lines().next());
        let (mut own, first) = (
            Vec::from_iter(from_line_start(&test.range).lines()),
            file.row_of(test.range.start),
        );
        let needed = own
            .len()
            .min(self.row.saturating_sub(first) + FOLLOWING_LINES);
        if needed > MAX_TEST_LINES {
            let skipped = OPENING_LINES..=OPENING_LINES + needed - MAX_TEST_LINES;
            own.splice(skipped, ["…".as_bytes()]);
        }
        lines.extend(clipped(heading, 1));
        lines.extend(clipped(own.into_iter(), MAX_TEST_LINES));
        Sample {
            file: file.path.clone(),
            line: first + 1,
            language: file.language.name.into(),
            source: lines.join("\n"),
        }
    }
}

fn clipped<'a>(mut lines: impl Iterator<Item = &'a [u8]>, most: usize) -> Vec<String> {
    let clip = |line: &[u8]| {
        let mut characters = line.chars().filter(|it| *it != '\u{feff}');
        let mut kept: String = characters.by_ref().take(MAX_LINE_CHARACTERS).collect();
        kept.extend(characters.next().map(|_| '…'));
        kept
    };
    let mut kept: Vec<_> = lines.by_ref().take(most).map(clip).collect();
    kept.extend(lines.next().map(|_| "…".into()));
    kept
}
