//! Building mutgrade again from a test, with the dependencies compiled only once.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Output, repository};

/// The sole use of one target folder. Cargo goes by the times of files, so sources that were
/// unpacked during another test's build would pass for built.
pub struct Builds {
    folder: PathBuf,
    _turn: File,
}

impl Builds {
    pub fn in_turn() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages");
        fs::create_dir_all(&folder).unwrap();
        let turn = File::create(folder.join("turn")).unwrap();
        turn.lock().unwrap();
        let builds = Self {
            folder,
            _turn: turn,
        };
        // Nor may another test's build of mutgrade itself, from another copy of the sources.
        let mut clean = builds.command("cargo");
        clean.current_dir(repository());
        clean.args(["clean", "--package", "mutgrade"]);
        Output::from(clean.output().unwrap()).success();
        builds
    }

    /// The variables that make cargo build there.
    pub fn variables(&self) -> [(&str, PathBuf); 3] {
        let target = self.folder.join("target");
        [
            ("CARGO_TARGET_DIR", target.clone()),
            ("CARGO_BUILD_BUILD_DIR", target),
            ("CARGO_INCREMENTAL", "0".into()),
        ]
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.envs(self.variables());
        command
    }

    /// A repository whose one commit holds what git would add of this one, committed or not.
    /// Its place is fixed, because cargo keeps a copy for each URL.
    pub fn clone_of_the_working_tree(&self) -> PathBuf {
        let copy = self.folder.join("repository");
        if copy.exists() {
            fs::remove_dir_all(&copy).unwrap();
        }
        fs::create_dir(&copy).unwrap();
        let line = "git init -q && git --work-tree \"$0\" add -A && git checkout-index -a && \
            git -c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm copy";
        let mut shell = Command::new("sh");
        shell
            .current_dir(&copy)
            .args(["-c", line])
            .arg(repository());
        Output::from(shell.output().unwrap()).success();
        copy
    }
}
