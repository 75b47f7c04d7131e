//! A prompt as JSON and as JSON Lines.

use serde::{Serialize, Serializer};

use super::{Entry, Prompt, RULES, Related, Sample};
use crate::feedback::verify;

/// The version of the prompt's JSON format.
const SCHEMA: &str = "mutgrade-prompt/1";
/// That of one line of JSON Lines.
const LINE_SCHEMA: &str = "mutgrade-prompt-line/1";

/// A mutant with all that is needed to work on it alone.
#[derive(Serialize)]
struct Flat<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    file: &'a str,
    language: &'a str,
    scope: &'a str,
    function: &'a str,
    related: &'a [Related],
    sample: Option<&'a Sample>,
    verify: String,
}

impl Prompt {
    /// JSON Lines: one mutant a line.
    pub(crate) fn lines(&self) -> String {
        #[derive(Serialize)]
        struct Line<'a> {
            schema: &'static str,
            #[serde(flatten)]
            mutant: Flat<'a>,
            test: Option<&'a str>,
            rules: &'a [&'a str],
        }
        let line = |mutant| {
            let (schema, test, rules) = (LINE_SCHEMA, self.test.as_deref(), &RULES);
            let line = Line {
                schema,
                mutant,
                test,
                rules,
            };
            serde_json::to_string(&line).expect("its keys are text") + "\n"
        };
        self.flat().map(line).collect()
    }

    fn flat(&self) -> impl Iterator<Item = Flat<'_>> {
        self.functions.iter().flat_map(move |function| {
            function.mutants.iter().map(move |entry| Flat {
                entry,
                file: &function.file,
                language: &function.language,
                scope: &function.scope,
                function: &function.source,
                related: &function.related,
                sample: entry.sample.as_ref(),
                verify: verify::command(&self.flags, [&entry.id].into_iter()),
            })
        })
    }
}

impl Serialize for Prompt {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Whole<'a> {
            schema: &'static str,
            test: Option<&'a str>,
            rules: &'a [&'a str],
            verify: Option<String>,
            left_out: usize,
            mutants: Vec<Flat<'a>>,
        }
        let whole = Whole {
            schema: SCHEMA,
            test: self.test.as_deref(),
            rules: &RULES,
            verify: (self.ids().next()).map(|_| verify::command(&self.flags, self.ids())),
            left_out: self.left_out,
            mutants: self.flat().collect(),
        };
        whole.serialize(out)
    }
}
