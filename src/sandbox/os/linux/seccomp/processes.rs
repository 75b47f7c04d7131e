//! Tells a sandbox's processes from all others.
//!
//! Each descends from a supervisor, since that adopts orphans. The supervisors of one sandbox are
//! the children of one thread of mutgrade's.

use std::fs;
use std::os::fd::AsFd;
use std::time::Duration;

use bstr::ByteSlice;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::arguments::Receiver;
use crate::sandbox::os::{user_id, wait_readable};
use crate::sandbox::policy::Contact;

/// How long a `kill` may wait for the end of its process.
const TIME_TO_END: Duration = Duration::from_millis(50);

/// The supervisors of one sandbox.
#[derive(Clone, Copy)]
pub(crate) struct Supervisors {
    /// The thread that starts them.
    pub thread: i32,
}

impl Supervisors {
    pub fn all(self) -> Vec<i32> {
        let list = fs::read_to_string(format!("/proc/self/task/{}/children", self.thread));
        let ids = list.iter().flat_map(|it| it.split_whitespace());
        ids.flat_map(str::parse).collect()
    }

    /// What outside the sandbox would get the `signal` that its thread `caller` sends.
    pub(super) fn outsiders(self, caller: i32, receiver: Receiver, signal: i32) -> Vec<Contact> {
        let outsider = |process| self.outsider(caller, process, signal);
        match receiver {
            Receiver::Everyone => vec![Contact::Everyone],
            Receiver::Process(process) => Vec::from_iter(outsider(process)),
            // A group lies within one session, and so does the process that began it.
            Receiver::Group(group) if shares_session(caller, group) => Vec::new(),
            Receiver::Group(group) => members(group).into_iter().filter_map(outsider).collect(),
        }
    }

    /// `None` also where the signal would fail unconfined.
    fn outsider(self, caller: i32, process: i32, signal: i32) -> Option<Contact> {
        if shares_session(caller, process) {
            return None;
        }
        let status = Status::of(process)?;
        let process = status.number("Tgid:")?;
        match supervisor_of(process) {
            Some(supervisor) if !self.all().contains(&supervisor) => {
                Some(Contact::Worker("a signal to another worker".into()))
            }
            Some(supervisor) => (supervisor == process).then_some(Contact::Supervisor(signal)),
            None => {
                let user = user_id();
                let mut users = status.line("Uid:")?.split_whitespace();
                let may = user == 0 || users.any(|it| it.parse() == Ok(user));
                // It may have ended while its parents were looked for.
                let program = Status::of(process)?.line("Name:")?.to_owned();
                may.then_some(Contact::Signal {
                    signal,
                    process,
                    program,
                })
            }
        }
    }
}

/// The child of mutgrade's that `process` is or descends from.
pub(super) fn supervisor_of(process: i32) -> Option<i32> {
    let mut ancestor = process;
    // An ancestor that ends meanwhile leaves its children to another, so the walk starts again.
    for _ in 0..10_000 {
        match Status::of(ancestor).and_then(|it| it.number("PPid:")) {
            Some(parent) if parent as u32 == std::process::id() => return Some(ancestor),
            Some(0) if ancestor == 1 => break,
            Some(parent @ 1..) => ancestor = parent,
            _ if ancestor == process => break,
            _ => ancestor = process,
        }
    }
    None
}

/// The process of a thread, or the parent of a process.
pub(super) fn origin_of(id: i32) -> Option<i32> {
    let status = Status::of(id)?;
    let process = status.number("Tgid:").filter(|it| *it != id);
    process.or(status.number("PPid:")).filter(|it| *it > 1)
}

/// Makes a call of `kill` for the thread `caller`, if it may end a child, and waits for that end.
/// False if the call is left to the caller.
///
/// Otherwise the `SIGCHLD` would come while its next call is being reported, and fail that with `EINTR`:
/// a shell's `kill $a $b` would leave the second process running.
pub(super) fn end_child(caller: i32, receiver: i32, signal: i32) -> bool {
    let ends_it = || {
        let ending = [libc::SIGHUP, libc::SIGINT, libc::SIGKILL, libc::SIGTERM];
        let id = receiver.checked_abs().filter(|it| *it > 1)?;
        let parent = ending.contains(&signal).then(|| Status::of(caller))??;
        // Runtimes with threads restart their calls, and the wait would only slow them.
        (parent.has("SigCgt:", libc::SIGCHLD)? && parent.number("Threads:")? == 1).then_some(())?;
        let child = Status::of(id)?;
        let is_its_own =
            child.number("PPid:")? == caller && child.line("Uid:") == parent.line("Uid:");
        (is_its_own && !child.has("SigIgn:", signal)?).then_some(())?;
        let end = pidfd_open(Pid::from_raw(id)?, PidfdFlags::empty()).ok()?;
        // SAFETY: the call takes two numbers. The child keeps its ID while its parent waits here.
        (unsafe { libc::kill(receiver, signal) } == 0).then_some(end)
    };
    let end = ends_it();
    if let Some(end) = &end {
        // If it lives on, the caller goes on all the same.
        let _ = wait_readable([end.as_fd()], TIME_TO_END);
    }
    end.is_some()
}

/// Whether `process` is in the session of `caller`, and is not the supervisor that began it.
fn shares_session(caller: i32, process: i32) -> bool {
    // SAFETY: the call takes a number and gives one.
    let [ours, theirs] = [caller, process].map(|it| unsafe { libc::getsid(it) });
    process > 0 && ours > 0 && ours == theirs && theirs != process
}

fn members(group: i32) -> Vec<i32> {
    let leader = Pid::from_raw(group.max(0));
    // This fails for a group with no member, and costs far less than a look at each process.
    if leader.is_none() || rustix::process::getpriority_pgrp(leader).is_err() {
        return Vec::new();
    }
    let all = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = all.filter_map(|it| it.file_name().to_str()?.parse().ok());
    // SAFETY: the call takes a number and gives one.
    all.filter(|&it| unsafe { libc::getpgid(it) } == group)
        .collect()
}

/// What `/proc` says of a process or a thread.
struct Status(String);

impl Status {
    fn of(process: i32) -> Option<Self> {
        let text = fs::read(format!("/proc/{process}/status")).ok()?;
        Some(Self(text.to_str_lossy().into_owned()))
    }

    fn line(&self, key: &str) -> Option<&str> {
        Some(self.0.lines().find_map(|it| it.strip_prefix(key))?.trim())
    }

    /// Whether the set of signals on this line has `signal`.
    fn has(&self, key: &str, signal: i32) -> Option<bool> {
        let set = u64::from_str_radix(self.line(key)?, 16).ok()?;
        Some(set >> (signal - 1) & 1 == 1)
    }

    fn number(&self, key: &str) -> Option<i32> {
        self.line(key)?.parse().ok()
    }
}
