//! Paths inside a repository, which git stores as bytes.

use std::fmt::{self, Write as _};

use serde::{Deserialize, Serialize};

use super::text;

/// A path from the repository's root.
///
/// Its text form is the path itself or, where that would be unreadable or ambiguous, git's quoted
/// form (`"caf\351.txt"`). Both forms parse back to the same bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// Reads the text form.
    pub fn parse(text: &str) -> Self {
        let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Self(quoted.and_then(unquote).unwrap_or_else(|| text.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The path itself, for a forge's API; `None` when it is not UTF-8.
    pub fn as_utf8(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok()
    }

    pub fn as_path(&self) -> &std::path::Path {
        use std::os::unix::ffi::OsStrExt as _;
        std::ffi::OsStr::from_bytes(&self.0).as_ref()
    }

    pub fn components(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|byte| *byte == b'/')
    }

    /// The path that a file called `name` would have in each folder above this path, starting at
    /// the root.
    pub fn beside_ancestors<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Self> + 'a {
        let slashes = self.0.iter().enumerate().filter(|(_, byte)| **byte == b'/');
        let folders = std::iter::once(0).chain(slashes.map(|(at, _)| at + 1));
        folders.map(move |end| Self([&self.0[..end], name.as_bytes()].concat()))
    }
}

fn unquote(inner: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = inner;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        bytes.push(u8::from_str_radix(escaped.get(..3)?, 8).ok()?);
        rest = escaped.get(3..)?;
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_escape = |c: char| c == '"' || c == '\\' || c.is_control() || text::is_hidden(c);
        if let Some(plain) = self.as_utf8().filter(|path| !path.contains(needs_escape)) {
            return f.write_str(plain);
        }
        let octal = |f: &mut fmt::Formatter<'_>, bytes: &[u8]| {
            bytes.iter().try_for_each(|byte| write!(f, "\\{byte:03o}"))
        };
        f.write_char('"')?;
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                if needs_escape(c) {
                    octal(f, c.encode_utf8(&mut [0; 4]).as_bytes())?;
                } else {
                    f.write_char(c)?;
                }
            }
            octal(f, chunk.invalid())?;
        }
        f.write_char('"')
    }
}

impl From<String> for RepoPath {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn the_text_form_is_one_line_and_parses_back(bytes: Vec<u8>, text in seeded::foreign_text()) {
            for path in [bytes, format!("\"{text}\"").into_bytes(), text.into_bytes()].map(RepoPath::from_bytes) {
                prop_assert!(!path.to_string().contains(char::is_control));
                prop_assert_eq!(RepoPath::parse(&path.to_string()), path);
            }
        }
    }
}
