//! Mutant schemata: which mutants of a file fit behind a switch, and the text that holds them all.

mod bypass;
mod capture;
mod edit;
mod elision;
mod region;
mod render;
mod search;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod unset;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::switch::Flag;
use crate::catalog::{Mutant, Source};
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;
use crate::text::lines::{Lines, bom_length};
use bypass::Bypass;
use elision::Elision;
pub(super) use region::{Region, Shape};
pub(super) use render::{Numbering, Owner, Rendering};

/// A file's copies may take this many times its size, and this many bytes more.
const GROWTH: usize = 24;
const ALLOWANCE: usize = 1 << 20;

/// Why a mutant needs a build of its own.
pub(super) type Reason = &'static str;
pub(super) const NO_SWITCH: Reason = "a switch cannot stand there, so each is built alone";

/// A mutant in the shared build.
pub(super) struct SwitchedMutant {
    edit: Edit,
    /// The regions that are left to copy for it, smallest first. The first is in use.
    regions: Vec<Region>,
    /// The function that it is in or, outside one, its region.
    pub function: Range<usize>,
    /// The function is declared `constexpr`.
    pub is_constexpr: bool,
    /// On disk, a lambda would no longer hold a copy of some variable.
    pub drops_a_capture: bool,
    /// It may leave a local variable with whatever the stack held, which no two builds agree on.
    pub leaves_unset: bool,
    /// Where a compiler would complain of the mutant alone.
    pub statement: Range<usize>,
    /// The code that it may keep from compiling: for a declaration, the rest of its block too.
    /// `None` if it may change a return type, and so any caller.
    pub affected: Option<Range<usize>>,
}

impl SwitchedMutant {
    pub fn region(&self) -> &Region {
        &self.regions[0]
    }

    /// Moves to the next, larger region. False if there is none.
    pub fn widen(&mut self) -> bool {
        let has_next = self.regions.len() > 1;
        self.regions.drain(..usize::from(has_next));
        has_next
    }

    /// Whether a switch here may turn a constant into a value that is worked out at run time.
    pub fn may_spoil_a_constant(&self) -> bool {
        self.is_constexpr || self.region().shape == Shape::Value
    }
}

/// The mutants of one file.
pub(super) struct FilePlan<'a> {
    text: &'a [u8],
    lines: Lines<'a>,
    /// Where the body of each loop starts, in order.
    loops: Vec<usize>,
    /// Where each `#else`, `#elif` and `#endif` ends, in order.
    arm_ends: Vec<usize>,
    /// By the mutant's index.
    pub switched: BTreeMap<usize, SwitchedMutant>,
    /// Those that were switched until the compiler objected to them.
    pub suspects: BTreeMap<usize, SwitchedMutant>,
    /// By where their function starts.
    bypasses: BTreeMap<usize, Bypass>,
    /// By where their function starts, until the compiler says that one matters.
    elisions: BTreeMap<usize, Elision>,
    /// Added to a mutant's index, gives the flag of the operand that it is in.
    operand_flags: usize,
}

impl<'a> FilePlan<'a> {
    /// `total` is the number of mutants in the run.
    pub fn new(source: &'a Source, mutants: &[(usize, &Mutant)], total: usize) -> Self {
        let (text, tree) = (&source.bytes[..], source.parse());
        let mut plan = Self {
            text,
            lines: Lines::new(text),
            loops: tree::loop_bodies(tree.root_node(), text),
            arm_ends: text::arm_ends(text),
            switched: BTreeMap::new(),
            suspects: BTreeMap::new(),
            bypasses: BTreeMap::new(),
            elisions: BTreeMap::new(),
            operand_flags: total,
        };
        if !text::numbers_its_own_lines(text) {
            let switch_for = |&(index, it): &(usize, &Mutant)| {
                Some((index, switch_for(source, tree.root_node(), it)?))
            };
            plan.switched = mutants.iter().filter_map(switch_for).collect();
            plan.limit_growth();
            plan.study_functions(tree.root_node());
        }
        plan
    }

    /// Finds the bypass and the elisions of each function that holds a switched mutant.
    fn study_functions(&mut self, root: Node) {
        let mutated = BTreeSet::from_iter(self.switched.values().map(|it| it.function.start));
        let mut outermost = Vec::from_iter(tree::outside_functions(root));
        outermost.retain(|it| tree::is_function(it) && mutated.contains(&it.start_byte()));
        let bypass = |it: &Node| Some((it.start_byte(), Bypass::of(*it, self.text)?));
        self.bypasses = outermost.iter().filter_map(bypass).collect();
        let nested = outermost.iter().flat_map(|it| it.subtree());
        let functions = nested.filter(|it| tree::is_function(it) && !tree::is_c(it));
        let elision = |it: Node| Some((it.start_byte(), Elision::of(it, self.text)?));
        self.elisions = functions.filter_map(elision).collect();
    }

    /// Leaves out the mutants with the largest copies, where all would swamp the compiler.
    fn limit_growth(&mut self) {
        let size = |(&index, it): (&usize, &SwitchedMutant)| (it.region().range.len(), index);
        let mut sizes: Vec<_> = self.switched.iter().map(size).collect();
        sizes.sort_unstable();
        let mut total = 0;
        for (size, index) in sizes {
            total += size;
            if total > GROWTH * self.text.len() + ALLOWANCE {
                self.switched.remove(&index);
            }
        }
    }

    /// The bypasses that are in use, each after its function's start and with its mutants in order.
    fn bypassed(&self) -> impl Iterator<Item = (usize, &Bypass, Vec<usize>)> {
        let mut functions: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (&mutant, it) in &self.switched {
            functions.entry(it.function.start).or_default().push(mutant);
        }
        functions.into_iter().filter_map(|(start, mutants)| {
            let bypass = self.bypasses.get(&start)?;
            (mutants.len() >= bypass::WORTH_BYPASSING).then_some((start, bypass, mutants))
        })
    }

    /// Takes out the bypasses in use that `picks` chooses by their function's start, and gives those.
    pub fn drop_bypasses(&mut self, picks: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let chosen = BTreeSet::from_iter(self.bypassed().map(|it| it.0).filter(|&it| picks(it)));
        self.bypasses.retain(|it, _| !chosen.contains(it));
        chosen
    }

    /// Leaves out what would change how the function that starts here returns its object.
    pub fn keep_elision(&mut self, function: usize) {
        if let Some(elision) = self.elisions.remove(&function) {
            self.bypasses.remove(&function);
            self.switched.retain(|_, it| elision.restrict(it));
        }
    }

    /// The flag that is reached whenever this switched mutant could make a difference.
    pub fn reach_flag(&self, mutant: usize) -> Flag {
        let in_operand = self.switched[&mutant].region().operand.is_some();
        mutant + if in_operand { self.operand_flags } else { 0 }
    }

    /// The lines that `range` is on, from 1.
    pub fn lines_of(&self, range: &Range<usize>) -> std::ops::RangeInclusive<usize> {
        self.lines.line(range.start)..=self.lines.line(range.end)
    }

    /// The file with these suspects written into it and no switch, keeping each line's number.
    /// They are in order and on different lines.
    pub fn verbatim(&self, suspects: &[usize], name: &str) -> Vec<u8> {
        let mut done = bom_length(self.text);
        let mut text = format!("#line 1 \"{name}\"\n").into_bytes();
        for Edit {
            range,
            text: replacement,
        } in suspects.iter().map(|it| &self.suspects[it].edit)
        {
            text.extend(&self.text[done..range.start]);
            text.extend(replacement);
            if replacement.contains(&b'\n') || self.text[range.clone()].contains(&b'\n') {
                // An edit may end in the middle of a token, and a line cannot.
                let rest = &self.text[range.end..];
                done = range.end + rest.find_byte(b'\n').unwrap_or(rest.len());
                text.extend(&self.text[range.end..done]);
                text.extend(format!("\n#line {}", self.lines.line(done) + 1).bytes());
            } else {
                done = range.end;
            }
        }
        text.extend(&self.text[done..]);
        text
    }
}

fn switch_for(source: &Source, root: Node, mutant: &Mutant) -> Option<SwitchedMutant> {
    let text = &source.bytes;
    let edit = edit::smallest(mutant, text);
    let path = tree::path_to(root, &edit.range, text);
    let regions = search::regions(source, &path, &edit);
    let region = regions.first()?.range.clone();
    let function = path.iter().rfind(|it| tree::is_function(it));
    let statement = path.iter().find(|it| tree::is_reported_whole(it));
    let declares = statement.is_some_and(|it| it.kind() == "declaration");
    let statement = statement.map_or(region.clone(), Node::byte_range);
    let statement = statement.start.max(region.start)..statement.end.min(region.end);
    let own = statement.start..if declares { region.end } else { statement.end };
    let affected = match path.iter().rfind(|it| tree::deduces_its_type(it, text)) {
        None => Some(own),
        // A lambda's type goes no further than the function that it is in.
        Some(deduced) => function.filter(|it| *it != deduced).map(Node::byte_range),
    };
    Some(SwitchedMutant {
        is_constexpr: path.iter().any(|it| tree::is_constexpr(it, text)),
        drops_a_capture: capture::is_dropped(&path, &edit, text),
        leaves_unset: unset::leaves_a_local(&path, &edit, text),
        function: function.map_or(region.clone(), Node::byte_range),
        affected,
        statement,
        edit,
        regions,
    })
}

/// Where a statement can be put just before the one that holds `mutant`.
pub(super) fn statement_start(source: &Source, mutant: &Mutant) -> Option<usize> {
    let (tree, edit) = (source.parse(), edit::smallest(mutant, &source.bytes));
    let path = tree::path_to(tree.root_node(), &edit.range, &source.bytes);
    let function = path.iter().position(tree::is_function)?;
    let statement = path[..function]
        .windows(2)
        .find(|it| tree::is_block(&it[1]))?[0];
    Some(statement.start_byte())
}
