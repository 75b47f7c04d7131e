//! The name of a test.

use std::borrow::Borrow;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::masked_name;

/// A test's name, as its runner gives it and as `killed_by` has it.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub(crate) struct TestId(Arc<str>);

impl TestId {
    /// The test that a runner calls `name`. A parametrised test's name can hold a secret, which is masked.
    pub fn new(name: &str) -> Self {
        Self(masked_name(name).into())
    }
}

impl Deref for TestId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TestId {
    fn borrow(&self) -> &str {
        self
    }
}

impl Display for TestId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
