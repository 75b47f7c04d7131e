//! Writing a file out with its mutants behind the switch.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use super::{Bypass, FilePlan, Shape, SwitchedMutant};
use crate::text::lines::bom_length;

const TURN: &str = " MUTGRADE_TURN ";

/// How the lines of a rendering are numbered.
#[derive(Clone, Copy)]
pub(in crate::engine::cpp) enum Numbering<'a> {
    /// As in the original, for `__LINE__`.
    Original,
    /// As they come and under this file name, so that a diagnostic shows which copy it is about.
    Draft(&'a str),
}

/// What some lines of a draft hold.
#[derive(Clone)]
pub(in crate::engine::cpp) enum Owner {
    /// The file's own text, from this line on.
    Original(usize),
    /// The mutated copy for this mutant.
    Copy(usize),
    /// What joins these mutants' copies to the original.
    Glue(Vec<usize>),
    /// The bypass of the function that starts here.
    Bypass(usize),
    /// The check that it cannot matter how the function that starts here returns its object.
    Elision(usize),
}

pub(in crate::engine::cpp) struct Rendering {
    pub text: Vec<u8>,
    /// Each owner after its first line, in order.
    owners: Vec<(usize, Owner)>,
}

impl Rendering {
    /// What this line of a draft holds.
    pub fn owner(&self, line: usize) -> Option<Owner> {
        let before = self.owners.partition_point(|it| it.0 <= line);
        Some(match self.owners[..before].last()? {
            (first, Owner::Original(start)) => Owner::Original(start + line - first),
            (_, other) => other.clone(),
        })
    }
}

/// From the outermost to the innermost, where two cover the same bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wrapping {
    /// Of the function that starts here.
    Bypass(usize),
    /// A check after the declaration of the object with this name.
    Elision {
        function: usize,
        name: (usize, usize),
    },
    Operand,
    Region(Shape),
}

struct Site {
    range: Range<usize>,
    wrapping: Wrapping,
    mutants: Vec<usize>,
}

impl FilePlan<'_> {
    pub fn render(&self, header: &Path, lines: Numbering) -> Rendering {
        let (text, owners) = (self.text.to_vec(), Vec::new());
        if self.switched.is_empty() {
            return Rendering { text, owners };
        }
        // A module may include a header only between `module;` and its own declaration.
        let start = bom_length(self.text);
        let module = super::text::module_start(&self.text[start..]);
        let opening = module.map_or("", |_| "module;\n");
        let mut text = format!("{opening}#include \"{}\"", header.display());
        if let Numbering::Draft(name) = lines {
            text += &format!("\n#line {} \"{name}\"", text.lines().count() + 2);
        }
        let mut writer = Writer {
            plan: self,
            lines,
            line: text.lines().count(),
            done: start + module.unwrap_or(0),
            out: Rendering {
                text: text.into_bytes(),
                owners,
            },
        };
        let mut open: Vec<Site> = Vec::new();
        for site in self.sites() {
            while let Some(outer) = open.pop_if(|it| it.range.end <= site.range.start) {
                writer.close(&outer);
            }
            writer.open(&site);
            open.push(site);
        }
        open.iter().rev().for_each(|site| writer.close(site));
        writer.original(self.text.len());
        writer.out
    }

    /// In the order in which they open. Any two are nested or apart.
    fn sites(&self) -> impl Iterator<Item = Site> {
        let mut sites: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (&mutant, switched) in &self.switched {
            let region = switched.region();
            let operand = region.operand.as_ref().map(|it| (it, Wrapping::Operand));
            for (range, wrapping) in operand
                .into_iter()
                .chain([(&region.range, Wrapping::Region(region.shape))])
            {
                let key = (range.start, Reverse(range.end), wrapping);
                sites.entry(key).or_default().push(mutant);
            }
        }
        for (function, Bypass { inside, .. }, mutants) in self.bypassed() {
            let key = (
                inside.start,
                Reverse(inside.end),
                Wrapping::Bypass(function),
            );
            sites.insert(key, mutants);
        }
        for (&function, elision) in &self.elisions {
            for (declaration, name) in &elision.locals {
                let (at, name) = (declaration.end, (name.start, name.end));
                sites.insert(
                    (at, Reverse(at), Wrapping::Elision { function, name }),
                    Vec::new(),
                );
            }
        }
        sites
            .into_iter()
            .map(|((start, Reverse(end), wrapping), mutants)| Site {
                range: start..end,
                wrapping,
                mutants,
            })
    }

    /// `range`, counting the turns of each loop whose body starts after its first byte.
    fn counted(&self, range: Range<usize>) -> Vec<u8> {
        let (mut text, mut done) = (Vec::new(), range.start);
        for &body in within(&self.loops, &range) {
            text.extend([&self.text[done..body], TURN.as_bytes()].concat());
            done = body;
        }
        text.extend(&self.text[done..range.end]);
        text
    }
}

/// Those of the sorted `places` that are after the start of `range`, up to and at its end.
fn within<'a>(places: &'a [usize], range: &Range<usize>) -> &'a [usize] {
    let up_to = |limit: usize| places.partition_point(|&it| it <= limit);
    &places[up_to(range.start)..up_to(range.end)]
}

struct Writer<'a> {
    plan: &'a FilePlan<'a>,
    lines: Numbering<'a>,
    out: Rendering,
    /// The number of the last line written, in a draft.
    line: usize,
    /// How much of the original has been written.
    done: usize,
}

impl Writer<'_> {
    /// Writes `text` on lines of its own, the first of which stands for the line of byte `at`.
    fn piece(&mut self, owner: Owner, at: usize, text: &[u8]) {
        if let Numbering::Original = self.lines {
            let directive = format!("\n#line {}", self.plan.lines.line(at));
            self.out.text.extend(directive.bytes());
        }
        self.out.owners.push((self.line + 1, owner));
        self.line += 1 + text.find_iter("\n").count();
        self.out.text.push(b'\n');
        self.out.text.extend(text);
    }

    /// Writes the original up to `end`. A skipped `#if` arm skips our `#line` directives too,
    /// so a new piece starts after each arm.
    fn original(&mut self, end: usize) {
        let plan = self.plan;
        for &stop in within(&plan.arm_ends, &(self.done..end))
            .iter()
            .chain([&end])
        {
            if self.done < stop {
                let owner = Owner::Original(plan.lines.line(self.done));
                self.piece(owner, self.done, &plan.counted(self.done..stop));
                self.done = stop;
            }
        }
    }

    fn glue(&mut self, mutants: &[usize], text: impl AsRef<[u8]>) {
        self.piece(Owner::Glue(mutants.to_vec()), self.done, text.as_ref());
    }

    fn open(&mut self, site: &Site) {
        self.original(site.range.start);
        let Site { mutants, range, .. } = site;
        let shape = match site.wrapping {
            Wrapping::Region(shape) => shape,
            Wrapping::Bypass(function) => return self.bypass(function, site),
            Wrapping::Elision { function, name } => {
                let check = [b"MUTGRADE_TRIVIAL(", &self.plan.text[name.0..name.1], b")"];
                return self.piece(Owner::Elision(function), self.done, &check.concat());
            }
            Wrapping::Operand => {
                let on = |it: usize| self.on(it, self.plan.reach_flag(it));
                let probes = mutants.iter().map(|&it| format!("(void){}, ", on(it)));
                return self.glue(mutants, format!("({}", String::from_iter(probes)));
            }
        };
        match shape {
            Shape::Statement => self.glue(mutants, "{"),
            Shape::Condition | Shape::Effect | Shape::Value => self.glue(mutants, "("),
            Shape::Tail | Shape::Call | Shape::Inline => {}
        }
        for &mutant in mutants {
            self.copy(mutant, shape, site);
        }
        match shape {
            Shape::Tail | Shape::Statement => self.glue(mutants, "{"),
            Shape::Condition | Shape::Value => self.glue(mutants, "("),
            Shape::Effect => self.glue(mutants, "(void)("),
            // A name or a `case` that is there twice does not compile, and a larger region follows.
            Shape::Call | Shape::Inline
                if self.plan.switched[&mutants[0]].region().may_be_macro =>
            {
                let call = &self.plan.text[range.clone()];
                self.glue(mutants, [b"if (0) {", call, call, b"}"].concat());
            }
            Shape::Call | Shape::Inline => {}
        }
    }

    fn bypass(&mut self, function: usize, Site { range, mutants, .. }: &Site) {
        let (first, last) = (mutants[0], mutants[mutants.len() - 1]);
        let labels = local_labels(&self.plan.bypasses[&function].labels);
        let opening = format!("if (MUTGRADE_ELSEWHERE({first}, {last})) {{{labels}");
        let copy = self.plan.counted(range.clone());
        let text = [opening.as_bytes(), &copy, b"\n} else {"].concat();
        self.piece(Owner::Bypass(function), range.start, &text);
    }

    fn on(&self, mutant: usize, flag: usize) -> String {
        match self.plan.switched[&mutant].is_constexpr {
            true => format!("mutgrade_on({flag})"),
            false => format!("MUTGRADE_ON({flag})"),
        }
    }

    fn copy(&mut self, mutant: usize, shape: Shape, site: &Site) {
        let (plan, range) = (self.plan, &site.range);
        let switched @ SwitchedMutant { edit, .. } = &plan.switched[&mutant];
        let before = plan.counted(range.start..edit.range.start);
        let copy = [
            before,
            edit.text.clone(),
            plan.counted(edit.range.end..range.end),
        ]
        .concat();
        let on = self.on(mutant, mutant);
        let (opening, closing) = match shape {
            Shape::Tail | Shape::Statement => {
                let labels = local_labels(&switched.region().labels);
                (format!("if ({on}) {{{labels}"), "} else".to_owned())
            }
            // The jump does not compile if the original declares an object.
            Shape::Call => (format!("if ({on}) {{"), format!("goto {}; }}", label(site))),
            Shape::Inline => (
                format!("if (!{on}) goto mutgrade_past_{mutant};"),
                format!("goto {}; mutgrade_past_{mutant}:;", label(site)),
            ),
            Shape::Condition => (format!("{on} ? (("), ") ? 1 : 0) :".to_owned()),
            Shape::Effect => (format!("{on} ? (void)("), ") :".to_owned()),
            Shape::Value => (format!("{on} ? ("), ") :".to_owned()),
        };
        self.glue(&[mutant], opening);
        if shape == Shape::Value && !switched.region().is_text {
            let original = &plan.text[range.clone()];
            self.glue(
                &[mutant],
                [b"MUTGRADE_ALIKE((", &copy[..], b"), (", original, b")),"].concat(),
            );
        }
        self.piece(Owner::Copy(mutant), range.start, &copy);
        // A compiler may blame the token after an expression for what is wrong in it.
        let is_expression = shape >= Shape::Condition;
        let owner = if is_expression {
            Owner::Copy(mutant)
        } else {
            Owner::Glue(vec![mutant])
        };
        self.piece(owner, range.start, closing.as_bytes());
    }

    fn close(&mut self, site: &Site) {
        self.original(site.range.end);
        let text = match site.wrapping {
            Wrapping::Bypass(function) => {
                return self.piece(Owner::Bypass(function), self.done, b"}");
            }
            Wrapping::Elision { .. } => return,
            Wrapping::Operand => ")".to_owned(),
            Wrapping::Region(Shape::Tail) => "}".to_owned(),
            Wrapping::Region(Shape::Statement) => "}}".to_owned(),
            Wrapping::Region(Shape::Call | Shape::Inline) => format!("{}:;", label(site)),
            Wrapping::Region(Shape::Condition) => ") ? 1 : 0)".to_owned(),
            Wrapping::Region(Shape::Effect | Shape::Value) => "))".to_owned(),
        };
        self.glue(&site.mutants, text);
    }
}

fn local_labels(names: &[String]) -> String {
    names.iter().map(|it| format!(" __label__ {it};")).collect()
}

fn label(site: &Site) -> String {
    format!("mutgrade_after_{}", site.mutants[0])
}
