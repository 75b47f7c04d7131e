//! Which project the hook judges: the one that the agent is at work in.

use std::path::{Path, PathBuf};

use super::Event;
use crate::catalog::checkout_of;
use crate::config;

/// The files that mark the top of a project.
const MANIFESTS: [&str; 4] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "CMakeLists.txt",
];

impl Event {
    /// The project to judge for a hook that was started in the folder `own`, if it is another.
    pub(crate) fn project(&self, own: &Path) -> Option<PathBuf> {
        let own = own.canonicalize().ok()?;
        let cwd = own.join(self.cwd.as_ref()?).canonicalize().ok()?;
        let (here, there) = (checkout_of(&own), checkout_of(&cwd));
        match (&here, &there) {
            // The same checkout, or another worktree of its repository.
            (Some([own_top, own_store]), Some([top, store])) if own_store == store => {
                let place = top.join(own.strip_prefix(own_top).ok()?);
                return Some(place).filter(|it| it.is_dir());
            }
            // A submodule, or any other folder in the project.
            _ if cwd.starts_with(&own) && (here.is_some() || is_project(&own)) => return None,
            _ => {}
        }
        let top = there.map(|[top, _]| top);
        let configured = cwd
            .ancestors()
            .take_while(|it| top.as_ref().is_none_or(|top| it.starts_with(top)))
            .find(|it| it.join(config::FILE_NAME).exists());
        let nearest = || {
            cwd.ancestors()
                .find(|it| is_project(it))
                .map(Path::to_owned)
        };
        configured.map(Path::to_owned).or(top).or_else(nearest)
    }
}

fn is_project(folder: &Path) -> bool {
    let mut names = MANIFESTS.iter().chain([&config::FILE_NAME]);
    names.any(|it| folder.join(it).exists())
}
