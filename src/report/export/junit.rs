//! JUnit XML: a suite for each module, and a test case for each mutant, which fails if it was missed.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::view::{Module, Shown};
use super::{View, wording};
use crate::report::Summary;
use crate::text::printable::{harmless, harmless_lines};
use crate::verdict::Status;

type Xml<'a> = Writer<&'a mut dyn Write>;

/// The name of the whole, and of the suite that tells of the run itself.
const NAME: &str = "mutgrade";

/// `prefix` is the project's folder in its repository.
pub(crate) fn write(out: &mut dyn Write, view: &View, prefix: &str) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let (own, all) = (counts_of_run(view), counts(view.report.summary()));
    let totals = std::array::from_fn(|it| own[it] + all[it]);
    group(&mut xml, "testsuites", NAME, totals, |xml| {
        run(xml, view)?;
        view.modules.iter().try_for_each(|(file, module)| {
            group(xml, "testsuite", file, counts(&module.summary), |xml| {
                cases(xml, file, prefix, module)
            })
        })
    })?;
    writeln!(xml.get_mut())
}

/// Tests, failures, errors and skipped.
fn counts(summary: &Summary) -> [usize; 4] {
    let all = summary.count_if(|_| true);
    let errors = summary.count_if(Status::fails_gate);
    let failures = summary.count_if(Status::is_missed);
    [all, failures, errors, all - summary.counted() - errors]
}

fn group<'a>(
    xml: &mut Xml<'a>,
    element: &str,
    name: &str,
    counts: [usize; 4],
    content: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
) -> io::Result<()> {
    let counts = counts.map(|it| it.to_string());
    let names = ["tests", "failures", "errors", "skipped"].into_iter();
    xml.create_element(element)
        .with_attribute(("name", &*harmless(name)))
        .with_attributes(names.zip(counts.iter().map(String::as_str)))
        .write_inner_content(content)
        .map(drop)
}

/// The case that the run itself gets. One that stopped early must not look green, and CI servers
/// take a file with no case at all for a fault.
fn case_of_run(view: &View) -> Option<(&'static str, Status)> {
    match view.report.complete {
        false => Some(("the run is complete", Status::Error)),
        true if view.modules.is_empty() => Some(("there are mutants to judge", Status::Ignored)),
        true => None,
    }
}

fn counts_of_run(view: &View) -> [usize; 4] {
    match case_of_run(view) {
        None => [0; 4],
        Some((_, Status::Error)) => [1, 0, 1, 0],
        Some(_) => [1, 0, 0, 1],
    }
}

/// The notes, if there are any.
fn run(xml: &mut Xml, view: &View) -> io::Result<()> {
    let notes = view.notes();
    let Some(first) = notes.first() else {
        return Ok(());
    };
    group(xml, "testsuite", NAME, counts_of_run(view), |xml| {
        if let Some((name, status)) = case_of_run(view) {
            case(
                xml,
                &[("classname", NAME), ("name", name)],
                status,
                first,
                "",
            )?;
        }
        let text = Vec::from_iter(notes.iter().map(|it| harmless(it))).join("\n");
        let element = xml.create_element("system-out");
        element.write_text_content(BytesText::new(&text)).map(drop)
    })
}

fn cases(xml: &mut Xml, file: &str, prefix: &str, module: &Module) -> io::Result<()> {
    let (file, path) = (harmless(file), harmless(&format!("{prefix}{file}")));
    for shown in &module.shown {
        let (mutant, status) = (&shown.judged.mutant, shown.judged.verdict.status);
        // With no line in it, so that a CI server can follow the case from run to run.
        let name = match &*mutant.scope {
            "" => format!("{} [{}]", mutant.operator, mutant.id),
            scope => format!("{} in {scope} [{}]", mutant.operator, mutant.id),
        };
        let (name, line) = (harmless(&name), mutant.line.to_string());
        let mut attributes = vec![("classname", &*file), ("name", &name), ("file", &path)];
        attributes.extend(shown.span.map(|_| ("line", &*line)));
        let (message, details) = account(shown);
        case(xml, &attributes, status, &message, &details)?;
    }
    for (index, status) in module.held_out.iter().enumerate() {
        let name = format!("held-out mutant {}", index + 1);
        let attributes = [("classname", &*file), ("name", &name)];
        case(xml, &attributes, *status, &status.to_string(), "")?;
    }
    Ok(())
}

/// The message and the details of a case that does not pass.
fn account(shown: &Shown) -> (String, String) {
    let (mutant, verdict) = (&shown.judged.mutant, &shown.judged.verdict);
    match verdict.status {
        status if status.is_detected() => Default::default(),
        status if status.is_missed() || status.fails_gate() => {
            let place = format!("{}:{}:{}", mutant.file, mutant.line, mutant.column);
            let output = verdict.printed().to_owned();
            let parts = [harmless(&place), shown.message(), shown.diff(), output];
            (shown.headline(), parts.join("\n").trim_end().into())
        }
        status => match wording::explanation(shown.judged) {
            Some(reason) => (format!("{status}: {reason}"), String::new()),
            None => (status.to_string(), String::new()),
        },
    }
}

fn case(
    xml: &mut Xml,
    attributes: &[(&str, &str)],
    status: Status,
    message: &str,
    details: &str,
) -> io::Result<()> {
    let case = xml.create_element("testcase");
    let case = case.with_attributes(attributes.iter().copied());
    let outcome = match status {
        _ if status.is_detected() => return case.write_empty().map(drop),
        _ if status.is_missed() => "failure",
        _ if status.fails_gate() => "error",
        _ => "skipped",
    };
    let content = |xml: &mut Xml| {
        let kind = status.to_string();
        xml.create_element(outcome)
            .with_attribute(("message", message))
            .with_attributes((outcome != "skipped").then_some(("type", &*kind)))
            .write_text_content(BytesText::new(&harmless_lines(details)))
            .map(drop)
    };
    case.write_inner_content(content).map(drop)
}
