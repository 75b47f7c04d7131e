//! What Ctrl-C waits for: results that exist only in memory, and a sandbox's cleanup scripts.

use std::sync::atomic::{AtomicUsize, Ordering};

static COUNT: AtomicUsize = AtomicUsize::new(0);

/// While one of these lives, the process has a result that it must not lose.
pub(crate) struct Unsaved(());

impl Unsaved {
    pub fn new() -> Self {
        COUNT.fetch_add(1, Ordering::SeqCst);
        Self(())
    }

    pub fn is_any() -> bool {
        COUNT.load(Ordering::SeqCst) > 0
    }
}

impl Drop for Unsaved {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Ordering::SeqCst);
    }
}
