//! Finds the definitions in a file: with tree-sitter where we have a grammar, and otherwise by words
//! and indentation.

mod definition;
mod indentation;
mod language;
mod outline;
mod source_file;
#[cfg(test)]
mod tests;
mod tree;

pub use definition::{Definition, DefinitionKind};
pub use language::{Family, is_prose};
pub use source_file::SourceFile;
