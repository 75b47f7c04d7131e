//! The piece of code around a mutant that is written twice, with the switch choosing between them.
//!
//! The mutated copy is the very text that the file would hold, in a place where no type, overload
//! or lifetime can tell that it has a twin.

use std::ops::Range;

/// From the outermost to the innermost, where two cover the same bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::engine::cpp) enum Shape {
    /// From a statement to the end of its block, which is as far as a declaration is seen.
    Tail,
    Statement,
    /// `name(…);` in a block. As a macro it may declare something, so it must stay in its scope.
    Call,
    /// An expression statement in a block of C. A compound literal in it, which a macro may hide,
    /// lives until that block ends, so no braces are put around it or its copies.
    Inline,
    /// An expression that is converted to `bool`.
    Condition,
    /// An expression whose value is not used.
    Effect,
    /// A member's initial value, or a default argument.
    Value,
}

#[derive(Clone)]
pub(in crate::engine::cpp) struct Region {
    pub shape: Shape,
    pub range: Range<usize>,
    /// The operand of `&&`, `||` or `?:` that holds the mutant, and may go unevaluated.
    pub(super) operand: Option<Range<usize>>,
    /// The labels in it, of which the copy needs its own.
    pub(super) labels: Vec<String>,
    /// A call that, as a macro, may declare a name for later code or hide a `case`.
    pub(super) may_be_macro: bool,
    /// A value that is converted to a string, so that its own type does not matter.
    pub(super) is_text: bool,
}

impl Region {
    pub(super) fn new(shape: Shape, range: Range<usize>) -> Self {
        Self {
            shape,
            range,
            operand: None,
            labels: Vec::new(),
            may_be_macro: false,
            is_text: false,
        }
    }
}
