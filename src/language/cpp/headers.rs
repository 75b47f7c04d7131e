//! Tells which `.h` files are C. The others are C++, as their extension says.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::regex;

use super::statements::Tokens;
use crate::language::{self, Language};

/// What one file of C or C++ says about headers.
pub(crate) struct Includer<'a> {
    path: &'a str,
    is_product: bool,
    /// The paths in its `#include`s, without any `./` and `../` in front.
    includes: Vec<String>,
    /// It is a `.h` file with code that only C++ allows.
    is_cpp_header: bool,
}

impl<'a> Includer<'a> {
    pub fn new(path: &'a str, is_product: bool, text: &[u8]) -> Self {
        let include = regex!(r#"(?-u)#[ \t]*include[ \t]*[<"](?:\.\.?/)*([^>"\n]+)"#);
        let includes = include.captures_iter(text);
        Self {
            path,
            is_product,
            includes: includes.map(|it| it[1].to_str_lossy().into()).collect(),
            is_cpp_header: is_header(path) && has_cpp(text),
        }
    }
}

/// The language of the headers that [`of_c`] gives.
pub(crate) fn c() -> &'static Language {
    language::for_path(Path::new("a.c")).expect("built in")
}

pub(crate) fn is_c_source(path: &str) -> bool {
    language::for_path(Path::new(path)).is_some_and(|it| it.dialect == c().dialect)
}

/// Whether the file is a header that may be either C or C++.
pub(crate) fn is_header(path: &str) -> bool {
    (Path::new(path).extension()).is_some_and(|it| it.eq_ignore_ascii_case("h"))
}

/// The `.h` files that hold no C++, that C includes and that no C++ of the product includes.
/// Where the product has C and no C++, one that nothing includes is C too.
pub(crate) fn of_c<'a>(files: &[Includer<'a>]) -> HashSet<&'a str> {
    let is_c = |it: &Includer| is_c_source(it.path);
    let is_cpp = |it: &Includer| it.is_cpp_header || !is_header(it.path) && !is_c(it);
    let from_c = reached(files, is_c);
    let from_cpp = reached(files, |it| it.is_product && is_cpp(it));
    let is_all_c = from_cpp.is_empty() && files.iter().any(|it| it.is_product && is_c(it));
    let headers = files.iter().filter(|it| is_header(it.path) && !is_cpp(it));
    let paths = headers.map(|it| it.path);
    paths
        .filter(|it| is_all_c || from_c.contains(it) && !from_cpp.contains(it))
        .collect()
}

/// The files that `is_start` accepts, and all that they may include. The compiler's search path is
/// unknown, so an `#include` stands for each file whose path ends as it does.
fn reached<'a>(files: &[Includer<'a>], is_start: impl Fn(&Includer) -> bool) -> HashSet<&'a str> {
    let mut by_ending = HashMap::<&str, Vec<&Includer>>::new();
    for file in files {
        let inner = file.path.match_indices('/').map(|it| it.0 + 1);
        for start in inner.chain([0]) {
            by_ending.entry(&file.path[start..]).or_default().push(file);
        }
    }
    let mut open = Vec::from_iter(files.iter().filter(|it| is_start(it)));
    let mut seen = HashSet::new();
    while let Some(file) = open.pop() {
        if seen.insert(file.path) {
            let included = file
                .includes
                .iter()
                .filter_map(|it| by_ending.remove(&**it));
            open.extend(included.flatten());
        }
    }
    seen
}

fn has_cpp(text: &[u8]) -> bool {
    let code = Tokens::new(text);
    (0..code.len()).any(|at| {
        code.reads(at, "template <")
            || code.reads(at, "std : :")
            || code.is_any(at, "namespace class") && code.is_any(at + 2, "{ :")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn c_headers(files: &[(&'static str, &str)]) -> Vec<&'static str> {
        let read = |it: &(&'static str, &str)| {
            Includer::new(it.0, !it.0.starts_with("test"), it.1.as_bytes())
        };
        let mut found = Vec::from_iter(of_c(&Vec::from_iter(files.iter().map(read))));
        found.sort();
        found
    }

    #[test]
    fn a_header_follows_the_product_code_that_includes_it() {
        let files = [
            ("a.c", "#include <lib/a.h>\n#include \"both.h\""),
            ("include/lib/a.h", "#include \"../inner.h\"\nint class;"),
            ("include/inner.h", "#include <lib/a.h>"),
            ("both.h", ""),
            ("unused.h", ""),
            ("test.cpp", "#include <lib/a.h>"),
            ("b.cpp", "#include \"both.h\""),
        ];
        assert_eq!(c_headers(&files), ["include/inner.h", "include/lib/a.h"]);
        assert_eq!(c_headers(&files[..6]).len(), 4);
    }

    #[test]
    fn a_test_in_c_does_not_make_a_cpp_library_c() {
        let test = ("test.c", "#include \"a.h\"");
        assert_eq!(c_headers(&[test, ("a.h", ""), ("b.h", "")]), ["a.h"]);
        assert!(c_headers(&[test, ("a.h", "namespace a {}")]).is_empty());
    }
}
