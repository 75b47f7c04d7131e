//! The folder in which one `harden` leaves its prompts, replies and patches.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files::own_folder;

pub(super) struct Archive {
    root: PathBuf,
    /// From the root.
    pub folder: PathBuf,
}

impl Archive {
    /// Takes the next number, so that no earlier patch is lost.
    pub fn create(root: &Path) -> Result<Self> {
        let home = own_folder::create(root, "harden").map_err(|it| unwritable(root, &it))?;
        let entries = fs::read_dir(root.join(&home))
            .into_iter()
            .flatten()
            .flatten();
        let numbers = entries.filter_map(|it| it.file_name().to_str()?.parse::<u32>().ok());
        let mut number = u64::from(numbers.max().unwrap_or(0));
        loop {
            number += 1;
            let (root, folder) = (root.to_owned(), home.join(number.to_string()));
            match fs::create_dir(root.join(&folder)) {
                Ok(()) => return Ok(Self { root, folder }),
                Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(unwritable(&folder, &cause)),
            }
        }
    }

    /// Gives the file's path from the root.
    pub fn keep(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let place = self.root.join(&path);
        (place.parent().into_iter().try_for_each(fs::create_dir_all))
            .and_then(|()| fs::write(&place, content))
            .map_err(|cause| unwritable(&path, &cause))?;
        Ok(path)
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    let message = format!("cannot write in {}: {cause}", path.display());
    Error::usage(
        message,
        "make .mutgrade a folder that you may write, on a disk with room",
    )
}
