//! The errors in a build's output, as g++ and clang++ print them.

use regex::regex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place<'a> {
    pub file: &'a str,
    pub line: usize,
}

#[derive(Debug)]
pub(super) struct Diagnostic<'a> {
    /// The line that states the error.
    pub message: &'a str,
    /// Where the error is, and then the instantiations and expansions that led there.
    pub trail: Vec<Place<'a>>,
    /// The other places that it mentions.
    pub notes: Vec<Place<'a>>,
    /// It arose while the compiler worked out a constant.
    pub is_of_a_value: bool,
}

impl<'a> Diagnostic<'a> {
    pub fn places(&self) -> impl Iterator<Item = Place<'a>> {
        self.trail.iter().chain(&self.notes).copied()
    }
}

pub(super) fn errors(output: &str) -> Vec<Diagnostic<'_>> {
    let located = regex!(r"^(.+?):([0-9]+)(?::[0-9]+)?: (?:(?:fatal )?(error): |(note): |  )");
    let of_value =
        regex!(r"in .constexpr. expansion of|error: .*(constant expression|static.assert)");
    // g++ gives the instantiations before the error, and clang++ gives them as notes after it.
    let (mut errors, mut before) = (Vec::<Diagnostic>::new(), Vec::new());
    let mut is_evaluating = false;
    for message in output.lines() {
        is_evaluating |= of_value.is_match(message);
        let Some(found) = located.captures(message) else {
            continue;
        };
        let place = Place {
            file: found.get(1).map_or("", |it| it.as_str()),
            line: found[2].parse().unwrap_or(0),
        };
        let leads_there = ["requested here", "in expansion of macro"];
        match (found.get(3), found.get(4), errors.last_mut()) {
            (Some(_), ..) => errors.push(Diagnostic {
                message,
                trail: [place].into_iter().chain(before.drain(..)).collect(),
                notes: Vec::new(),
                is_of_a_value: std::mem::take(&mut is_evaluating),
            }),
            (_, Some(_), Some(last)) if leads_there.iter().any(|it| message.contains(it)) => {
                last.trail.push(place);
            }
            (_, Some(_), Some(last)) => last.notes.push(place),
            (_, Some(_), None) => {}
            _ => before.push(place),
        }
        if found.get(4).is_some() {
            before.clear();
        }
    }
    errors
}

/// The files through which the switch's own header was included, where it is that which fails.
pub(super) fn includers(output: &str) -> Vec<&str> {
    let lines = output
        .lines()
        .filter_map(|it| it.strip_prefix("In file included from "));
    let files = lines.filter_map(|it| it.split(':').next());
    let is_ours = output.contains("/switch.hpp:");
    files.filter(|_| is_ours).collect()
}

/// The signatures of the functions in which the linker found an undefined name.
pub(super) fn unlinked_functions(output: &str) -> Vec<&str> {
    let found = output
        .lines()
        .filter_map(|it| it.split_once("in function `"));
    found.map(|(_, signature)| signature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_a_template_leads_back_to_its_use() {
        let gcc = "my lib.h: In instantiation of 'void f(T)':\n\
                   a.cpp:7:4:   required from here\n\
                   my lib.h:2:9: error: no match\n\
                   b.h:5:1: note: candidate\n";
        let clang = "my lib.h:2:9: error: no match\n\
                     a.cpp:7:4: note: in instantiation of 'f<int>' requested here\n\
                     b.h:5:1: note: candidate\n";
        for output in [gcc, clang] {
            let [error] = &errors(output)[..] else {
                panic!("{output}");
            };
            let places: Vec<_> = error.places().map(|it| (it.file, it.line)).collect();
            assert_eq!(places, [("my lib.h", 2), ("a.cpp", 7), ("b.h", 5)]);
            assert_eq!(error.trail.len(), 2);
        }
    }
}
