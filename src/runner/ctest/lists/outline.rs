//! What a project's CMake files say of its tests. Folders are from the top of the build folder.

use std::path::PathBuf;

#[derive(Default)]
pub(in crate::runner::ctest) struct Outline {
    /// The name of the project.
    pub name: String,
    /// Each option, with whether it is on. `None` if that depends on the machine.
    pub options: Vec<(String, Option<bool>)>,
    pub tests: Vec<Test>,
    pub programs: Vec<Program>,
    pub targets: Vec<CustomTarget>,
    /// The folders in which testing is enabled.
    pub enabled: Vec<PathBuf>,
    /// The build copies files into its folder, where a test may look for them.
    pub copies_files: bool,
}

/// A call that tells CTest of one or more tests.
pub(in crate::runner::ctest) struct Test {
    pub folder: PathBuf,
    /// The target that it runs, or else some program.
    pub program: Option<String>,
}

pub(in crate::runner::ctest) struct Program {
    pub target: String,
    pub folder: PathBuf,
    /// The folder that it is written to, if that is known.
    pub output: Option<PathBuf>,
    pub file_name: String,
    /// The target `all` leaves it out.
    pub is_excluded: bool,
    /// It links to a test framework.
    pub has_framework: bool,
    /// It is there on any machine.
    pub is_certain: bool,
}

pub(in crate::runner::ctest) struct CustomTarget {
    pub name: String,
    /// Its arguments, and the targets that it depends on.
    pub words: Vec<String>,
    pub has_command: bool,
}
