//! `compare_objects`: a mutant is equivalent if the optimiser turns it into the original's code.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::harness::build_limit;
use super::{NAME, plan};
use crate::catalog::Mutant;
use crate::error::Result;
use crate::sandbox::{CompilerFlags, Sandbox, is_binary, is_header};
use crate::verdict::{Status, Verdict};
use crate::workspace::Context;

/// A function that is fitted to its callers would be compared only on the tests' inputs.
/// Debugging records would show the mutant's columns.
const FLAGS: CompilerFlags = CompilerFlags {
    gcc: "-w -O2 -g0 -fno-lto -fno-inline -fno-ipa-cp -fno-ipa-sra -fno-ipa-vrp",
    clang: "-w -O2 -g0 -fno-lto -fno-inline",
};
/// A statement that no optimiser removes.
const MARKER: &[u8] = b"__asm__ volatile(\"nop\"); ";

/// The digest of each binary file that a build wrote.
type Products = BTreeMap<PathBuf, blake3::Hash>;

/// Those of `missed` that compile to the original's object files. The sandbox is built already.
pub(crate) fn same_objects(
    context: &Context,
    missed: &[(usize, Verdict)],
    sandbox: &mut Sandbox,
) -> Result<Vec<usize>> {
    let opened = &context.baseline()?.opened;
    let mut missed = missed.to_vec();
    missed.retain(|(index, _)| {
        let mutant = context.mutants[*index];
        mutant.is_compiled()
            && opened.contains(&mutant.file)
            && !is_fitted_to_callers(context, mutant)
    });
    (context.note)(&format!(
        "comparing the objects of {} missed mutants, with a build each",
        missed.len()
    ));
    let mut comparer = Comparer {
        context,
        sandbox,
        originals: HashMap::new(),
    };
    let mut same = Vec::new();
    for (index, verdict) in missed {
        let mutant = context.mutants[index];
        // Code that is never compiled leaves the objects equal too, and a new test could kill it.
        let has_run = verdict.status == Status::Survived && verdict.engine.as_deref() == Some(NAME);
        if comparer.is_same(mutant, &mutant.apply(context.source(mutant)))? == Some(true)
            && (has_run || comparer.is_compiled(mutant)?)
        {
            same.push(index);
        }
    }
    Ok(same)
}

/// No flag keeps clang++ from fitting a header's `static` function to the tests that call it.
fn is_fitted_to_callers(context: &Context, mutant: &Mutant) -> bool {
    let head =
        &context.source(mutant)[mutant.context.start.min(mutant.start_byte)..mutant.start_byte];
    is_header((*mutant.file).as_ref()) && head.contains_str("static")
}

struct Comparer<'a> {
    context: &'a Context<'a>,
    sandbox: &'a mut Sandbox,
    originals: HashMap<&'a str, Option<Products>>,
}

impl<'a> Comparer<'a> {
    /// Whether the objects change when a statement is put before the mutant's.
    fn is_compiled(&mut self, mutant: &'a Mutant) -> Result<bool> {
        let source = &self.context.catalog.sources[&mutant.file];
        let Some(at) = plan::statement_start(source, mutant) else {
            return Ok(false);
        };
        let marked = [&source.bytes[..at], MARKER, &source.bytes[at..]].concat();
        Ok(self.is_same(mutant, &marked)? == Some(false))
    }

    /// With `text` in the mutant's file. `None` if a build fails or writes no binary file.
    fn is_same(&mut self, mutant: &'a Mutant, text: &[u8]) -> Result<Option<bool>> {
        let file = &*mutant.file;
        if !self.originals.contains_key(file) {
            let products = self.products(file, self.context.source(mutant))?;
            self.originals.insert(file, products);
        }
        let products = self.products(file, text)?;
        Ok(self.originals[file]
            .as_ref()
            .zip(products)
            .map(|(a, b)| *a == b))
    }

    fn products(&mut self, file: &str, text: &[u8]) -> Result<Option<Products>> {
        let (commands, sandbox) = (self.context.commands, &mut *self.sandbox);
        sandbox.write_to_build(file, text)?;
        let mut command = sandbox.shell(
            &commands
                .build
                .clone()
                .unwrap_or_else(|| commands.test.line()),
        );
        FLAGS.add_to(&mut command, sandbox);
        // A cache would hand back objects that were compiled without these flags.
        command
            .env("CCACHE_DISABLE", "1")
            // `-g0` does not reach gcc's assembler, which would record a temporary file's name.
            .env("MUTGRADE_NO_RECORDS", "1")
            .env("SOURCE_DATE_EPOCH", "1");
        let run = sandbox.run(command, build_limit(self.context)?)?;
        let (home, products) = (sandbox.folder().to_owned(), RefCell::new(Products::new()));
        sandbox.accept_only(|path| {
            let path = home.join(path);
            if let Some(bytes) = is_binary(&path).then(|| fs::read(&path).ok()).flatten() {
                products.borrow_mut().insert(path, blake3::hash(&bytes));
            }
            false
        })?;
        Ok(Some(products.into_inner()).filter(|it| run.passed() && !it.is_empty()))
    }
}
