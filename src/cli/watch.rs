//! `mutgrade watch`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use serde_json::json;

use super::cancel_on_signals;
use super::flags::{ScoringArgs, SelectionArgs, print_warnings};
use super::output::{self, FormatArg, Progress, summary};
use crate::cache::have_changed;
use crate::catalog::{self, Catalog};
use crate::config::Config;
use crate::error::{ErrorKind, Result};
use crate::feedback::watch::{self, Memory, News};
use crate::files::own_folder::{REPORT, hide_from_git};
use crate::report::{Flags, Report};
use crate::run::{self, CacheMode, Options};
use crate::sandbox::Cancel;
use crate::workspace::{Observer, Workspace};

/// How many mutants of each kind a round shows as text.
const MAX_SHOWN: usize = 10;

/// Give a new score after each save, with the mutants newly missed and newly detected
///
/// It shares the cache of `run`, and writes the same report. A save during a round starts that round
/// again. Failing tests show a message, and it goes on until Ctrl-C. A file that git ignores starts
/// no round, but an install into the project's node_modules or Python environment does. With
/// --format json, each round is one line.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    scoring: ScoringArgs,
    #[command(flatten)]
    format: FormatArg,
}

/// Shows a round's progress, and the notes that the last round did not have.
struct RoundObserver<'a> {
    progress: Progress,
    said_before: &'a HashSet<String>,
    said: Mutex<HashSet<String>>,
}

impl Observer for RoundObserver<'_> {
    fn note(&self, line: &str) {
        self.said
            .lock()
            .expect("no worker panicked")
            .insert(line.into());
        if !self.said_before.contains(line) {
            self.progress.note(line);
        }
    }

    fn progress(&self, judged: usize, total: usize) {
        self.progress.progress(judged, total);
    }
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let (mut memory, mut said) = (Memory::default(), HashSet::new());
    watch::on_each_save(root, &cancel_on_signals()?, |changed, outdated| {
        let started = Instant::now();
        if !changed.is_empty() {
            output::note(format_args!("\n{}", have_changed(changed)));
        }
        let observer = RoundObserver {
            progress: Progress::of("mutants").with_advice(),
            said_before: &said,
            said: Mutex::default(),
        };
        let outcome = judge(root, &args, &observer, outdated.clone());
        let RoundObserver {
            progress,
            said: said_now,
            ..
        } = observer;
        drop(progress);
        said = said_now.into_inner().expect("no worker panicked");
        let mut line = json!({ "schema": "mutgrade-watch/1", "changed": changed, "seconds": started.elapsed().as_secs_f64() });
        match outcome {
            Err(error) if error.kind() == ErrorKind::Interrupted || outdated.check().is_err() => {
                return Ok(false);
            }
            Err(error) if args.format.is_json() => line["error"] = error.to_string().into(),
            Err(error) => output::error(error),
            Ok((catalog, report)) if args.format.is_json() => {
                let News {
                    summary,
                    newly_missed,
                    newly_detected,
                } = memory.update(&catalog, &report);
                (line["summary"], line["newly_missed"]) = (json!(summary), json!(newly_missed));
                line["newly_detected"] = json!(newly_detected);
            }
            Ok((catalog, report)) => {
                output::styled(|out| write(out, &memory.update(&catalog, &report), &report))?
            }
        }
        if args.format.is_json() {
            output::exact(|out| writeln!(out, "{line}"))?;
        }
        Ok(true)
    })?;
    Ok(ExitCode::SUCCESS)
}

fn judge(
    root: &Path,
    args: &Args,
    observer: &dyn Observer,
    cancel: Cancel,
) -> Result<(Catalog, Report)> {
    let (mut config, mut selection) = args.selection.resolve(root)?;
    args.scoring.override_in(&mut config)?;
    let workspace = Workspace::new(root, &config, observer, cancel);
    run::follow_tests(&workspace, &mut selection)?;
    let catalog = catalog::build(root, &config, &selection)?;
    print_warnings(&catalog, &selection);
    let path = root.join(REPORT);
    Report::check_writable(&path)?;
    hide_from_git(root);
    let options = Options {
        cache: CacheMode::Reuse.or_as_asked(),
        ..Options::default()
    };
    let mut report = run::judge(&workspace, &catalog, options)?;
    report.flags = Flags::between(&Config::load(root)?, &config);
    report.follow(&path);
    report.write(&path)?;
    Ok((catalog, report))
}

fn write(out: &mut dyn Write, news: &News, report: &Report) -> io::Result<()> {
    for (title, mutants) in [
        ("newly missed", &news.newly_missed),
        ("newly detected", &news.newly_detected),
    ] {
        if !mutants.is_empty() {
            writeln!(out, "{title}: {}", mutants.len())?;
        }
        for judged in mutants.iter().take(MAX_SHOWN) {
            output::line(out, format_args!("  {}", summary::one_line(&judged.mutant)))?;
        }
    }
    summary::score(out, report)
}
