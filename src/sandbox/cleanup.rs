//! Removing what a sandbox's processes have made outside it, such as test databases.
//!
//! They may be ended at any moment, so they leave a shell script in its `cleanup` folder first.

use std::fs;
use std::time::Duration;

use super::{Cancel, Sandbox};
use crate::files::unsaved::Unsaved;

const LIMIT: Duration = Duration::from_secs(30);

impl Drop for Sandbox {
    fn drop(&mut self) {
        let entries = fs::read_dir(self.folder().join("cleanup"));
        let paths = entries.into_iter().flatten().flatten().map(|it| it.path());
        for script in paths.filter(|it| it.extension().is_some_and(|it| it == "sh")) {
            // Ctrl-C neither stops it nor leaves it half done.
            let _unsaved = Unsaved::new();
            let (Ok(cancel), Ok(_)) = (Cancel::new(), self.with_runners()) else {
                return;
            };
            self.set_cancel(cancel);
            // A mutant may have removed the interpreter's copy.
            let _ = self.reset();
            let mut command = self.command("/bin/sh");
            command.arg(script);
            // What it fails to remove, the script of a later run finds.
            let _ = self.run(command, LIMIT);
        }
    }
}
