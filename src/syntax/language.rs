//! Tells a file's language from its name.

use crate::domain::path::RepoPath;

/// Languages whose files can use each other's names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Rust,
    Python,
    Go,
    /// With TypeScript.
    JavaScript,
    /// With Kotlin, Scala and Groovy.
    Java,
    /// With C++.
    C,
    CSharp,
    Ruby,
    /// Files with this ending, for which we have no grammar.
    Other(String),
}

fn ending(path: &RepoPath) -> String {
    path.as_path().extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

impl Family {
    pub fn of(path: &RepoPath) -> Self {
        match ending(path).as_str() {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => {
                Self::JavaScript
            }
            "java" | "kt" | "scala" | "groovy" => Self::Java,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::C,
            "cs" => Self::CSharp,
            "rb" | "rake" | "erb" => Self::Ruby,
            other => Self::Other(other.into()),
        }
    }
}

pub(super) fn grammar(path: &RepoPath) -> Option<tree_sitter::Language> {
    let grammar = match (Family::of(path), ending(path).as_str()) {
        (Family::Other(_), _) | (_, "vue" | "svelte" | "kt" | "scala" | "groovy" | "erb") => {
            return None;
        }
        (Family::Rust, _) => tree_sitter_rust::LANGUAGE,
        (Family::Python, _) => tree_sitter_python::LANGUAGE,
        (Family::Go, _) => tree_sitter_go::LANGUAGE,
        (_, "ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        // TSX is a superset of JavaScript, with or without JSX.
        (Family::JavaScript, _) => tree_sitter_typescript::LANGUAGE_TSX,
        (Family::Java, _) => tree_sitter_java::LANGUAGE,
        (_, "c") => tree_sitter_c::LANGUAGE,
        // A `.h` file may be either, and the grammar of C++ also reads C's headers.
        (Family::C, _) => tree_sitter_cpp::LANGUAGE,
        (Family::CSharp, _) => tree_sitter_c_sharp::LANGUAGE,
        (Family::Ruby, _) => tree_sitter_ruby::LANGUAGE,
    };
    Some(grammar.into())
}

/// Whether a file is written for people, so that a name in it is a mention and no use.
pub fn is_prose(path: &RepoPath) -> bool {
    let is_build_script = path.as_path().ends_with("CMakeLists.txt");
    let endings = ["md", "mdx", "rst", "txt", "adoc", "asciidoc", "po", "1", "3"];
    !is_build_script && endings.contains(&ending(path).as_str())
}
