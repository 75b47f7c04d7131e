//! The plan's probes and switches as text, for a source that no worker loads.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::site::Site;
use super::{File, Placer, state};
use crate::engine::inserts::{FIRST_SITE, Inserts, LOAD_SITE, Place, Subject};
use crate::language::Edit;
use crate::language::syntax::SyntaxNode;

/// `None` if the source is not JavaScript in UTF-8.
pub(in crate::engine) fn inserts(subject: &Subject) -> Option<Inserts> {
    let file = File::parse(subject.path, subject.source)?;
    let (root, mut placer) = (file.tree.root_node(), Placer::new(&file));
    let placed = Vec::from_iter(subject.mutants.iter().map(|it| placer.place(it.1)));
    let (probe, keeps_state) = (
        format!("{}()", subject.name),
        state::is_kept(root, subject.source),
    );

    let mut sites = BTreeSet::from_iter(placed.iter().flatten().map(|it| it.0));
    if keeps_state {
        // A function with no mutant may change the state too.
        let functions = root.subtree().filter(|it| super::is_function(*it));
        sites.extend(functions.filter_map(|it| Site::of_function(it, subject.source)));
    }
    sites.remove(&placer.file_site);
    let sites = Vec::from_iter(sites);
    let number = |site: Site| (sites.binary_search(&site)).map_or(LOAD_SITE, |it| FIRST_SITE + it);

    let (mut switches, mut places) = (Vec::new(), Vec::new());
    for (found, (id, mutant)) in placed.into_iter().zip(subject.mutants) {
        places.push(found.map(|(site, swap)| {
            let swap = swap.filter(|_| subject.wants_switches);
            let is_on = format!("{probe}.on === {id}");
            switches.extend(swap.map(|it| (it, it.opener(&is_on, mutant, subject.source))));
            Place {
                site: number(site),
                has_switch: swap.is_some(),
            }
        }));
    }
    switches.sort_by_key(|(swap, _)| Reverse(swap.end()));

    let closers = switches.iter().filter_map(|it| it.0.closer());
    let closers = closers.chain(sites.iter().filter_map(|it| it.closer()));
    let probed = [&placer.file_site].into_iter().chain(&sites);
    let mut texts = Vec::from_iter(closers.chain(probed.map(|it| it.opener(&probe, number(*it)))));
    texts.extend(switches.into_iter().map(|it| it.1));
    texts.push((subject.source.len(), format!("\n;{probe}.loaded();\n")));
    Some(Inserts {
        start: super::site::start_of_code(root),
        edits: Vec::from_iter(texts.into_iter().map(|(at, text)| Edit::insert(at, text))),
        places,
        sites: FIRST_SITE + sites.len(),
        keeps_state,
    })
}
