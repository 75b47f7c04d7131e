//! The `pytest` and `unittest` engines. `worker/` is the part that runs inside Python.

mod command_line;

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde_json::Value;

use super::Context;
use super::warm::{Adapter, Launch};
use crate::project::Invocation;
use command_line::CommandLine;

static WORKER: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/engine/python/worker");

/// A Python test framework. One worker serves both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framework {
    Pytest,
    Unittest,
}

impl Adapter for Framework {
    fn name(&self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Unittest => "unittest",
        }
    }

    fn recognises(&self, test: &Invocation) -> bool {
        CommandLine::parse(test).is_some_and(|line| line.framework() == *self)
    }

    fn files(&self) -> &'static Dir<'static> {
        &WORKER
    }

    fn launch(&self, test: &Invocation, scratch: &Path, _: &Context) -> Result<Launch, String> {
        let line = CommandLine::parse(test).ok_or("the command is not understood")?;
        let in_scratch = |name| scratch.join(name).to_string_lossy().into_owned();
        let mut command = test.clone();
        // Workers must agree on the order of tests that are generated from a set.
        if variable(test, "PYTHONHASHSEED").is_none_or(|seed| seed == "random") {
            command.env.push(("PYTHONHASHSEED".into(), "1".into()));
        }
        match line {
            CommandLine::Script => {
                let mut path = vec![in_scratch("redirect")];
                path.extend(variable(test, "PYTHONPATH").map(str::to_owned));
                command.env.push(("PYTHONPATH".into(), path.join(":")));
            }
            CommandLine::Module {
                options, arguments, ..
            } => {
                if let Some(option) = options.iter().find(|it| it.starts_with("-i")) {
                    return Err(format!("`python {option}` is not supported"));
                }
                let boot = [in_scratch("boot.py"), self.name().into(), String::new()];
                command.argv = [&test.argv[..1], &options, &boot, arguments].concat();
            }
        }
        Ok(Launch {
            command,
            setup: Value::Null,
        })
    }

    fn roll_call(&self, test: &Invocation, scratch: &Path) -> Option<Invocation> {
        let mut command = test.clone();
        let plugin = ["-p", "mutgrade_pytest", "-p", "mutgrade_roll_pytest"].map(String::from);
        let in_scratch = |name| scratch.join(name).to_string_lossy().into_owned();
        let mut path = vec![in_scratch("roll"), in_scratch("plugin")];
        path.extend(variable(test, "PYTHONPATH").map(str::to_owned));
        command.env.push(("PYTHONPATH".into(), path.join(":")));
        command.argv = match CommandLine::parse(test)? {
            CommandLine::Script => [&test.argv[..1], &plugin, &test.argv[1..]].concat(),
            CommandLine::Module {
                options, arguments, ..
            } => {
                let (module, plugin) = match self {
                    Self::Pytest => ("pytest", &plugin[..]),
                    Self::Unittest => ("mutgrade_roll_unittest", &[][..]),
                };
                let module = ["-m".into(), module.into()];
                [&test.argv[..1], &options, &module, plugin, arguments].concat()
            }
        };
        Some(command)
    }
}

fn variable<'a>(test: &'a Invocation, name: &str) -> Option<&'a str> {
    let (_, value) = test.env.iter().rfind(|(key, _)| key == name)?;
    (!value.is_empty()).then_some(value)
}
