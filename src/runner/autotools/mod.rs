//! Projects whose makefile comes from a `configure` script, and Automake's `make check`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{About, Detected, Output, Runner, make};
use crate::language::Runtime;

static ABOUT: About = About {
    output: Output {
        ended_program: r"^(?:FAIL|XPASS): ([^ \n]+)()$",
        some_failed: r"^# (FAIL|XPASS|ERROR): +[1-9]",
        ..Output::NONE
    },
    ..About::new("autotools", "Autotools", Runtime::Native)
};

pub(super) struct Autotools;

/// The line that writes the makefile, if the project has yet to be configured.
fn configure(root: &Path) -> Option<String> {
    let has = |name: &str| root.join(name).is_file();
    let is_automake = has("Makefile.am") && (has("configure.ac") || has("configure.in"));
    if has("config.status") && has("Makefile") || !make::is_incomplete(root) {
        None
    } else if is_automake && !(has("configure") && has("Makefile.in")) {
        Some("autoreconf --force --install && ./configure".into())
    } else if has("configure") {
        let is_program = root
            .join("configure")
            .metadata()
            .is_ok_and(|it| it.mode() & 0o100 != 0);
        Some(
            if is_program {
                "./configure"
            } else {
                "sh configure"
            }
            .into(),
        )
    } else {
        (has("configure.ac") && has("Makefile.in"))
            .then(|| "autoreconf --force --install && ./configure".into())
    }
}

pub(super) fn commands(root: &Path) -> Option<Detected> {
    let configure = configure(root);
    let (target, evidence) = match root.join("Makefile.am").is_file() {
        true if configure.is_some() || root.join("config.status").is_file() => {
            ("check", "Makefile.am")
        }
        _ => {
            configure.as_ref()?;
            let mut files = ["Makefile.in", "Makefile"].into_iter();
            files.find_map(|file| Some((make::target_in(root, file)?, file)))?
        }
    };
    Some(Detected {
        configure,
        build: Some("make".into()),
        test: format!("make {target}"),
        evidence: evidence.into(),
    })
}

impl Runner for Autotools {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn detect(&self, root: &Path) -> Option<Detected> {
        commands(root)
    }
}
