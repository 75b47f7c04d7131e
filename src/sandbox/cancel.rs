//! A flag that stops a run, and that `poll` can wait on.

use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use super::os;
use crate::error::{Error, Result};

/// Raising it writes to a socket. Nobody reads that, so it stays readable for every waiter.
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

    /// Has Ctrl-C, `kill` and a closed terminal raise it.
    pub(super) fn catch_signals(&self) -> io::Result<()> {
        os::catch_signals(&self.own.1)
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
        os::wait_readable(self.descriptors(), limit).is_ok_and(|it| it.contains(&true))
    }

    /// Fails as interrupted if the flag is raised.
    pub fn check(&self) -> Result<()> {
        match self.wait(Duration::ZERO) {
            true => Err(Error::interrupted()),
            false => Ok(()),
        }
    }

    /// One of these is readable once the flag is raised.
    pub(super) fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        std::iter::successors(Some(self), |it| it.parent.as_deref()).map(|it| it.own.0.as_fd())
    }
}
