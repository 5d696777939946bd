//! Finds every path that a crate's modules name, in imports, code, attributes and macro arguments.

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// A path and the module that names it. A path into this crate starts with `crate`.
pub struct Mention {
    pub module: Vec<String>,
    pub path: Vec<String>,
}

/// Walks the modules from `lib.rs`, less what is `#[cfg(test)]`. `read` is given paths below `src/`.
pub fn mentions(read: &dyn Fn(&str) -> Option<String>) -> Vec<Mention> {
    let mut walk = Walk { read, module: Vec::new(), found: Vec::new() };
    walk.file(&["lib.rs".into()]);
    walk.found
}

struct Walk<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    module: Vec<String>,
    found: Vec<Mention>,
}

impl Walk<'_> {
    fn file(&mut self, names: &[String]) {
        let source = names.iter().find_map(|name| (self.read)(name));
        let source = source.unwrap_or_else(|| panic!("none of {names:?} exists"));
        self.visit_file(&syn::parse_file(&source).unwrap());
    }

    fn note(&mut self, written: &[String]) {
        let ups = written.iter().take_while(|name| *name == "self" || *name == "super");
        let (skip, climbs) = (ups.clone().count(), ups.filter(|name| *name == "super").count());
        let path = match skip {
            0 => written.to_vec(),
            _ => {
                let base = &self.module[..self.module.len().saturating_sub(climbs)];
                [&["crate".into()], base, &written[skip..]].concat()
            }
        };
        self.found.push(Mention { module: self.module.clone(), path });
    }

    fn import(&mut self, prefix: &[String], tree: &syn::UseTree) {
        let with = |name: &syn::Ident| match name == "self" && !prefix.is_empty() {
            true => prefix.to_vec(),
            false => [prefix, &[name.to_string()]].concat(),
        };
        match tree {
            syn::UseTree::Path(path) => self.import(&with(&path.ident), &path.tree),
            syn::UseTree::Name(name) => self.note(&with(&name.ident)),
            syn::UseTree::Rename(rename) => self.note(&with(&rename.ident)),
            syn::UseTree::Glob(_) => self.note(prefix),
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|tree| self.import(prefix, tree))
            }
        }
    }

    /// A macro's arguments have no grammar, so any `a::b` in them counts as a path.
    fn tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens.into_iter().map(Some).chain([None]) {
            match token {
                Some(TokenTree::Punct(punct)) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                Some(TokenTree::Ident(name)) if colons == 2 => path.push(name.to_string()),
                other => {
                    if path.len() > 1 {
                        self.note(&path);
                    }
                    path.clear();
                    match other {
                        Some(TokenTree::Ident(name)) => path.push(name.to_string()),
                        Some(TokenTree::Group(group)) => self.tokens(group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
        }
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.filter_map(|cfg| cfg.parse_args::<syn::Ident>().ok()).any(|name| name == "test")
}

impl Visit<'_> for Walk<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if is_for_tests(&item.attrs) {
            return;
        }
        self.module.push(item.ident.to_string());
        let stem = self.module.join("/");
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]),
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.import(&[], &item.tree);
        }
    }

    /// `pub(crate)` and `pub(super)` use nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            let names = path.segments.iter().map(|segment| segment.ident.to_string());
            self.note(&names.collect::<Vec<_>>());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Some(name) = call.path.get_ident() {
            self.note(&[format!("{name}!")]);
        }
        self.tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.tokens(list.tokens.clone());
        visit::visit_meta_list(self, list);
    }
}
