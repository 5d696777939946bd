//! Reads a crate's modules: what each defines and imports, and every path that it names in
//! imports, code, attributes and macro arguments.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

/// The segments of a path. A module's path starts below `crate`, so the root's is empty.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Path, Module>,
    pub mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Module {
    /// Whether it is compiled only for tests.
    pub is_test: bool,
    /// The names of the items that it defines.
    pub items: BTreeSet<String>,
    /// For each imported name, the paths that it stands for.
    pub imports: BTreeMap<String, Vec<Path>>,
    /// The paths that it imports with `::*`.
    pub globs: Vec<Path>,
}

/// A path, and the module that names it. A leading `self` or `super` is rewritten from `crate`.
pub struct Mention {
    pub module: Path,
    pub path: Path,
    pub kind: Kind,
    /// Whether it is compiled only for tests.
    pub is_test: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Code,
    Import { is_public: bool, is_glob: bool },
}

impl Crate {
    /// Walks the modules from `lib.rs`. `read` is given paths below `src/`.
    pub fn read(read: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut walk = Walk { read, module: Vec::new(), is_test: false, found: Self::default() };
        walk.file(&["lib.rs".into()]);
        walk.found
    }

    pub fn mentions_outside_tests(&self) -> impl Iterator<Item = &Mention> {
        self.mentions.iter().filter(|mention| !mention.is_test)
    }
}

struct Walk<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    module: Path,
    is_test: bool,
    found: Crate,
}

impl Walk<'_> {
    fn file(&mut self, names: &[String]) {
        let source = names.iter().find_map(|name| (self.read)(name));
        let source = source.unwrap_or_else(|| panic!("none of {names:?} exists"));
        let file = syn::parse_file(&source).unwrap_or_else(|error| panic!("{names:?}: {error}"));
        self.visit_file(&file);
    }

    fn current(&mut self) -> &mut Module {
        self.found.modules.entry(self.module.clone()).or_default()
    }

    /// Records a mention, and returns its path as recorded.
    fn note(&mut self, written: &[String], kind: Kind) -> Path {
        let relative = written.iter().take_while(|name| *name == "self" || *name == "super");
        let skipped = relative.clone().count();
        let levels_up = relative.filter(|name| *name == "super").count();
        let path = if skipped == 0 {
            written.to_vec()
        } else {
            let base = &self.module[..self.module.len().saturating_sub(levels_up)];
            [&["crate".into()], base, &written[skipped..]].concat()
        };
        let (module, is_test) = (self.module.clone(), self.is_test);
        self.found.mentions.push(Mention { module, path: path.clone(), kind, is_test });
        path
    }

    fn note_code(&mut self, written: &[String]) {
        // A lone `self` is a method's receiver, not the module.
        if !written.is_empty() && written != ["self"] {
            self.note(written, Kind::Code);
        }
    }

    fn import(&mut self, prefix: &[String], tree: &syn::UseTree, is_public: bool) {
        let extended = |name: &syn::Ident| {
            if name == "self" && !prefix.is_empty() {
                prefix.to_vec()
            } else {
                [prefix, &[name.to_string()]].concat()
            }
        };
        let (written, alias) = match tree {
            syn::UseTree::Name(name) => (extended(&name.ident), None),
            syn::UseTree::Rename(it) => (extended(&it.ident), Some(it.rename.to_string())),
            syn::UseTree::Path(path) => {
                return self.import(&extended(&path.ident), &path.tree, is_public);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(prefix, tree, is_public));
            }
            syn::UseTree::Glob(_) => {
                let path = self.note(prefix, Kind::Import { is_public, is_glob: true });
                return self.current().globs.push(path);
            }
        };
        let path = self.note(&written, Kind::Import { is_public, is_glob: false });
        let name = alias.unwrap_or_else(|| path.last().unwrap().clone());
        self.current().imports.entry(name).or_default().push(path);
    }

    /// A macro's arguments have no grammar, so any `a` or `a::b` in them counts as a path, unless
    /// it follows a dot.
    fn tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons, mut follows_dot) = (Vec::new(), 0, false);
        for token in tokens {
            match &token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                other => {
                    self.note_code(&std::mem::take(&mut path));
                    match other {
                        TokenTree::Ident(name) if !follows_dot => path.push(name.to_string()),
                        TokenTree::Group(group) => self.tokens(group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
            follows_dot = matches!(&token, TokenTree::Punct(punct)
                if punct.as_char() == '.' && !follows_dot);
        }
        self.note_code(&path);
    }

    /// Runs `visit`, as test code if the attributes say so.
    fn under(&mut self, attributes: &[syn::Attribute], visit: impl FnOnce(&mut Self)) {
        let was_test = self.is_test;
        self.is_test |= attributes.iter().any(is_cfg_test);
        visit(self);
        self.is_test = was_test;
    }
}

/// Whether it is `#[cfg(test)]` or `#[cfg(all(test, ..))]`.
fn is_cfg_test(attribute: &syn::Attribute) -> bool {
    let syn::Meta::List(list) = &attribute.meta else { return false };
    let condition = list.tokens.to_string().replace(' ', "");
    list.path.is_ident("cfg") && (condition == "test" || condition.starts_with("all(test,"))
}

impl Visit<'_> for Walk<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let (attributes, name) = match item {
            syn::Item::Const(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            syn::Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
            syn::Item::Static(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Type(it) => (&it.attrs, Some(&it.ident)),
            syn::Item::Impl(it) => (&it.attrs, None),
            syn::Item::Mod(it) => (&it.attrs, None),
            syn::Item::Use(it) => (&it.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        self.current().items.extend(name.map(ToString::to_string));
        self.under(attributes, |walk| visit::visit_item(walk, item));
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.under(&item.attrs, |walk| visit::visit_impl_item_fn(walk, item));
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        self.current().is_test = self.is_test;
        let stem = self.module.join("/");
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.file(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]),
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&[], &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    /// `pub(crate)` and `pub(super)` use nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Path = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.note_code(&names);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let Some(name) = call.path.get_ident() {
            self.note_code(&[format!("{name}!")]);
        }
        self.tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.tokens(list.tokens.clone());
        visit::visit_meta_list(self, list);
    }
}
