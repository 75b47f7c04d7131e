//! The adapter for Mocha. Its worker has Mocha itself read the options.

use std::path::Path;

use include_dir::Dir;
use serde_json::{Value, json};

use crate::engine::Context;
use crate::engine::warm::{Adapter, Launch};
use crate::project::Invocation;

pub(in crate::engine) struct Mocha;

/// The command from Mocha's own program on.
fn mocha_call(test: &Invocation) -> Option<&[String]> {
    let is_mocha = |word: &str| {
        let name = word.rsplit('/').next();
        matches!(name, Some("mocha" | "_mocha")) || word.ends_with("/mocha/bin/mocha.js")
    };
    let call = &test.argv[usize::from(test.program() == "node")..];
    is_mocha(call.first()?).then_some(call)
}

impl Adapter for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn recognises(&self, test: &Invocation) -> bool {
        mocha_call(test).is_some()
    }

    fn files(&self) -> &'static Dir<'static> {
        &super::WORKER
    }

    fn plan(&self, context: &Context) -> Value {
        super::plan(context)
    }

    fn launch(
        &self,
        test: &Invocation,
        scratch: &Path,
        _context: &Context,
    ) -> Result<Launch, String> {
        let call = mocha_call(test).ok_or("the command does not call Mocha")?;
        if super::preloads(test) {
            return Err("NODE_OPTIONS loads code before Mocha".into());
        }
        Ok(Launch {
            command: super::realm_command(test, &[], &scratch.join("mocha/main.cjs")),
            setup: json!({
                "program": call[0],
                "args": call[1..],
                "flags": [],
            }),
        })
    }

    fn roll_call(&self, test: &Invocation, scratch: &Path) -> Option<Invocation> {
        let (mut command, reporter) = (test.clone(), scratch.join("roll/mocha.cjs"));
        command.argv.retain(|it| it != "-b" && it != "--bail");
        let more = ["--no-bail", "--reporter", reporter.to_str()?];
        command.argv.extend(more.map(str::to_owned));
        Some(command)
    }
}
