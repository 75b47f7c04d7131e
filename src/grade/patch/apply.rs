//! Applies a patch to a sandbox's copy of the project, and to nothing else.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;

use super::parse::{Action, Section};
use super::splice::splice;
use super::{Fault, Patch, Side, names};
use crate::grade::files;

/// What a patch did.
#[derive(Default)]
pub(in crate::grade) struct Applied {
    pub changes: Vec<Change>,
    /// The last name of each renamed file, by its first. A series of commits may rename one twice.
    pub renamed: BTreeMap<String, String>,
}

/// A line that a patch adds or removes.
pub(in crate::grade) struct Change {
    /// The line in the patch.
    pub line: usize,
    pub side: Side,
    pub text: Vec<u8>,
}

/// Says why no patch may touch a path, if that is so.
type Guard<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Application<'a> {
    root: &'a Path,
    guard: Guard<'a>,
    /// Each file as it was first read, since git makes a copy from the old file.
    originals: BTreeMap<String, Vec<u8>>,
    applied: Applied,
}

/// The outer error is the system's, and the inner is the patch's.
type Outcome<T> = io::Result<Result<T, Fault>>;

/// The content and the mode of a file to write.
type Content = (Vec<u8>, u32);

impl Patch {
    /// After a fault, the folder may hold a part of the patch.
    pub(in crate::grade) fn apply(&self, root: &Path, guard: Guard) -> Outcome<Applied> {
        let sections = match &self.sections {
            Ok(sections) => sections,
            Err(fault) => return Ok(Err(fault.clone())),
        };
        let mut application = Application {
            root,
            guard,
            originals: BTreeMap::new(),
            applied: Applied::default(),
        };
        for section in sections {
            if let Err(fault) = application.carry_out(section)? {
                return Ok(Err(fault));
            }
        }
        Ok(Ok(application.applied))
    }
}

impl Application<'_> {
    fn carry_out(&mut self, section: &Section) -> Outcome<()> {
        let planned = self.resolve(section).and_then(|(action, [old, new])| {
            let content = self.content(section, action, &old, &new)?;
            Ok((action, old, new, content))
        });
        let (action, old, new, (bytes, mode)) = match planned {
            Ok(planned) => planned,
            Err(fault) => return Ok(Err(fault)),
        };
        if !matches!(action, Action::Create | Action::Copy) {
            fs::remove_file(self.root.join(&old))?;
        }
        if action != Action::Delete {
            let path = self.root.join(&new);
            fs::create_dir_all(path.parent().unwrap_or(self.root))?;
            let mut file = fs::File::create_new(path)?;
            io::Write::write_all(&mut file, &bytes)?;
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        if matches!(action, Action::Rename | Action::Delete) {
            let renamed = &mut self.applied.renamed;
            let first = renamed.iter().find(|it| *it.1 == old);
            let first = first.map_or(old, |it| it.0.clone());
            match action {
                Action::Rename => renamed.insert(first, new),
                _ => renamed.remove(&first),
            };
        }
        Ok(Ok(()))
    }

    fn exists(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// What the section does, and to which paths from the root.
    fn resolve(&self, section: &Section) -> Result<(Action, [String; 2]), Fault> {
        let written = section.names.each_ref().map(String::as_str);
        let names = match section.action {
            Action::Rename | Action::Copy => written,
            _ => names::unprefixed(self.root, written),
        };
        let [old, new] = names.map(|it| self.allowed(it, section.line));
        let (old, new) = (old?, new?);
        let starts_empty = || {
            let mut rows = section.hunks.iter().flat_map(|it| &it.rows);
            let from_nothing = section.hunks.first().is_some_and(|it| it.start == Some(0));
            from_nothing && rows.all(|it| it.side == Some(Side::Added))
        };
        Ok(
            match (section.action, self.exists(&old), self.exists(&new)) {
                // The old name may be a backup's, as in `diff -u queue.cpp.orig queue.cpp`.
                (Action::Edit, _, true) => (Action::Edit, [new.clone(), new]),
                (Action::Edit, true, false) if section.names[1].starts_with("b/") => {
                    (Action::Rename, [old, new])
                }
                (Action::Edit, true, false) => (Action::Edit, [old.clone(), old]),
                (Action::Edit, false, false) if starts_empty() => (Action::Create, [old, new]),
                (action, ..) => (action, [old, new]),
            },
        )
    }

    fn allowed(&self, name: &str, line: usize) -> Result<String, Fault> {
        let path = files::inside(name).map_err(|cause| Fault::refusal(line, cause))?;
        if let Some(reason) = (self.guard)(&path) {
            return Err(Fault::refusal(line, reason));
        }
        for part in Path::new(&path)
            .ancestors()
            .filter(|it| *it != Path::new(""))
        {
            let (shown, whole) = (part.display(), self.root.join(part));
            if whole.is_symlink() {
                let cause = format!("{shown} is a link, which may lead out of the project");
                return Err(Fault::refusal(line, cause));
            } else if part != Path::new(&path) && whole.is_file() {
                return Err(Fault::at(line, format!("{shown} is a file, not a folder")));
            }
        }
        Ok(path)
    }

    fn content(
        &mut self,
        section: &Section,
        action: Action,
        old: &str,
        new: &str,
    ) -> Result<Content, Fault> {
        let fault = |cause: String| Fault::at(section.line, cause);
        if matches!(action, Action::Create | Action::Rename | Action::Copy) && self.exists(new) {
            return Err(fault(format!("{new} is to be new, but it exists")));
        }
        let (source, mode) = match action {
            Action::Create => (Vec::new(), 0o644),
            _ => self.read(old, action).map_err(|cause| {
                fault(format!(
                    "cannot read {old}: {cause}; a patch's paths start at the project's root"
                ))
            })?,
        };
        let bytes = splice(old, &source, &section.hunks)?;
        if action == Action::Delete && !section.hunks.is_empty() && !bytes.is_empty() {
            return Err(fault(format!(
                "{old} is to be deleted, but it has more lines"
            )));
        }
        let mut record = |line, side, text: &[u8]| {
            let text = text.to_vec();
            self.applied.changes.push(Change { line, side, text });
        };
        // These two change lines that the patch does not show.
        match action {
            Action::Copy => bytes
                .lines()
                .for_each(|it| record(section.line, Side::Added, it)),
            Action::Delete if section.hunks.is_empty() => {
                bytes
                    .lines()
                    .for_each(|it| record(section.line, Side::Removed, it));
            }
            _ => {
                for row in section.hunks.iter().flat_map(|it| &it.rows) {
                    row.side
                        .into_iter()
                        .for_each(|side| record(row.line, side, &row.text));
                }
            }
        }
        let mode = match section.is_executable {
            Some(true) => mode | 0o111,
            Some(false) => mode & !0o111,
            None => mode,
        };
        Ok((bytes, mode))
    }

    fn read(&mut self, name: &str, action: Action) -> io::Result<Content> {
        let path = self.root.join(name);
        let (now, mode) = (fs::read(&path)?, path.metadata()?.permissions().mode());
        let first = self
            .originals
            .entry(name.into())
            .or_insert_with(|| now.clone());
        Ok((
            if action == Action::Copy {
                first.clone()
            } else {
                now
            },
            mode,
        ))
    }
}
