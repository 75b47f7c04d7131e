//! Sees each system call by which a sandbox's processes could act outside it. Landlock is not
//! enough: it refuses a write without telling, and cannot tell a test's own server from another's.
//!
//! [`calls`] lists the calls and builds the filter. A [`Listener`] receives each call while its
//! process waits, and the [`Monitor`] reads its [`arguments`] and decides whether it goes on.
//! The [`Recorder`] notes from the same calls which programs a command starts, and what each does.

mod arguments;
mod caller;
mod calls;
mod listener;
mod monitor;
mod processes;
mod recorder;
mod sockets;

pub(super) use calls::UNREPORTED;
pub(super) use listener::Listener;
pub(super) use monitor::{Monitor, SHARED_MEMORY, TERMINALS};
pub(super) use recorder::Recorder;
