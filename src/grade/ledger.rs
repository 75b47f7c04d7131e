//! The ledger: a CSV file that gains one row for each grading.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Audit, Grading, Layer};
use crate::error::{Error, Result};
use crate::text::printable::no_formula;

const SCHEMA: &str = "mutgrade-ledger/1";
const HEADER: &str = "date,case,lock_hash,patch_hash,lock,apply,compile,diff,behavior,\
                      case_mutants_killed,case_mutants_total,grade,patch,schema";

pub(super) struct Ledger {
    path: PathBuf,
    lock_hash: String,
}

impl Ledger {
    /// Fails now, before any work is done, if rows could not be added.
    pub(super) fn open(path: &Path, lock_hash: String) -> Result<Self> {
        let path = path.to_owned();
        let ledger = Self { path, lock_hash };
        ledger.append(&[])?;
        Ok(ledger)
    }

    /// Adds the row of a grading, of an audit, or of a grading on a case that was audited.
    pub(super) fn add(
        &self,
        case: &str,
        grading: Option<&Grading>,
        audit: Option<&Audit>,
    ) -> Result<()> {
        let of_patch = |cell: &dyn Fn(&Grading) -> String| grading.map(cell).unwrap_or_default();
        let judged = audit.filter(|it| !it.case_mutants.is_empty());
        let grade = grading.map(|it| it.grade).or(audit.map(|it| it.grade));
        let mut cells = vec![
            format!("{:.0}", jiff::Timestamp::now()),
            case.into(),
            self.lock_hash.clone(),
            of_patch(&|it| it.patch_hash.clone()),
        ];
        cells.extend(Layer::ALL.map(|layer| of_patch(&|it| it.layers[&layer].grade.to_string())));
        cells.extend([
            judged.map(|it| it.killed.to_string()).unwrap_or_default(),
            judged.map(|it| it.total.to_string()).unwrap_or_default(),
            grade.map(|it| it.to_string()).unwrap_or_default(),
            of_patch(&|it| it.patch.clone()),
            SCHEMA.into(),
        ]);
        self.append(&cells)
    }

    /// Each call opens the file again, so that its lock holds against threads as well as processes.
    fn append(&self, cells: &[String]) -> Result<()> {
        let append = || -> io::Result<()> {
            std::fs::create_dir_all(self.path.parent().unwrap_or(Path::new("")))?;
            let mut options = OpenOptions::new();
            options.read(true).append(true).create(true);
            let mut file = options.open(&self.path)?;
            file.lock()?;
            let written = write_row(&mut file, cells);
            // A process that another thread has just forked would keep the lock past the close.
            file.unlock().and(written)
        };
        append().map_err(|cause| {
            Error::usage(
                format!("cannot add to the ledger {}: {cause}", self.path.display()),
                "give `--ledger` a new file, or one that mutgrade wrote",
            )
        })
    }
}

fn write_row(file: &mut File, cells: &[String]) -> io::Result<()> {
    let mut row = csv::Writer::from_writer(preamble(file)?.into_bytes());
    if !cells.is_empty() {
        row.write_record(cells.iter().map(|it| escaped(it)))?;
    }
    file.write_all(&row.into_inner().map_err(io::Error::other)?)
}

/// What the file lacks before a row can follow: its header, or the end of its last line.
fn preamble(file: &File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let mut head = vec![0; length.min(1024) as usize];
    file.read_exact_at(&mut head, 0)?;
    let Some(first) = crate::text::lines::without_bom(&head).lines().next() else {
        return Ok(format!("{HEADER}\n"));
    };
    if first.replace("\"", "") != HEADER.as_bytes() {
        return Err(io::Error::other(format!(
            "its first line is not `{HEADER}`"
        )));
    }
    let mut last = [0];
    file.read_exact_at(&mut last, length - 1)?;
    Ok(if last == *b"\n" { "" } else { "\n" }.into())
}

fn escaped(cell: &str) -> String {
    no_formula(&cell.replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        let cells = ["=1+1", "\t@SUM(A1)", "x;-2", "a\n=b", "two-producers"];
        let expected = ["'=1+1", "' @SUM(A1)", "x;'-2", "a =b", "two-producers"];
        assert_eq!(cells.map(escaped), expected);
    }
}
