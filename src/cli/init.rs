//! `mutgrade init`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use super::flags::shell_line;
use super::output::{self, FormatArg, harmless};
use crate::catalog::{self, Selection};
use crate::config::{Config, FILE_NAME};
use crate::error::{Error, Result};
use crate::files::whole_file;
use crate::project::Commands;
use crate::text::phrase::counted;

const SCHEMA: &str = "mutgrade-init/1";

/// These are comments, because a list of today's folders would silently skip any added later.
const OPTIONS: &str = r#"
# Without these, every source file is mutated with the default operators, and any score passes.
# mutate = ["src/**"]
# exclude = ["src/legacy/**"]
# operators = ["core"]
# min_score = 80
"#;

/// Write the detected commands to mutgrade.toml
///
/// It runs no test, and `run` works without the file. The file only ends detection, so a project in
/// two languages then runs both suites even for a PATH in one. With nothing to mutate or no way to
/// test, it writes nothing and exits 2.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell command that runs the tests [default: detected]
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    test: Option<String>,
    /// A shell command to run before the tests
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    build: Option<String>,
    /// A shell command to run once in each sandbox, before the build [default: detected]
    #[arg(long, value_name = "CMD", value_parser = shell_line)]
    configure: Option<String>,
    /// Replace an existing mutgrade.toml; none of its settings are kept
    #[arg(long)]
    force: bool,
    /// Print the file, and write nothing
    #[arg(long, conflicts_with = "force")]
    dry_run: bool,
    #[command(flatten)]
    format: FormatArg,
}

#[derive(Serialize)]
struct Found<'a> {
    schema: &'static str,
    written: bool,
    mutants: usize,
    files: usize,
    languages: BTreeSet<&'a str>,
    configure: Option<&'a str>,
    build: Option<&'a str>,
    test: &'a str,
    detected_from: Option<&'a str>,
    /// What the settings of StrykerJS or mutmut leave out, which the new file would else bring back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exclude: Vec<&'a str>,
}

pub(super) fn execute(root: &Path, args: Args) -> Result<ExitCode> {
    let path = root.join(FILE_NAME);
    if !args.force && !args.dry_run && path.symlink_metadata().is_ok() {
        return Err(write_error(io::ErrorKind::AlreadyExists.into()));
    }
    let mut config = Config::default();
    (config.test, config.build, config.configure) = (args.test, args.build, args.configure);
    let catalog = catalog::build(root, &config, &Selection::default())?;
    catalog.warnings.iter().for_each(output::warning);
    let commands = Commands::of(root, &config, &catalog)?;
    let found = Found {
        schema: SCHEMA,
        written: !args.dry_run,
        mutants: catalog.mutants.len(),
        files: catalog.sources.len(),
        languages: catalog.mutants.iter().map(|it| &*it.language).collect(),
        configure: commands.configure.as_deref(),
        build: commands.build.as_deref(),
        test: &commands.test.given,
        detected_from: commands.detected_from.as_deref(),
        exclude: Vec::from_iter(catalog.not_chosen().into_iter().filter_map(Path::to_str)),
    };
    let text = found.settings();
    if found.written {
        write(&path, &text, args.force).map_err(write_error)?;
    }
    match args.dry_run && !args.format.is_json() {
        true => output::exact(|out| out.write_all(text.as_bytes()))?,
        false => args.format.print(&found, |out| found.describe(out))?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Found<'_> {
    fn commands(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = [
            ("configure", self.configure),
            ("build", self.build),
            ("test", Some(self.test)),
        ];
        all.into_iter().filter_map(|(key, line)| Some((key, line?)))
    }

    fn settings(&self) -> String {
        let origin = |file| format!("# Found from {}.\n", harmless(file));
        let origin = self.detected_from.map(origin).unwrap_or_default();
        let setting = |(key, line)| format!("{key} = {}\n", toml::Value::from(line));
        let commands = String::from_iter(self.commands().map(setting));
        let exclude = match &self.exclude[..] {
            [] => String::new(),
            all => format!(
                "\n# Left out by the settings of StrykerJS or mutmut.\nexclude = {}\n",
                toml::Value::from(all.to_vec())
            ),
        };
        format!("version = 1\n\n{origin}{commands}{exclude}{OPTIONS}")
    }

    fn describe(&self, out: &mut dyn Write) -> io::Result<()> {
        let languages = Vec::from_iter(self.languages.iter().copied()).join(", ");
        let (mutants, files) = (self.mutants, counted(self.files, "file"));
        writeln!(out, "mutants: {mutants} in {files} ({languages})")?;
        for (key, line) in self.commands() {
            writeln!(out, "{key}: {}", harmless(line))?;
        }
        writeln!(out, "{FILE_NAME} written; `mutgrade run` gives the score")
    }
}

/// The file appears whole or not at all, and a link of its name is replaced, not followed.
fn write(path: &Path, text: &str, replace: bool) -> io::Result<()> {
    let file = whole_file::draft(path, |out| out.write_all(text.as_bytes()))?;
    match replace {
        true => file.persist(path)?,
        false => file.persist_noclobber(path)?,
    };
    Ok(())
}

fn write_error(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::AlreadyExists => Error::usage(
            format!("{FILE_NAME} is already there"),
            "`--dry-run` shows what would take its place, and `--force` replaces it",
        ),
        _ => Error::usage(
            format!("cannot write {FILE_NAME}: {cause}"),
            "make it a file that you may write, or print it with `--dry-run`",
        ),
    }
}
