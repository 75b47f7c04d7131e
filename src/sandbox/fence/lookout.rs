//! Sees each call by which a sandbox's processes could act outside it. Landlock refuses a write
//! without telling, and cannot tell a test's own server from another's.
//!
//! A seccomp filter holds for one thread and for what that thread starts. So one thread takes on
//! the filter and starts the processes, and another hears of their calls and answers each.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use rustix::event::{PollFlags, poll};

use super::Scope;
use super::caller::Caller;
use super::calls::{self, Does};
use super::processes::Keepers;
use crate::sandbox::cancel::readable;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: caller and listener take turns on one core.
const TAKE_TURNS: libc::c_ulong = 1;

/// What becomes of a reported call.
pub(super) enum Answer {
    GoesOn,
    Fails(i32),
    /// It has been made for the caller.
    Done,
}

type Order = (Command, Sender<io::Result<Child>>);

/// Its threads end once it is dropped and its processes are gone.
pub(super) struct Lookout {
    orders: Sender<Order>,
    pub keepers: Keepers,
}

impl Lookout {
    pub fn is_available() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| {
            Caller::can_be_read()
                && Lookout::post(Scope::Metadata, |_, _, _| Answer::GoesOn).is_ok()
        });
        *ANSWER
    }

    /// `decide` hears of each call before it is made.
    pub fn post(
        scope: Scope,
        decide: impl Fn(Does, &Caller, Keepers) -> Answer + Send + 'static,
    ) -> io::Result<Self> {
        let (orders, inbox) = channel::<Order>();
        let (ready, listener) = channel();
        thread::Builder::new().spawn(move || {
            // SAFETY: the call takes nothing and cannot fail.
            let thread = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
            // A send fails only where nobody waits for the answer.
            let _ = ready.send(take_on_filter(scope).map(|it| (it, Keepers { thread })));
            for (mut command, answer) in inbox {
                let child = command.spawn();
                drop(command);
                let _ = answer.send(child);
            }
        })?;
        let (listener, keepers) = listener.recv().map_err(io::Error::other)??;
        let decide = move |does, caller: &Caller| decide(does, caller, keepers);
        thread::Builder::new().spawn(move || listen(&listener, decide))?;
        Ok(Self { orders, keepers })
    }

    pub fn start(&self, command: Command) -> io::Result<Child> {
        let (answer, child) = channel();
        // If this fails, so does the wait for its answer.
        let _ = self.orders.send((command, answer));
        child.recv().map_err(io::Error::other)?
    }
}

fn take_on_filter(scope: Scope) -> io::Result<OwnedFd> {
    let mut steps = calls::filter(scope).ok_or(io::ErrorKind::Unsupported)?;
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
        // The filter is no guard against hostile code, so the tests need not be slowed for that.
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

fn listen(listener: &OwnedFd, decide: impl Fn(Does, &Caller) -> Answer) {
    let descriptor = listener.as_raw_fd();
    loop {
        let mut waits = [readable(listener.as_fd())];
        let _ = poll(&mut waits, None);
        if waits[0].revents().contains(PollFlags::HUP) {
            return;
        } else if !waits[0].revents().contains(PollFlags::IN) {
            continue;
        }
        // SAFETY: both structures are plain numbers, of the layout that these requests take.
        // Either request fails only if the caller has gone meanwhile.
        unsafe {
            let mut notice: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) == 0 {
                let caller = Caller::new(notice.pid as i32, notice.data.args);
                let does = calls::find(notice.data.nr.into());
                let mut answer: libc::seccomp_notif_resp = std::mem::zeroed();
                answer.id = notice.id;
                match does.map_or(Answer::GoesOn, |it| decide(it, &caller)) {
                    Answer::Done => {}
                    Answer::Fails(error) => answer.error = -error,
                    Answer::GoesOn => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                }
                libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
            }
        }
    }
}
