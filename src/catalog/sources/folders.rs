//! Folders that are not the project's own: installed packages, and links.

use std::path::Path;

/// Whether this folder from `root` holds installed packages.
pub(crate) fn is_installed(root: &Path, folder: &Path) -> bool {
    let names = ["node_modules", "site-packages"];
    let holds = |name: &&str| root.join(folder).join(name).exists();
    names.iter().any(|it| folder.ends_with(it))
        || folder.file_name().is_some() && ["pyvenv.cfg", "conda-meta"].iter().any(holds)
}

/// Whether a symbolic link lies on the way to this path.
pub fn is_linked(root: &Path, path: &Path) -> bool {
    path.ancestors()
        .any(|it| !it.as_os_str().is_empty() && root.join(it).is_symlink())
}

/// Whether a sandbox has a folder of its own for this file, and no link to one of the user's.
pub(crate) fn has_own_folder(root: &Path, file: &Path) -> bool {
    let is_other = |folder: &Path| {
        let found = root.join(folder).symlink_metadata();
        found.is_ok_and(|it| !it.is_dir()) || is_installed(root, folder)
    };
    let mut folders = file.ancestors().skip(1);
    !folders.any(|it| it.file_name().is_some() && is_other(it))
}
