//! One worker process, and the exchange of a request for a reply.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::protocol::Reply;
use crate::error::Result;
use crate::sandbox::{self, Event, Process, Sandbox};
use crate::shell::Invocation;

/// How long a worker whose channel has closed gets to end.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct WorkerProcess {
    // Dropped first, so that the worker sees the end of its requests.
    channel: BufReader<UnixStream>,
    process: Process,
    line: Vec<u8>,
}

pub(super) enum NoReply {
    OutOfTime,
    /// It ended, or said something that is no reply.
    Died,
}

impl WorkerProcess {
    pub fn spawn(invocation: &Invocation, sandbox: &Sandbox) -> Result<Self> {
        let spawn = || {
            let (ours, theirs) = UnixStream::pair()?;
            Ok(Self {
                process: sandbox.spawn(sandbox.invoke(invocation), Some(theirs.as_fd()))?,
                channel: BufReader::with_capacity(1 << 16, ours),
                line: Vec::new(),
            })
        };
        spawn().map_err(sandbox::failure)
    }

    /// A worker that cannot take the request is found dead by `receive`.
    pub fn send(&mut self, request: &impl Serialize) {
        let mut line = serde_json::to_vec(request).unwrap_or_default();
        line.push(b'\n');
        let mut channel = self.channel.get_ref();
        let sent = channel.set_write_timeout(Some(Duration::from_secs(60)));
        if sent.and_then(|()| channel.write_all(&line)).is_err() {
            let _ = channel.shutdown(std::net::Shutdown::Both);
        }
    }

    pub fn receive(&mut self, deadline: Instant) -> Result<Result<Reply, NoReply>> {
        self.try_receive(deadline).map_err(sandbox::failure)
    }

    fn try_receive(&mut self, deadline: Instant) -> io::Result<Result<Reply, NoReply>> {
        while !self.line.ends_with(b"\n") {
            if self.channel.buffer().is_empty() {
                let channel = self.channel.get_ref().as_fd();
                match self.process.wait(Some(channel), deadline)? {
                    Event::Readable => {}
                    Event::Ended => return Ok(Err(NoReply::Died)),
                    Event::Deadline => return Ok(Err(NoReply::OutOfTime)),
                }
            }
            let Ok(mut bytes @ [_, ..]) = self.channel.fill_buf() else {
                return Ok(Err(NoReply::Died));
            };
            let length = bytes.read_until(b'\n', &mut self.line)?;
            self.channel.consume(length);
        }
        let reply = serde_json::from_slice(&std::mem::take(&mut self.line));
        Ok(reply.or(Err(NoReply::Died)))
    }

    /// Lets an idle worker end by itself, so that the project's teardown runs.
    pub fn stop(self) {
        drop(self.channel);
        // However it ends, it is gone.
        let _ = self.process.finish(GRACE);
    }

    /// The line of a dead worker's output that most likely says why it died.
    pub fn last_words(self) -> String {
        drop(self.channel);
        let Ok(finished) = self.process.finish(GRACE) else {
            return String::new();
        };
        let mut lines = finished.output.lines().rev().map(str::trim);
        let error = lines
            .clone()
            .find(|it| it.contains("Error") && !it.starts_with("at "));
        let line = error.or_else(|| lines.find(|it| !it.is_empty()));
        let code = finished
            .code
            .map(|it| format!("exit {it}"))
            .unwrap_or_default();
        line.map_or(code, |it| it.chars().take(200).collect())
    }
}
