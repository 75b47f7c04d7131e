//! One page that needs no other file: mutation-testing-elements, and the report as its data.

use std::io::{self, Write};

use base64::prelude::*;
use quick_xml::escape::escape;
use sha2::{Digest, Sha256};

use super::{View, notes, stryker, wording};
use crate::text::printable::harmless;

const PAGE: &str = include_str!("page.html");
const START: &str = include_str!("start.js");
const VIEWER: &str = include_str!("../../../../vendor/mutation-testing-elements/viewer.js");
const LICENCES: &str = include_str!("../../../../vendor/mutation-testing-elements/LICENSES.txt");

pub(crate) fn write(out: &mut dyn Write, view: &View) -> io::Result<()> {
    let summary = view.report.summary();
    let paragraphs = |out: &mut dyn Write, class: &str, texts: Vec<String>| {
        (texts.iter()).try_for_each(|it| writeln!(out, "<p{class}>{}</p>", escape(harmless(it))))
    };
    // Each hole is filled as it is reached, so no text of the user's is searched for holes.
    for (index, piece) in PAGE.split("@@").enumerate() {
        match piece {
            _ if index % 2 == 0 => out.write_all(piece.as_bytes())?,
            "scripts" => write!(out, "{} {}", allowed(VIEWER), allowed(START))?,
            "score" => write!(out, "{}", wording::score(summary))?,
            "counts" => write!(out, "{}", wording::counts(summary))?,
            "warnings" => paragraphs(out, " class=\"warning\"", view.warnings())?,
            "remarks" => paragraphs(out, "", notes::remarks(view.report))?,
            "licences" => write!(out, "{}", escape(LICENCES))?,
            "report" => stryker::write(&mut InScript(out), view)?,
            "viewer" => out.write_all(VIEWER.as_bytes())?,
            "start" => out.write_all(START.as_bytes())?,
            _ => unreachable!("page.html has the unknown hole {piece}"),
        }
    }
    Ok(())
}

/// How a Content Security Policy names a script that may run.
fn allowed(script: &str) -> String {
    format!(
        "'sha256-{}'",
        BASE64_STANDARD.encode(Sha256::digest(script))
    )
}

/// Writes JSON with no `<`, which could end its element. JSON has one only inside a string.
struct InScript<'a>(&'a mut dyn Write);

impl Write for InScript<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (index, piece) in bytes.split(|it| *it == b'<').enumerate() {
            if index > 0 {
                self.0.write_all(br"\u003c")?;
            }
            self.0.write_all(piece)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
