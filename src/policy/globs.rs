//! Path patterns, read as `.gitignore` reads them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::domain::path::RepoPath;

/// A pattern without a slash matches at any depth, and a folder's pattern matches all below it.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    set: Arc<GlobSet>,
    pub patterns: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    patterns: Vec<String>,
    any_case: bool,
}

/// A cache of compiled patterns. Compiling takes most of the time of reading a policy, and one run
/// reads several versions that share their patterns.
static COMPILED: Mutex<BTreeMap<Source, Arc<GlobSet>>> = Mutex::new(BTreeMap::new());

impl Globs {
    pub fn new<'a>(
        patterns: impl IntoIterator<Item = &'a str>,
        any_case: bool,
    ) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        let patterns: Vec<String> = patterns.into_iter().map(String::from).collect();
        let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let source = Source { patterns: patterns.clone(), any_case };
        if let Some(set) = compiled().get(&source).cloned() {
            return Ok(Self { set, patterns });
        }
        for pattern in &patterns {
            let name = pattern.trim().trim_end_matches('/');
            let anchored = name.strip_prefix("./").or_else(|| name.strip_prefix('/'));
            let full = match anchored {
                None if !name.contains('/') => format!("**/{name}"),
                _ => anchored.unwrap_or(name).to_owned(),
            };
            for glob in [format!("{full}/**"), full] {
                let mut glob = GlobBuilder::new(&glob);
                set.add(glob.literal_separator(true).case_insensitive(any_case).build()?);
            }
        }
        let set = Arc::new(set.build()?);
        compiled().insert(source, set.clone());
        Ok(Self { set, patterns })
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.set.is_match(path.as_path())
    }
}
