//! What happens on Ctrl-C: work is cancelled, results are stored, and the sandboxes are removed.

use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::cancel::Cancel;
use super::{disk, folder};
use crate::error::Error;
use crate::files::unsaved::Unsaved;

/// How long the process has to end by itself after a signal.
const GRACE: Duration = Duration::from_millis(300);

impl Cancel {
    /// A flag that Ctrl-C, `kill` and a closed terminal raise. If the process does not heed it
    /// soon, and has no result to store, it is ended.
    pub fn on_signals() -> io::Result<Self> {
        static FLAG: Mutex<Option<Cancel>> = Mutex::new(None);
        let mut flag = FLAG.lock().expect("no thread panicked");
        // Each caller gets a child, which it may raise without ending the process.
        if let Some(flag) = &*flag {
            return flag.child();
        }
        let cancel = Self::new()?;
        cancel.catch_signals()?;
        let watched = cancel.clone();
        std::thread::Builder::new().spawn(move || exit_once_raised(&watched))?;
        flag.insert(cancel).child()
    }
}

/// This is needed because work that only computes, such as parsing, never looks at the flag.
fn exit_once_raised(cancel: &Cancel) {
    if !cancel.wait(Duration::MAX) {
        return;
    }
    disk::set_signalled();
    // Once a result is stored, the process gets the same time again to say so.
    let mut due = Instant::now() + GRACE;
    while Instant::now() < due {
        std::thread::sleep(GRACE / 10);
        if Unsaved::is_any() {
            due = Instant::now() + GRACE;
        }
    }
    folder::remove_all();
    let error = Error::interrupted();
    // A closed terminal must not keep the process from ending.
    let _ = writeln!(io::stderr(), "error: {error}");
    std::process::exit(error.exit_code().into());
}
