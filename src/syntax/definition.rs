//! A function, a type or a constant, and where it is in its file.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    /// A function, a method, a closure or a macro.
    Function,
    /// A type or a module, which has members.
    Container,
    /// A constant, a variable, a field, a variant or an alias.
    Value,
    /// Lines that are indented under another, of which we know no more.
    Block,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub kind: DefinitionKind,
    /// The name by which other code uses it. `None` for a closure, for anything inside a function,
    /// and for a block that only adds members to a type.
    pub name: Option<String>,
    /// The name of the container that it is a member of.
    pub owner: Option<String>,
    /// Finds it again in another version of the file: `Cart.total`, or a closure's first line.
    pub label: String,
    /// With the comments and attributes above it.
    pub lines: RangeInclusive<u32>,
    /// The lines of its signature.
    pub header: RangeInclusive<u32>,
}

impl Definition {
    pub fn line_count(&self) -> u32 {
        self.lines.end() - self.lines.start() + 1
    }
}
