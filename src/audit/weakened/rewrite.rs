//! A test file with some assertions weakened. Each becomes a call of its language's support code.

use bstr::ByteSlice;

use crate::language::Edit;
use crate::suite::TestFile;
use crate::suite::assertion::{Assertion, Claim, Form};

/// How a lambda starts that tells whether the code in it throws.
const TRY: &str = "[&] { try { ";

/// How the assertions of one language are weakened.
struct Rewriter {
    family: &'static str,
    /// What goes where the code starts, and what goes at the end of the file.
    before: &'static str,
    after: &'static str,
    /// The edits that weaken one assertion and have it leave this mark, if its form allows that.
    weaken: fn(&TestFile, &Assertion, usize) -> Option<Vec<Edit>>,
}

const REWRITERS: [Rewriter; 3] = [
    Rewriter {
        family: "cpp",
        before: include_str!("support.hpp"),
        after: "",
        weaken: cpp,
    },
    Rewriter {
        family: "javascript",
        before: "// @ts-nocheck\n",
        after: concat!("\n;\n", include_str!("support.cjs")),
        weaken: javascript,
    },
    Rewriter {
        family: "python",
        before: include_str!("support.py"),
        after: "",
        weaken: python,
    },
];

/// The text of `file` with the `chosen` assertions weakened. Each comes with its mark.
pub(super) fn weakened<'a>(
    file: &TestFile,
    chosen: impl Iterator<Item = (&'a Assertion, usize)>,
) -> Vec<u8> {
    let Some(rewriter) = REWRITERS
        .iter()
        .find(|it| it.family == file.language.family.name)
    else {
        return file.bytes.clone();
    };
    let mut edits = vec![Edit::insert(file.outline().code_start, rewriter.before)];
    let weakened = chosen.filter_map(|(assertion, mark)| (rewriter.weaken)(file, assertion, mark));
    edits.extend(weakened.flatten());
    edits.push(Edit::insert(file.bytes.len(), rewriter.after));
    Edit::apply_all(&file.bytes, edits)
}

/// Turns `expect(A).toBe(B)` into `weakened(…, (a, ...b) => expect(a).toBe(...b), A, B)`, so that
/// each operand stays where it is and is worked out once.
fn javascript(file: &TestFile, assertion: &Assertion, mark: usize) -> Option<Vec<Edit>> {
    let (span, (claim, form)) = (&assertion.span, assertion.exact.as_ref()?);
    let text = |from, to| file.text(&(from..to)).to_str_lossy();
    let (strong, operands, joint) = match *form {
        Form::Call { open, .. } => (
            format!("{}(a, ...b)", text(span.start, open)),
            open + 1,
            None,
        ),
        Form::Chain {
            ref subject,
            ref list,
            open,
        } => {
            let strong = match list {
                Some(list) => format!(
                    "{}(a){}",
                    text(span.start, list.start),
                    text(list.end, open)
                ),
                None => format!("a{}", text(subject.end, open)),
            };
            (
                strong + "(...b)",
                subject.start,
                Some(Edit::new(subject.end..open + 1, ", ")),
            )
        }
        Form::Operator { .. } => return None,
    };
    let claim = match claim {
        Claim::Throws => "throws",
        Claim::Resolves => "resolves",
        _ => "equal",
    };
    let opening = format!("__mutgradeWeakened({mark}, '{claim}', (a, ...b) => {strong}, ");
    let opening = Edit::new(span.start..operands, opening);
    Some([opening].into_iter().chain(joint).collect())
}

/// Both operands, or else the method with its arguments, are handed to a support function.
fn python(_: &TestFile, assertion: &Assertion, mark: usize) -> Option<Vec<Edit>> {
    let (claim, form) = assertion.exact.as_ref()?;
    let function = match (claim, form) {
        (Claim::Identical, _) => "identical",
        (Claim::Throws, _) => "raises",
        (Claim::BlockThrows, _) => "Raises",
        (_, Form::Operator { .. }) => "same",
        _ => "equal",
    };
    Some(match form {
        Form::Operator { left, right } => vec![
            Edit::insert(left.start, format!("_mutgrade_{function}({mark}, (")),
            Edit::new(left.end..right.start, "), ("),
            Edit::insert(right.end, "))"),
        ],
        Form::Call { callee, open, .. } => vec![
            Edit::insert(callee.start, format!("_mutgrade_{function}({mark}, ")),
            Edit::new(callee.end..open + 1, ", "),
        ],
        Form::Chain { .. } => return None,
    })
}

/// The claim becomes a condition, and the macro becomes the one of its family that takes a
/// condition.
fn cpp(file: &TestFile, assertion: &Assertion, mark: usize) -> Option<Vec<Edit>> {
    let (span, (claim, form)) = (&assertion.span, assertion.exact.as_ref()?);
    let Form::Call {
        callee,
        open,
        comma,
    } = form
    else {
        return None;
    };
    let (before, between, after) = match (claim, comma) {
        (Claim::SameText, _) => ("mutgrade_same_text(", ",", ")"),
        (Claim::Throws, None) => (
            TRY,
            "",
            "; } catch (...) { return true; } return false; }()",
        ),
        (Claim::Throws, Some(_)) => (
            TRY,
            "; } catch (typename std::decay<",
            ">::type const&) { return true; } catch (...) {} return false; }()",
        ),
        (_, None) => ("static_cast<bool>(", "", ")"),
        (_, Some(_)) => ("(", ") == (", ")"),
    };
    let name = file.text(callee).to_str_lossy();
    let check = match name.split_once('_').map_or(&*name, |it| it.0) {
        family @ ("EXPECT" | "ASSERT") => format!("{family}_TRUE"),
        family => family.to_owned(),
    };
    let opening = format!("{check}(mutgrade_weakened({mark}, {before}");
    let mut edits = vec![
        Edit::new(span.start..open + 1, opening),
        Edit::new(span.end - 1..span.end, format!("{after}))")),
    ];
    edits.extend(comma.map(|at| Edit::new(at..at + 1, between)));
    Some(edits)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_file_of_any_tokens_is_read_and_weakened_without_a_panic(
            words in prop::collection::vec(prop::sample::select(vec![
                "expect(", "assert", ".toBe(", ".should", ".equal(", "EXPECT_EQ(", "CHECK(", "TEST(",
                "self.assertEqual(", "it(", "==", ",", "(", ")", "{", "}", "é", "'", "1", "\n", " ", ";",
            ]), 0..24),
        ) {
            for path in ["a.js", "a.py", "a.cpp"] {
                let file = TestFile::new(path, words.concat().into()).unwrap();
                let chosen = file.outline().assertions.iter().zip(0..);
                prop_assert!(!weakened(&file, chosen).contains(&0));
            }
        }
    }
}
