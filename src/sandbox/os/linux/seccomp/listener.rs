//! Receives the system calls that a seccomp filter reports, and answers each.
//!
//! A seccomp filter holds for one thread and for what that thread starts. So one thread installs
//! the filter and starts the processes, and another receives their calls and answers each.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};

use super::caller::Caller;
use super::calls::{self, Effect};
use super::processes::Supervisors;
use crate::sandbox::policy::WatchScope;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: caller and listener take turns on one core.
const TAKE_TURNS: libc::c_ulong = 1;

/// What becomes of a reported call.
pub(super) enum Answer {
    Continue,
    Fail(i32),
    /// mutgrade has made the call on the caller's behalf.
    Done,
    /// The call gives a descriptor of this file, with `O_CLOEXEC` or not.
    Give(std::fs::File, i32),
}

type SpawnRequest = (Command, Sender<io::Result<Child>>);

/// Its threads end once it is dropped and its processes are gone.
pub(crate) struct Listener {
    requests: Sender<SpawnRequest>,
    pub supervisors: Supervisors,
}

impl Listener {
    pub fn is_available() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| {
            Caller::can_be_read()
                && Listener::start(WatchScope::Metadata, |_, _, _| Answer::Continue).is_ok()
        });
        *ANSWER
    }

    /// `decide` is asked about each call before it is made.
    pub(super) fn start(
        scope: WatchScope,
        decide: impl Fn(Effect, &Caller, Supervisors) -> Answer + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, inbox) = channel::<SpawnRequest>();
        let (ready, listener) = channel();
        thread::Builder::new().spawn(move || {
            // SAFETY: the call takes nothing and cannot fail.
            let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
            // A send fails only where nobody waits for the answer.
            let _ = ready.send(install_filter(scope).map(|it| (it, Supervisors { thread })));
            for (mut command, answer) in inbox {
                let child = command.spawn();
                drop(command);
                let _ = answer.send(child);
            }
        })?;
        let (listener, supervisors) = listener.recv().map_err(io::Error::other)??;
        let decide = move |effect, caller: &Caller| decide(effect, caller, supervisors);
        thread::Builder::new().spawn(move || listen(&listener, decide))?;
        Ok(Self {
            requests,
            supervisors,
        })
    }

    pub fn spawn(&self, command: Command) -> io::Result<Child> {
        let (answer, child) = channel();
        // If this fails, so does the wait for its answer.
        let _ = self.requests.send((command, answer));
        child.recv().map_err(io::Error::other)?
    }
}

fn install_filter(scope: WatchScope) -> io::Result<OwnedFd> {
    let mut steps = calls::filter(scope).ok_or(io::ErrorKind::Unsupported)?;
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
        // The filter is no defence against hostile code, so the tests need not be slowed for that.
        | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: `program` outlives the call, which gives a new descriptor.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        let listener = libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &program,
        ) as i32;
        if listener < 0 {
            return Err(io::Error::last_os_error());
        }
        // Before Linux 6.6 this fails, and each call takes a little longer.
        libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKE_TURNS);
        Ok(OwnedFd::from_raw_fd(listener))
    }
}

fn listen(listener: &OwnedFd, decide: impl Fn(Effect, &Caller) -> Answer) {
    let descriptor = listener.as_raw_fd();
    loop {
        let mut waits = [PollFd::new(listener, PollFlags::IN)];
        let _ = poll(&mut waits, None);
        if waits[0].revents().contains(PollFlags::HUP) {
            return;
        } else if !waits[0].revents().contains(PollFlags::IN) {
            continue;
        }
        // SAFETY: these structures are plain numbers, of the layout that these requests take.
        // Either request fails only if the caller has gone meanwhile.
        unsafe {
            let mut notice: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) == 0 {
                let caller = Caller::new(notice.pid as i32, notice.data.args);
                let effect = calls::find(notice.data.nr.into());
                let mut answer: libc::seccomp_notif_resp = std::mem::zeroed();
                answer.id = notice.id;
                match effect.map_or(Answer::Continue, |it| decide(it, &caller)) {
                    Answer::Done => {}
                    Answer::Give(file, flags) => {
                        let gift = libc::seccomp_notif_addfd {
                            id: notice.id,
                            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                            srcfd: file.as_raw_fd() as u32,
                            newfd: 0,
                            newfd_flags: flags as u32,
                        };
                        if libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &gift) >= 0 {
                            continue;
                        }
                        answer.error = -libc::EMFILE;
                    }
                    Answer::Fail(error) => answer.error = -error,
                    Answer::Continue => {
                        answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32
                    }
                }
                libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
            }
        }
    }
}
