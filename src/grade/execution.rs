//! The behaviour layer: one run of the case's command, and what the case makes of it.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use super::case::{Behavior, Case, Recipe};
use super::diagnosis;
use super::grading::LayerResult;
use crate::error::{Error, Result};
use crate::sandbox::{self, Event, Sandbox};
use crate::shell::Finished;
use crate::suite::sanitizer_report;

const MAX_STDOUT_MIB: usize = 16;
/// The shell that starts the command puts this before its own error messages.
const SHELL_NAME: &str = "mutgrade-start";

/// What one run did. Cases that differ only in what they expect can share it.
pub(super) struct Execution {
    /// `None` if it had to be ended.
    code: Option<i32>,
    is_flood: bool,
    /// The expected texts that it printed.
    printed: Vec<String>,
    report: Option<String>,
    /// Standard output, then standard error, kept short.
    output: String,
}

impl Execution {
    pub fn new(sandbox: &Sandbox, case: &Case) -> Result<Self> {
        let Behavior { cmd, limit, .. } = &case.behavior;
        let mut cmd = cmd.clone();
        if let (Recipe::Compile(_), Some((at, program))) = (case.recipe(), case.behavior.program())
        {
            cmd[at] = format!("./{program}");
        }
        let (stdout, finished) = execute(sandbox, &cmd, *limit).map_err(sandbox::failure)?;
        let is_flood = stdout.len() > MAX_STDOUT_MIB << 20;
        let stdout = String::from_utf8_lossy(&stdout);
        let stderr = sandbox.for_display(&finished.output);
        if matches!(finished.code, Some(126 | 127)) && stderr.starts_with(SHELL_NAME) {
            return Err(Error::cannot_judge(
                format!("{}: `{}` cannot be run\n{stderr}", case.file, cmd[0]),
                "install it, or correct `behavior.cmd`",
            ));
        }
        if let Some(error) = diagnosis::machine_error(&stderr).filter(|_| !finished.passed()) {
            return Err(error);
        }
        // A wrapper such as ctest passes a report on to standard output.
        let report = sanitizer_report(&stderr).or_else(|| sanitizer_report(&stdout));
        let bare = |output| diagnosis::bare_report(output, &cmd, sandbox.root());
        let report = report.or_else(|| bare(&stderr)).or_else(|| bare(&stdout));
        let mut printed = case.behavior.stdout_contains.clone();
        printed.retain(|it| stdout.contains(it));
        Ok(Self {
            code: finished.code,
            is_flood,
            printed,
            report: report.map(str::to_owned),
            output: crate::workspace::excerpt(&format!("{stdout}{stderr}")),
        })
    }

    /// `behavior` may expect less output than the case that made the run, but no more.
    pub fn failure(&self, behavior: &Behavior) -> Option<LayerResult> {
        let mut expected = behavior.stdout_contains.iter();
        let reason = match (&self.report, self.code) {
            (Some(report), _) => format!("a sanitizer reported: {report}"),
            _ if self.is_flood => format!("it printed more than {MAX_STDOUT_MIB} MiB, the limit"),
            (_, None) => format!(
                "timeout: it did not end in {} s",
                behavior.limit.as_secs_f64()
            ),
            (_, Some(code)) if !behavior.exit.allows(code) => {
                format!("the exit code is {code}, and should be {}", behavior.exit)
            }
            _ => {
                let lacking = expected.find(|it| !self.printed.contains(it))?;
                format!("standard output lacks `{lacking}`")
            }
        };
        Some(LayerResult::fail(reason).showing(&self.output))
    }
}

/// Standard output goes to the process's channel, so that standard error cannot pass for it.
fn execute(sandbox: &Sandbox, cmd: &[String], limit: Duration) -> io::Result<(Vec<u8>, Finished)> {
    let mut command = sandbox.shell("exec \"$@\" >&3 3>&-");
    command.arg(SHELL_NAME).args(cmd);
    let (mut reader, writer) = io::pipe()?;
    let mut process = sandbox.spawn(command, Some(writer.as_fd()))?;
    drop(writer);
    let deadline = Instant::now() + limit;
    let (mut stdout, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    while process.wait(Some(reader.as_fd()), deadline)? == Event::Readable {
        let length = reader.read(&mut buffer)?;
        stdout.extend(&buffer[..length]);
        if stdout.len() > MAX_STDOUT_MIB << 20 {
            return Ok((stdout, process.finish(Duration::ZERO)?));
        } else if length == 0 || Instant::now() > deadline {
            break;
        }
    }
    let left = deadline.saturating_duration_since(Instant::now());
    Ok((stdout, process.finish(left)?))
}
