//! Text helpers: lines and columns, counts and lists, spelling suggestions, and users' text made safe to print.

pub(crate) mod lines;
pub(crate) mod phrase;
pub(crate) mod printable;
pub(crate) mod suggest;
