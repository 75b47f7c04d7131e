//! Verdicts from the cache: `lookup` opens it for a run, and `sync` keeps it up to date.

mod lookup;
mod sync;

pub(super) use lookup::CacheLookup;
pub(super) use sync::CacheSync;
