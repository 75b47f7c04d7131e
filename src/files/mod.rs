//! Reading the user's files, and writing mutgrade's own.

pub(crate) mod own_folder;
pub(crate) mod portable;
pub(crate) mod unsaved;
pub(crate) mod user_file;
pub(crate) mod walk;
pub(crate) mod whole_file;
