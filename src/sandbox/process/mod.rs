//! A child process with bounded time, memory and output, which leaves nothing running.

mod capture;
mod keeper;

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{Timespec, poll};
use rustix::io::Errno;

use super::Fence;
use super::cancel::{Cancel, readable};
use crate::shell::Finished;
use capture::Capture;

/// A running command. Dropping it ends the command and all that it started.
pub(crate) struct Process {
    keeper: Child,
    lifeline: Option<PipeWriter>,
    output: PipeReader,
    capture: Capture,
    cancel: Cancel,
    started: Instant,
}

/// What ended a wait.
#[derive(PartialEq, Eq)]
pub(crate) enum Event {
    Readable,
    Ended,
    Deadline,
}

impl Process {
    pub(super) fn spawn(
        mut command: Command,
        channel: Option<BorrowedFd<'_>>,
        fence: Option<&Fence>,
        memory_bytes: Option<u64>,
        cancel: Cancel,
    ) -> io::Result<Self> {
        let (lifeline_end, lifeline) = io::pipe()?;
        let (output, output_end) = io::pipe()?;
        let orders = keeper::Orders {
            lifeline: lifeline_end.as_raw_fd(),
            channel: channel.map(|channel| channel.as_raw_fd()),
            rules: fence.and_then(Fence::rules).map(|it| it.as_raw_fd()),
            memory_bytes,
        };
        command.stdin(Stdio::null());
        command.stdout(output_end.try_clone()?).stderr(output_end);
        // SAFETY: `pre_exec` runs between fork and exec, while the descriptors are still open.
        unsafe { command.pre_exec(move || keeper::split(orders)) };
        Ok(Self {
            started: Instant::now(),
            keeper: match fence {
                Some(fence) => fence.start(command)?,
                None => command.spawn()?,
            },
            lifeline: Some(lifeline),
            output,
            capture: Capture::default(),
            cancel,
        })
    }

    /// Drains the output until `channel` can be read, the command ends or the deadline comes.
    /// Fails with [`io::ErrorKind::Interrupted`] when the run is cancelled.
    pub fn wait(&mut self, channel: Option<BorrowedFd>, deadline: Instant) -> io::Result<Event> {
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let mut waits = vec![readable(self.output.as_fd())];
            waits.extend(channel.map(readable));
            let first_cancel = waits.len();
            waits.extend(self.cancel.waits());
            match poll(&mut waits, Timespec::try_from(left).ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(cause) => return Err(cause.into()),
            }
            let ready: Vec<_> = waits.iter().map(|it| !it.revents().is_empty()).collect();
            if ready[first_cancel..].contains(&true) {
                return Err(io::ErrorKind::Interrupted.into());
            } else if channel.is_some() && ready[1] {
                return Ok(Event::Readable);
            } else if ready[0] && !self.read_output()? {
                return Ok(Event::Ended);
            } else if left.is_zero() {
                return Ok(Event::Deadline);
            }
        }
    }

    /// False at the end of the output.
    fn read_output(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 1 << 16];
        let length = self.output.read(&mut buffer)?;
        self.capture.push(&buffer[..length]);
        Ok(length > 0)
    }

    /// Waits for the command to end, and ends it once `limit` has passed from now.
    pub fn finish(mut self, limit: Duration) -> io::Result<Finished> {
        let ended = self.wait(None, Instant::now() + limit)? == Event::Ended;
        let elapsed = self.started.elapsed();
        self.lifeline = None;
        let status = self.keeper.wait()?;
        let raw = std::mem::take(&mut self.capture).into_bytes();
        Ok(Finished {
            code: ended.then(|| status.code().unwrap_or(128 + libc::SIGKILL)),
            output: capture::text(&raw),
            raw,
            elapsed,
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.lifeline = None;
        // An error means that the keeper is gone already.
        let _ = self.keeper.wait();
    }
}
