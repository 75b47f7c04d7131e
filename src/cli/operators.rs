//! `mutgrade operators`: the operators, sets and filters, and the reference page made from them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::Style;
use serde::Serialize;

use super::diff::harmless;
use super::output;
use crate::catalog::examples;
use crate::catalog::filter::{self, Filter};
use crate::catalog::instruction::span;
use crate::catalog::operator::Operator;
use crate::catalog::sets::{self, Choice, Set};
use crate::config::Config;
use crate::error::Result;
use crate::language;

const SCHEMA: &str = "mutgrade-operators/1";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Run each operator's examples, and exit with 1 if one fails
    #[arg(long, conflicts_with = "format")]
    check: bool,
    /// Only these sets or operators; `custom` is the project's own
    #[arg(value_name = "SET", value_delimiter = ',')]
    names: Vec<String>,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For people.
    #[default]
    Text,
    /// For programs.
    Json,
    /// The reference page, with examples.
    Markdown,
}

#[derive(Serialize)]
struct Reference<'a> {
    schema: &'static str,
    sets: &'a [Set],
    operators: Vec<Entry<'a>>,
    filters: &'a [Filter],
}

/// One operator, in all its languages.
#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    summary: &'a str,
    sets: Vec<&'a str>,
    languages: Vec<&'a str>,
    examples: BTreeMap<&'a str, &'a BTreeMap<String, Vec<String>>>,
}

pub(super) fn execute(args: Args) -> Result<ExitCode> {
    let root = Path::new(".");
    let mut config = Config::load(root)?;
    config.operators = args.names;
    let choose = if config.operators.is_empty() {
        Choice::everything
    } else {
        Choice::new
    };
    let choice = choose(root, &config)?;
    if args.check {
        return check(&choice);
    }
    let operators: Vec<_> = language::families()
        .iter()
        .flat_map(|it| choice.operators(it))
        .collect();
    let reference = Reference {
        schema: SCHEMA,
        sets: sets::all(),
        operators: choice
            .names()
            .filter_map(|name| entry(name, &operators))
            .collect(),
        filters: filter::all(),
    };
    match args.format {
        Format::Text => output::styled(|out| write_text(out, &reference))?,
        Format::Json => output::json(&reference)?,
        Format::Markdown => output::exact(|out| write_markdown(out, &reference))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn check(choice: &Choice) -> Result<ExitCode> {
    let (mut faults, mut count) = (Vec::new(), 0);
    for family in language::families() {
        for operator in choice.operators(family) {
            let named = |fault| harmless(&format!("{}/{}: {fault}", family.name, operator.name));
            faults.extend(examples::check(family, &operator)?.into_iter().map(named));
            count += operator.examples.len();
        }
    }
    output::styled(|out| {
        faults
            .iter()
            .try_for_each(|fault| writeln!(out, "{fault}"))?;
        writeln!(out, "examples: {count}, faults: {}", faults.len())
    })?;
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}

fn entry<'a>(name: &'a str, operators: &'a [Arc<Operator>]) -> Option<Entry<'a>> {
    let forms: Vec<_> = operators.iter().filter(|it| &*it.name == name).collect();
    let served = language::all()
        .iter()
        .filter(|it| forms.iter().any(|form| form.family == it.family.name));
    let mut languages: Vec<_> = served.map(|it| it.name).collect();
    languages.dedup();
    let sets = sets::all()
        .iter()
        .filter(|set| set.operators.iter().any(|it| it == name));
    Some(Entry {
        name,
        summary: &forms.first()?.summary,
        sets: sets.map(|it| it.name.as_str()).collect(),
        languages,
        examples: forms.iter().map(|it| (it.family, &it.examples)).collect(),
    })
}

fn write_text(out: &mut dyn Write, reference: &Reference) -> io::Result<()> {
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    writeln!(out, "{bold}Sets{bold:#} (--operators)")?;
    for set in reference.sets {
        writeln!(out, "  {:<20} {}", set.name, set.summary)?;
    }
    writeln!(out, "\n{bold}Operators{bold:#} (--operators)")?;
    for entry in &reference.operators {
        let sets = if entry.sets.is_empty() {
            "custom".into()
        } else {
            entry.sets.join(", ")
        };
        writeln!(
            out,
            "  {:<20} {}",
            harmless(entry.name),
            harmless(entry.summary)
        )?;
        writeln!(
            out,
            "  {:<20} {dim}{sets}; {}{dim:#}",
            "",
            entry.languages.join(", ")
        )?;
    }
    writeln!(out, "\n{bold}Filters{bold:#} (--no-filter)")?;
    for filter in reference.filters.iter().filter(|it| !it.fixed) {
        writeln!(out, "  {:<20} {}", filter.name, filter.summary)?;
    }
    Ok(())
}

fn write_markdown(out: &mut dyn Write, reference: &Reference) -> io::Result<()> {
    writeln!(out, "# Operators\n")?;
    writeln!(
        out,
        "`mutgrade operators --format markdown` writes this page from `operators/`."
    )?;
    writeln!(
        out,
        "JavaScript's operators serve TypeScript, JSX and TSX too."
    )?;
    writeln!(
        out,
        "See also [the catalog](catalog.md), [your own operators](custom-operators.md) and"
    )?;
    writeln!(out, "[what other tools mutate](operators-compared.md).\n")?;
    writeln!(
        out,
        "## Sets\n\n| Set | Operators | Purpose |\n|---|---|---|"
    )?;
    for set in reference.sets {
        writeln!(
            out,
            "| `{}` | {} | {} |",
            set.name,
            set.operators.len(),
            set.summary
        )?;
    }
    writeln!(
        out,
        "\n## Filters\n\n| Filter | Leaves out | Can be turned off |\n|---|---|---|"
    )?;
    for filter in reference.filters {
        let optional = if filter.fixed { "no" } else { "yes" };
        writeln!(
            out,
            "| `{}` | {} | {optional} |",
            filter.name, filter.summary
        )?;
    }
    let cell = |code: &String| span(&code.replace('\n', "⏎").replace('|', "\\|"));
    for entry in &reference.operators {
        writeln!(out, "\n## {}\n\n{}", entry.name, entry.summary)?;
        if !entry.sets.is_empty() {
            writeln!(out, "In `{}`.", entry.sets.join("`, `"))?;
        }
        writeln!(out, "\n| Language | Code | Mutants |\n|---|---|---|")?;
        for (family, examples) in &entry.examples {
            for (code, forms) in *examples {
                let forms = forms.iter().map(cell).collect::<Vec<_>>().join("<br>");
                let forms = if forms.is_empty() { "none" } else { &forms };
                writeln!(out, "| {family} | {} | {forms} |", cell(code))?;
            }
        }
    }
    Ok(())
}
