//! Applies a patch to a sandbox's copy of the project, or in memory, and to nothing else.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;

use super::changes::{self, Change};
use super::hunk::Place;
use super::parse::{Action, FilePatch};
use super::splice::splice;
use super::{Patch, PatchError, Side, names};
use crate::catalog::project_files;
use crate::files::portable;

/// What a patch did.
#[derive(Default)]
pub(crate) struct Applied {
    pub changes: Vec<Change>,
    /// The last name of each renamed file, by its first. A series of commits may rename one twice.
    pub renamed: BTreeMap<String, String>,
}

/// Says why no patch may touch a path, if that is so.
type Protection<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Applier<'a> {
    root: &'a Path,
    protection: Protection<'a>,
    /// Each file as it was first read, since git makes a copy from the old file.
    originals: BTreeMap<String, Vec<u8>>,
    /// The files that were changed in memory alone.
    unwritten: BTreeMap<String, Vec<u8>>,
    applied: Applied,
}

/// A checked change to one file, ready to be written.
struct Plan {
    action: Action,
    paths: [String; 2],
    bytes: Vec<u8>,
    mode: u32,
}

impl Patch {
    /// The outer error is the system's, and the inner one is the patch's. After either, the folder
    /// may hold a part of the patch.
    pub(crate) fn apply(
        &self,
        root: &Path,
        protection: Protection,
    ) -> io::Result<Result<Applied, PatchError>> {
        let mut applier = Applier::new(root, protection);
        for section in self.sections.iter().flatten() {
            match applier.plan(section) {
                Ok(plan) => applier.write(plan)?,
                Err(error) => return Ok(Err(error)),
            }
        }
        let parsed = self.sections.as_ref().map_err(PatchError::clone);
        Ok(parsed.map(|_| applier.applied))
    }

    /// The files that its sections name, from `root`.
    pub(crate) fn paths(&self, root: &Path) -> Result<Vec<String>, PatchError> {
        let applier = Applier::new(root, &|_| None);
        let sections = self.sections.as_ref().map_err(PatchError::clone)?;
        let path = |section| Ok(applier.resolve(section)?.1[0].clone());
        sections.iter().map(path).collect()
    }

    /// The new text of the files that `wanted` picks, which it may only edit. Nothing is written.
    pub(crate) fn preview(
        &self,
        root: &Path,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Vec<u8>>, PatchError> {
        let mut applier = Applier::new(root, &|_| None);
        for section in self.sections.as_ref().map_err(PatchError::clone)? {
            let (action, [old, _]) = applier.resolve(section)?;
            if wanted(&old) && action != Action::Modify {
                return Err(PatchError::at(
                    section.line,
                    format!("{old} is to be added, removed or renamed, and a mutant can only edit"),
                ));
            } else if wanted(&old) {
                let plan = applier.plan(section)?;
                applier.unwritten.insert(old, plan.bytes);
            }
        }
        Ok(applier.unwritten)
    }
}

impl<'a> Applier<'a> {
    fn new(root: &'a Path, protection: Protection<'a>) -> Self {
        Self {
            root,
            protection,
            originals: BTreeMap::new(),
            unwritten: BTreeMap::new(),
            applied: Applied::default(),
        }
    }

    fn write(&mut self, plan: Plan) -> io::Result<()> {
        let (action, [old, new]) = (plan.action, plan.paths);
        if !matches!(action, Action::Create | Action::Copy) {
            fs::remove_file(self.root.join(&old))?;
        }
        if action != Action::Delete {
            let path = self.root.join(&new);
            fs::create_dir_all(path.parent().unwrap_or(self.root))?;
            let mut file = fs::File::create_new(path)?;
            io::Write::write_all(&mut file, &plan.bytes)?;
            file.set_permissions(Permissions::from_mode(plan.mode))?;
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
        Ok(())
    }

    fn exists(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// What the section does, and to which paths from the root.
    fn resolve(&self, section: &FilePatch) -> Result<(Action, [String; 2]), PatchError> {
        let written = section.names.each_ref().map(String::as_str);
        let names = match section.action {
            Action::Rename | Action::Copy => written,
            _ => names::unprefixed(self.root, written),
        };
        let [old, new] = names.map(|it| self.allowed(it, section.line));
        let (old, new) = (old?, new?);
        let starts_empty = || {
            let mut rows = section.hunks.iter().flat_map(|it| &it.rows);
            let place = section.hunks.first().map(|it| &it.place);
            matches!(place, Some(Place::Near(Some(0)) | Place::After(_)))
                && rows.all(|it| it.side == Some(Side::Added))
        };
        let action = section.action;
        Ok(match (action, self.exists(&old), self.exists(&new)) {
            // The old name may be a backup's, as in `diff -u queue.cpp.orig queue.cpp`.
            (Action::Modify, _, true) => (action, [new.clone(), new]),
            (Action::Modify, true, false) if section.names[1].starts_with("b/") => {
                (Action::Rename, [old, new])
            }
            (Action::Modify, true, false) => (action, [old.clone(), old]),
            (Action::Modify, false, false) if starts_empty() => (Action::Create, [old, new]),
            (Action::Modify, false, false) => {
                let found = self.completed(new, section.line)?;
                (action, [found.clone(), found])
            }
            _ => (action, [old, new]),
        })
    }

    /// The path of the one file whose path ends in `name`, or `name` if there is none.
    fn completed(&self, name: String, line: usize) -> Result<String, PatchError> {
        let mut found = project_files(self.root);
        found.retain(|it| Path::new(it).ends_with(&name));
        match &found[..] {
            [] => Ok(name),
            [only] => self.allowed(only, line),
            [one, other, ..] => Err(PatchError::at(
                line,
                format!("{name} may be {one} or {other}; give its path from the project's root"),
            )),
        }
    }

    fn allowed(&self, name: &str, line: usize) -> Result<String, PatchError> {
        let path = portable::inside(name).map_err(|cause| PatchError::refusal(line, cause))?;
        if let Some(reason) = (self.protection)(&path) {
            return Err(PatchError::refusal(line, reason));
        }
        for part in Path::new(&path).ancestors().filter(|it| *it != "") {
            let (shown, whole) = (part.display(), self.root.join(part));
            if whole.is_symlink() {
                let cause = format!("{shown} is a link, which may lead out of the project");
                return Err(PatchError::refusal(line, cause));
            } else if part != Path::new(&path) && whole.is_file() {
                return Err(PatchError::at(
                    line,
                    format!("{shown} is a file, not a folder"),
                ));
            }
        }
        Ok(path)
    }

    fn plan(&mut self, section: &FilePatch) -> Result<Plan, PatchError> {
        let (action, paths) = self.resolve(section)?;
        let [old, new] = &paths;
        let fail = |cause: String| Err(PatchError::at(section.line, cause));
        if matches!(action, Action::Create | Action::Rename | Action::Copy) && self.exists(new) {
            return fail(format!("{new} is to be new, but it exists"));
        }
        let (source, mode) = match self.read(old, action) {
            Ok(file) => file,
            Err(cause) => {
                let hint = "a patch's paths start at the project's root";
                return fail(format!("cannot read {old}: {cause}; {hint}"));
            }
        };
        let mut spliced = splice(old, &source, &section.hunks)?;
        let bytes = spliced.bytes;
        if action == Action::Delete && !section.hunks.is_empty() && !bytes.is_empty() {
            return fail(format!("{old} is to be deleted, but it has more lines"));
        }
        // These two change lines that the patch does not show.
        let every_line = || Vec::from_iter((0..bytes.lines().count()).map(|it| (section.line, it)));
        match action {
            Action::Copy => (spliced.removed, spliced.added) = (Vec::new(), every_line()),
            Action::Delete if section.hunks.is_empty() => spliced.removed = every_line(),
            _ => {}
        }
        let mut changes = changes::at(&spliced.removed, Side::Removed, old, &source);
        changes.extend(changes::at(&spliced.added, Side::Added, new, &bytes));
        changes.sort_by_key(|it| it.line);
        self.applied.changes.extend(changes);
        let mode = match section.is_executable {
            Some(true) => mode | 0o111,
            Some(false) => mode & !0o111,
            None => mode,
        };
        Ok(Plan {
            action,
            paths,
            bytes,
            mode,
        })
    }

    /// The content and the mode from which `action` starts.
    fn read(&mut self, name: &str, action: Action) -> io::Result<(Vec<u8>, u32)> {
        if action == Action::Create {
            return Ok((Vec::new(), 0o644));
        }
        let path = self.root.join(name);
        let (now, mode) = (fs::read(&path)?, path.metadata()?.permissions().mode());
        let now = self.unwritten.get(name).cloned().unwrap_or(now);
        let first = self.originals.entry(name.into()).or_insert(now.clone());
        match action {
            Action::Copy => Ok((first.clone(), mode)),
            _ => Ok((now, mode)),
        }
    }
}
