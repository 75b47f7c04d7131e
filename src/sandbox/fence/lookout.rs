//! Sees each write that a sandbox's processes try, because Landlock refuses without telling.
//!
//! A seccomp filter holds for one thread and for what that thread starts. So one thread takes on
//! the filter and starts the processes, and another hears of their calls and lets each go on.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use rustix::event::{PollFlags, poll};

use super::calls::{self, Write};
use crate::sandbox::cancel::readable;

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: caller and listener take turns on one core.
const TAKE_TURNS: libc::c_ulong = 1;

type Order = (Command, Sender<io::Result<Child>>);

/// Its threads end once it is dropped and its processes are gone.
pub(super) struct Lookout {
    orders: Sender<Order>,
}

impl Lookout {
    pub fn is_available() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| Lookout::post(drop).is_ok());
        *ANSWER
    }

    /// `note` hears of each write before it is tried.
    pub fn post(note: impl Fn(Write) + Send + 'static) -> io::Result<Self> {
        let (orders, inbox) = channel::<Order>();
        let (ready, listener) = channel();
        thread::Builder::new().spawn(move || {
            // A send fails only where nobody waits for the answer.
            let _ = ready.send(take_on_filter());
            for (mut command, answer) in inbox {
                let child = command.spawn();
                drop(command);
                let _ = answer.send(child);
            }
        })?;
        let listener = listener.recv().map_err(io::Error::other)??;
        thread::Builder::new().spawn(move || listen(&listener, note))?;
        Ok(Self { orders })
    }

    pub fn start(&self, command: Command) -> io::Result<Child> {
        let (answer, child) = channel();
        // If this fails, so does the wait for its answer.
        let _ = self.orders.send((command, answer));
        child.recv().map_err(io::Error::other)?
    }
}

fn take_on_filter() -> io::Result<OwnedFd> {
    let mut steps = calls::filter().ok_or(io::ErrorKind::Unsupported)?;
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
        // The filter guards nothing, so the tests need not be slowed as if it did.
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
        // Before Linux 6.6 this fails, and each write takes a little longer.
        libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKE_TURNS);
        Ok(OwnedFd::from_raw_fd(listener))
    }
}

fn listen(listener: &OwnedFd, note: impl Fn(Write)) {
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
                calls::writes(&notice).for_each(&note);
                let mut go_on: libc::seccomp_notif_resp = std::mem::zeroed();
                (go_on.id, go_on.flags) =
                    (notice.id, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
                libc::ioctl(descriptor, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut go_on);
            }
        }
    }
}
