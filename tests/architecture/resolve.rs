//! Follows a path through imports and re-exports to the module that defines what it names.

use std::collections::BTreeSet;

use crate::source::{Crate, Kind, Mention, Path};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Module(Path),
    /// An item, or a member of one, that this module defines.
    ItemIn(Path),
}

/// The modules of this crate on which a mention depends.
///
/// Importing a module's name is no dependency: the paths that are then written with it are.
/// Nor is a module's re-export of what one of its own descendants defines.
pub fn dependencies(source: &Crate, mention: &Mention) -> BTreeSet<Path> {
    let (is_public, is_glob) = match mention.kind {
        Kind::Import { is_public, is_glob } => (is_public, is_glob),
        Kind::Code => (false, false),
    };
    let mut resolver = Resolver { source, in_progress: Vec::new() };
    let targets = resolver.path(&mention.module, &mention.path).into_iter();
    let modules = targets.filter_map(|target| match target {
        Target::ItemIn(module) => Some(module),
        Target::Module(module) => is_glob.then_some(module),
    });
    modules.filter(|module| !(is_public && module.starts_with(&mention.module))).collect()
}

struct Resolver<'a> {
    source: &'a Crate,
    /// The names being looked up, so that imports which lead back to themselves end.
    in_progress: Vec<Path>,
}

impl Resolver<'_> {
    /// What `path` can mean in `module`. That is nothing for another crate or a local variable.
    fn path(&mut self, module: &Path, path: &[String]) -> BTreeSet<Target> {
        let mut targets = match path[0].as_str() {
            "crate" => BTreeSet::from([Target::Module(Vec::new())]),
            name => self.name(module, name),
        };
        for name in &path[1..] {
            // A function may share its name with a module. Before `::`, the module is meant.
            if targets.iter().any(|target| matches!(target, Target::Module(_))) {
                targets.retain(|target| matches!(target, Target::Module(_)));
            }
            targets = targets.into_iter().flat_map(|target| self.member(target, name)).collect();
        }
        targets
    }

    fn member(&mut self, of: Target, name: &str) -> BTreeSet<Target> {
        let Target::Module(module) = &of else { return BTreeSet::from([of]) };
        let targets = self.name(module, name);
        let is_imported = self.source.modules[module].imports.contains_key(name);
        if targets.is_empty() && !is_imported {
            // A macro must have defined it there.
            return BTreeSet::from([Target::ItemIn(module.clone())]);
        }
        targets
    }

    fn name(&mut self, module: &Path, name: &str) -> BTreeSet<Target> {
        let scope = &self.source.modules[module];
        let qualified = [module.as_slice(), &[name.to_owned()]].concat();
        let mut targets = BTreeSet::new();
        if self.source.modules.contains_key(&qualified) {
            targets.insert(Target::Module(qualified.clone()));
        }
        if scope.items.contains(name) {
            targets.insert(Target::ItemIn(module.clone()));
        }
        if self.in_progress.contains(&qualified) {
            return targets;
        }
        self.in_progress.push(qualified);
        if let Some(imports) = scope.imports.get(name) {
            targets.extend(imports.iter().flat_map(|path| self.path(module, path)));
        } else if targets.is_empty() {
            for glob in &scope.globs {
                for target in self.path(module, glob) {
                    if let Target::Module(other) = target {
                        targets.extend(self.name(&other, name));
                    }
                }
            }
        }
        self.in_progress.pop();
        targets
    }
}
