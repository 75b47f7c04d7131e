//! The sources with their probes and switches, and the files through which those are driven.
//!
//! An instrumented source loads its probe by an absolute path. So it works in whatever process,
//! thread or build output it ends up, with no variable and no option of the runner.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::python;
use crate::catalog::{Mutant, Source};
use crate::engine::inserts::{FIRST_SITE, Inserts, LOAD_SITE, Place, Subject, USE_SITE};
use crate::engine::{javascript, unchecked};
use crate::error::Result;
use crate::language::{Edit, Runtime};
use crate::sandbox::{self, Openings, Sandbox};
use crate::workspace::Context;

/// In the scratch folder: what the probes are to do, and the sites that they have seen.
const SWITCH_FILE: &str = "switch";
const HITS_FILE: &str = "hits";

/// For each site that fired, how many loaded copies of its file saw that.
pub(super) type Hits = BTreeMap<usize, usize>;

/// How a source tells what runs it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Instrumentation {
    /// It is left as it is, and to open it counts as reaching all of it.
    None,
    Probes,
    ProbesAndSwitches,
}

/// What the instrumented code does in the next run.
#[derive(Clone, Copy)]
pub(super) enum Switch {
    Original,
    /// The original, which logs the sites that it reaches.
    Survey,
    Mutant(usize),
}

pub(super) struct Probes {
    pub files: Vec<File>,
    /// In the order of [`Context::mutants`]: the file and the place, or why there is none.
    places: Vec<Result<(usize, Place), &'static str>>,
}

pub(super) struct File {
    path: Arc<str>,
    /// The number of its first site among those of all files.
    offset: usize,
    inserts: Option<Inserts>,
}

impl Probes {
    pub fn new(context: &Context, how: Instrumentation) -> Self {
        let mut by_file: BTreeMap<&str, Vec<(usize, &Mutant)>> = BTreeMap::new();
        for (index, mutant) in context.mutants.iter().enumerate() {
            (by_file.entry(&mutant.file).or_default()).push((index, mutant));
        }
        let mut places = vec![Err("its language is compiled"); context.mutants.len()];
        let (mut files, mut offset) = (Vec::new(), 0);
        for (path, source) in &context.catalog.sources {
            let subject = Subject {
                path,
                source: &source.bytes,
                mutants: by_file.get(&**path).map_or(&[], |it| it),
                name: &name_of(offset),
                wants_switches: how == Instrumentation::ProbesAndSwitches,
            };
            let inserts = match source.language.runtime() {
                Runtime::Native => continue,
                _ if how == Instrumentation::None => None,
                Runtime::Python => python::inserts(&subject, source),
                Runtime::Node if is_script(path) => javascript::inserts(&subject),
                Runtime::Node => None,
            };
            for (number, (index, _)) in subject.mutants.iter().enumerate() {
                let place = match &inserts {
                    Some(inserts) => inserts.places[number],
                    None if subject.wants_switches => Err("its file cannot be instrumented"),
                    None => Ok(Place {
                        site: LOAD_SITE,
                        has_switch: false,
                    }),
                };
                places[*index] = place.map(|it| (files.len(), it));
            }
            let sites = inserts.as_ref().map_or(FIRST_SITE, |it| it.sites);
            files.push(File {
                path: path.clone(),
                offset,
                inserts,
            });
            offset += sites;
        }
        Self { files, places }
    }

    /// The mutant's file, and its place with the site numbered among those of all files.
    pub fn place(&self, mutant: usize) -> Result<(&File, Place), &'static str> {
        let (file, place) = self.places[mutant]?;
        let file = &self.files[file];
        let site = file.offset + place.site;
        Ok((file, Place { site, ..place }))
    }

    /// Puts the instrumented sources on disk, until the next reset.
    pub fn write(&self, context: &Context, sandbox: &mut Sandbox) -> Result<()> {
        let folder = sandbox.with_runners()?.to_owned();
        // Even the same text gets a new time, so that Python opens it and not its cached bytecode.
        self.files.iter().try_for_each(|file| {
            let text = file.text(&context.catalog.sources[&file.path], &folder);
            sandbox.write_to_build(&*file.path, &text)
        })
    }

    /// Does `work`, and gives what the programs that it ran have reached.
    pub fn record<T>(
        &self,
        sandbox: &mut Sandbox,
        work: impl FnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<(T, Hits)> {
        let log = sandbox.scratch().join(HITS_FILE);
        fs::write(&log, "").map_err(sandbox::failure)?;
        Switch::Survey.set(sandbox)?;
        let bare = self.files.iter().filter(|it| !it.has_probes());
        let bare = Vec::from_iter(bare.map(|it| (sandbox.root().join(&*it.path), it.offset)));
        let openings = (!bare.is_empty()).then(|| Openings::watch(bare));
        let openings = openings.transpose().map_err(sandbox::failure)?;
        let result = work(sandbox)?;
        Switch::Original.set(sandbox)?;

        let opened = openings.into_iter().flat_map(Openings::opened);
        let opened = opened.flat_map(|it| [it + LOAD_SITE, it + USE_SITE]);
        let log = fs::read_to_string(log).map_err(sandbox::failure)?;
        let mut hits = Hits::new();
        for site in log.lines().filter_map(|it| it.parse().ok()).chain(opened) {
            *hits.entry(site).or_default() += 1;
        }
        Ok((result, hits))
    }
}

impl File {
    pub fn load_site(&self) -> usize {
        self.offset + LOAD_SITE
    }

    pub fn use_site(&self) -> usize {
        self.offset + USE_SITE
    }

    pub fn has_probes(&self) -> bool {
        self.inserts.is_some()
    }

    pub fn may_keep_state(&self) -> bool {
        self.inserts.as_ref().is_none_or(|it| it.keeps_state)
    }

    /// Its text for a sandbox whose scratch folder is `folder`.
    fn text(&self, source: &Source, folder: &Path) -> Vec<u8> {
        let Some(inserts) = &self.inserts else {
            return source.bytes.clone();
        };
        let (name, offset) = (name_of(self.offset), self.offset);
        let definition = match source.language.runtime() {
            Runtime::Python => {
                let path = literal(&folder.join("probes/probe.py"), Runtime::Python);
                format!("{name} = __import__('runpy').run_path({path})['Probe']({offset})\n")
            }
            // A function is hoisted, so it serves a module that is called before it has loaded.
            _ => {
                let path = literal(&folder.join("probes/probe.cjs"), Runtime::Node);
                format!(
                    ";function {name}() {{ return {name}.probe || ({name}.probe = globalThis.process\
                     .getBuiltinModule('module').createRequire({path})({path}).probe({offset})); }}"
                )
            }
        };
        let definition = Edit::insert(inserts.start, definition);
        let edits = [&definition].into_iter().chain(&inserts.edits);
        let text = Edit::apply_all(&source.bytes, edits);
        unchecked(source.language, &text)
    }
}

impl Switch {
    pub fn set(self, sandbox: &Sandbox) -> Result<()> {
        let text = match self {
            Self::Original => "original".into(),
            Self::Survey => "survey".into(),
            Self::Mutant(index) => index.to_string(),
        };
        fs::write(sandbox.scratch().join(SWITCH_FILE), text).map_err(sandbox::failure)
    }
}

/// Scripts may share one scope, so each file has its own. Python does not mangle such a name.
fn name_of(offset: usize) -> String {
    format!("__mutgrade{offset}__")
}

/// The compiler of a component moves its code to other scopes, and gives a meaning to its form.
fn is_script(path: &str) -> bool {
    regex::regex!(r"(?i)\.[cm]?[jt]sx?$").is_match(path) && !path.contains(".svelte.")
}

/// `path` as a string in ASCII, which reads the same in a source of any encoding.
pub(super) fn literal(path: &Path, runtime: Runtime) -> String {
    let each = |it: char| match runtime {
        _ if it.is_ascii_alphanumeric() || "/._- ".contains(it) => it.into(),
        Runtime::Python => format!("\\U{:08x}", u32::from(it)),
        _ => format!("\\u{{{:x}}}", u32::from(it)),
    };
    format!(
        "'{}'",
        String::from_iter(path.to_string_lossy().chars().map(each))
    )
}
