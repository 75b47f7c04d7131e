//! A report in the formats of other tools: one file a format, each written from a [`View`].

pub(crate) mod csv;
pub(crate) mod github;
pub(crate) mod html;
pub(crate) mod junit;
pub(crate) mod markdown;
mod notes;
mod position;
pub(crate) mod sarif;
pub(crate) mod stryker;
mod view;
mod wording;

pub(crate) use notes::warnings;
pub(crate) use view::View;
