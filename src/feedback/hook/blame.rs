//! Tells the gaps that a change has made from those that were there before it.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::catalog::{self, Base, Catalog, Mutant, Overlay, Source};
use crate::error::{ErrorKind, Result};
use crate::report::Report;
use crate::run;
use crate::workspace::Workspace;

/// How long to look for the shortest diff of one file. A longer one only blames more lines.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// `report` without the missed mutants whose code is as it was at `base`, unless the tests detected
/// them there. With it comes how many of those could not be judged there.
pub(super) fn without_old_gaps(
    workspace: &Workspace,
    catalog: &Catalog,
    base: &Base,
    report: Report,
) -> Result<(Report, usize)> {
    let missed = report
        .mutants()
        .iter()
        .filter(|it| it.verdict.status.is_missed());
    let missed = HashSet::<_>::from_iter(missed.map(|it| &it.mutant.id));
    if missed.is_empty() {
        return Ok((report, 0));
    }
    let mut before = catalog.clone();
    before.overlay = old_files(workspace.root, base)?;
    before.mutants.retain(|it| missed.contains(&it.id));
    move_back(&mut before);
    let mut old_gaps = HashSet::<_>::from_iter(before.mutants.iter().map(|it| it.id.clone()));
    // It has its own sandboxes, so that the present baseline is kept for the evidence.
    let apart = Workspace::new(
        workspace.root,
        workspace.config,
        &(),
        workspace.cancel.clone(),
    );
    let unknown = match run::judge_for_agent(&apart, &before, None) {
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(_) => old_gaps.len(),
        Ok(then) => {
            let detected = then
                .mutants()
                .iter()
                .filter(|it| it.verdict.status.is_detected());
            detected.for_each(|it| _ = old_gaps.remove(&it.mutant.id));
            0
        }
    };
    let ids = report.mutants().iter().map(|it| it.mutant.id.clone());
    Ok((
        report.only(&ids.filter(|it| !old_gaps.contains(it)).collect()),
        unknown,
    ))
}

/// Each of the project's files that has changed, as it was.
fn old_files(root: &Path, base: &Base) -> Result<Overlay> {
    let changed = catalog::changed_files(root, base)?;
    let is_file = |name: &&str| !root.join(name).is_dir() && !root.join(name).is_symlink();
    let files = changed.iter().filter_map(|file| {
        let name = file.name().filter(is_file)?;
        let old = (!file.is_new).then(|| base.read(root, name)).flatten();
        Some((name.to_owned(), old.map(Arc::from)))
    });
    Ok(files.collect())
}

/// Gives `catalog` the sources of its overlay, and drops the mutants that had no place in those.
fn move_back(catalog: &mut Catalog) {
    let Catalog {
        sources,
        mutants,
        overlay,
        ..
    } = catalog;
    let now = sources.clone();
    let mut origins = HashMap::new();
    mutants.retain_mut(|mutant| {
        if !overlay.contains_key(&*mutant.file) {
            return true;
        }
        let source = &now[&mutant.file];
        let origin = origins.entry(mutant.file.clone());
        let origin = origin.or_insert_with_key(|it| Origin::of(it, source, overlay));
        origin
            .as_ref()
            .is_some_and(|it| it.move_back(mutant, &source.bytes).is_some())
    });
    sources.retain(|name, _| !overlay.contains_key(&**name));
    for (name, origin) in origins {
        let Source {
            language, macros, ..
        } = &now[&name];
        sources.extend(origin.map(|it| {
            (
                it.name,
                Source::new(language, it.text.to_vec(), macros.clone()),
            )
        }));
    }
    mutants.sort_by_key(|it| (it.file.clone(), it.start_byte));
}

/// The file that a source was, under its own name or another.
struct Origin {
    name: Arc<str>,
    text: Arc<[u8]>,
    /// For each line that is unchanged, its index then, by its index now.
    lines: HashMap<usize, usize>,
}

impl Origin {
    /// A new file was taken from the changed one that had most of its lines, if that is half of them.
    fn of(name: &str, source: &Source, before: &Overlay) -> Option<Self> {
        let compare = |(name, text): (&String, &Option<Arc<[u8]>>)| {
            Some(Self::new(name, text.clone()?, &source.bytes))
        };
        if let Some(own) = before.get_key_value(name).and_then(compare) {
            return Some(own);
        }
        let is_like = |other: &str| Path::new(other).extension() == Path::new(name).extension();
        let others = before.iter().filter(|it| is_like(it.0));
        let nearest = others.filter_map(compare).max_by_key(|it| it.lines.len());
        nearest.filter(|it| 2 * it.lines.len() >= source.bytes.lines().count())
    }

    fn new(name: &str, text: Arc<[u8]>, now: &[u8]) -> Self {
        let [old, new] = [&*text, now].map(|it| Vec::from_iter(it.lines()));
        let diff = capture_diff_slices_deadline(
            Algorithm::Myers,
            &old,
            &new,
            Some(Instant::now() + DIFF_TIME),
        );
        let equal = diff.iter().filter(|it| matches!(it, DiffOp::Equal { .. }));
        let lines = equal
            .flat_map(|it| it.new_range().zip(it.old_range()))
            .collect();
        Self {
            name: name.into(),
            text,
            lines,
        }
    }

    /// `None` if the mutant's code was not there.
    fn move_back(&self, mutant: &mut Mutant, now: &[u8]) -> Option<()> {
        let (code, last) = (
            &now[mutant.start_byte..mutant.end_byte],
            mutant.last_line.max(mutant.line),
        );
        let line = *self.lines.get(&(mutant.line - 1))?;
        (mutant.line - 1..last)
            .zip(line..)
            .all(|(now, then)| self.lines.get(&now) == Some(&then))
            .then_some(())?;
        let column = mutant.start_byte
            - now[..mutant.start_byte]
                .rfind_byte(b'\n')
                .map_or(0, |it| it + 1);
        let lines_before = self.text.lines_with_terminator().take(line);
        let start = lines_before.map(<[u8]>::len).sum::<usize>() + column;
        self.text.get(start..)?.starts_with(code).then_some(())?;
        (mutant.start_byte, mutant.end_byte) = (start, start + code.len());
        (mutant.file, mutant.line) = (self.name.clone(), line + 1);
        mutant.context = 0..self.text.len();
        Some(())
    }
}
