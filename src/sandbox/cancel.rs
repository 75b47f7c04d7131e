//! A flag that stops a run, and that `poll` can wait on.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use super::home;
use crate::error::Error;
use crate::files::unsaved::Unsaved;

/// How long a process has to end by itself after a signal.
const PATIENCE: Duration = Duration::from_millis(300);

static SIGNALLED: AtomicBool = AtomicBool::new(false);

/// Whether the process has been told to stop.
pub(crate) fn is_signalled() -> bool {
    SIGNALLED.load(Ordering::Relaxed)
}

/// Raised once and for all. Nobody reads the socket, so it stays readable for every waiter.
#[derive(Clone)]
pub(crate) struct Cancel {
    own: Arc<(UnixStream, UnixStream)>,
    parent: Option<Box<Cancel>>,
}

impl Cancel {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        writer.set_nonblocking(true)?;
        Ok(Self {
            own: Arc::new((reader, writer)),
            parent: None,
        })
    }

    /// A flag that Ctrl-C, `kill` and a closed terminal raise. If the process does not heed it
    /// soon, and has no result to store, it is ended.
    pub fn on_signals() -> io::Result<Self> {
        static FLAG: Mutex<Option<Cancel>> = Mutex::new(None);
        let mut flag = FLAG.lock().expect("no thread panicked");
        // Each caller gets a child, which it may raise without ending the process.
        match &*flag {
            Some(flag) => flag.child(),
            None => flag.insert(Self::watch_signals()?).child(),
        }
    }

    fn watch_signals() -> io::Result<Self> {
        let cancel = Self::new()?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::low_level::pipe::register(signal, cancel.own.1.try_clone()?)?;
        }
        // Past a limit on the size of files, a write then fails as it does on a full disk.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        let watched = cancel.clone();
        std::thread::Builder::new().spawn(move || watched.end_process())?;
        Ok(cancel)
    }

    /// Work that only computes, such as parsing, never looks at the flag.
    fn end_process(&self) {
        if !self.wait(Duration::MAX) {
            return;
        }
        SIGNALLED.store(true, Ordering::Relaxed);
        // Once a result is stored, the process gets the same time again to say so.
        let mut due = Instant::now() + PATIENCE;
        while Instant::now() < due {
            std::thread::sleep(PATIENCE / 10);
            if Unsaved::is_any() {
                due = Instant::now() + PATIENCE;
            }
        }
        home::remove_all();
        let error = Error::interrupted();
        // A closed terminal must not keep the process from ending.
        let _ = writeln!(io::stderr(), "error: {error}");
        std::process::exit(error.exit_code().into());
    }

    /// A flag that is raised with this one, and can also be raised alone.
    pub fn child(&self) -> io::Result<Self> {
        let parent = Some(Box::new(self.clone()));
        Ok(Self {
            parent,
            ..Self::new()?
        })
    }

    pub fn raise(&self) {
        // The write fails only if the socket is full, and so already readable.
        let _ = (&self.own.1).write(b"!");
    }

    /// Waits until the flag is raised, for `limit` at most. True if it is.
    pub fn wait(&self, limit: Duration) -> bool {
        let started = Instant::now();
        loop {
            let left = Timespec::try_from(limit.saturating_sub(started.elapsed())).ok();
            match poll(&mut Vec::from_iter(self.waits()), left.as_ref()) {
                Err(rustix::io::Errno::INTR) => {}
                outcome => return outcome.is_ok_and(|ready| ready > 0),
            }
        }
    }

    pub(super) fn waits(&self) -> impl Iterator<Item = PollFd<'_>> {
        std::iter::successors(Some(self), |cancel| cancel.parent.as_deref())
            .map(|cancel| readable(cancel.own.0.as_fd()))
    }
}

pub(super) fn readable(descriptor: BorrowedFd<'_>) -> PollFd<'_> {
    PollFd::from_borrowed_fd(descriptor, PollFlags::IN)
}
