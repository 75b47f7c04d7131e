//! The named reasons for leaving a mutant out, as `grammars/filters.toml` lists them.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::suggest::unknown;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Filter {
    pub name: String,
    pub summary: String,
    /// It cannot be turned off.
    #[serde(default)]
    pub fixed: bool,
    /// It also covers a statement or a block that holds nothing else.
    #[serde(default, skip_serializing)]
    spreads: bool,
}

#[derive(Deserialize)]
struct FiltersFile {
    filter: Vec<Filter>,
}

static FILTERS: LazyLock<FiltersFile> = LazyLock::new(|| crate::language::data("filters.toml"));

/// Every filter. A filter's place here is its bit among a node's marks.
pub(crate) fn all() -> &'static [Filter] {
    &FILTERS.filter
}

pub(super) fn bit(name: &str) -> u64 {
    1 << all()
        .iter()
        .position(|it| it.name == name)
        .expect("a built-in filter")
}

pub(super) fn spreading() -> u64 {
    all()
        .iter()
        .filter(|it| it.spreads)
        .map(|it| bit(&it.name))
        .sum()
}

/// The first filter among these marks.
pub(super) fn first(marks: u64) -> Option<&'static Filter> {
    all().get(marks.trailing_zeros() as usize)
}

/// The bits of the filters that stay on.
pub(super) fn enabled(disabled: &[String]) -> Result<u64> {
    let optional = || {
        all()
            .iter()
            .filter(|it| !it.fixed)
            .map(|it| it.name.as_str())
    };
    let mut bits = (1 << all().len()) - 1;
    for name in disabled {
        if name != "all" && !optional().any(|it| it == name) {
            let names = optional().collect::<Vec<_>>().join(", ");
            let fix = format!("the filters that can be turned off are {names}, or `all`");
            return Err(Error::usage(unknown("filter", name, optional()), fix));
        }
        let named = optional().filter(|it| name == "all" || it == name);
        named.for_each(|it| bits &= !bit(it));
    }
    Ok(bits)
}
