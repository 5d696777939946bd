//! Checks the structure of `src/`: what each folder may use, that no modules form an import
//! cycle, the layers of `rules/`, and that the simulator's oracle is independent of the rules.
//!
//! The checks read paths, not types, so they do not see a dependency that is only a method call.

mod cycles;
mod folders;
mod layers;
mod oracle;
mod resolve;
mod source;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use source::Crate;

/// This project's source. Cargo runs tests in the package's root.
static PROJECT: LazyLock<Crate> =
    LazyLock::new(|| Crate::read(&|file| std::fs::read_to_string(format!("src/{file}")).ok()));

/// A crate made of the given modules, such as `("rules::plan", "use std::fs;")`. Each is declared
/// in its parent, unless the parent's source declares it.
fn planted(modules: &[(&str, &str)]) -> Crate {
    let file_of = |module: &[&str]| match module {
        [] => "lib.rs".to_owned(),
        _ => format!("{}.rs", module.join("/")),
    };
    let mut files = BTreeMap::new();
    for (module, source) in modules {
        let names: Vec<&str> = module.split_terminator("::").collect();
        files.insert(file_of(&names), source.to_string());
    }
    for (module, _) in modules {
        let names: Vec<&str> = module.split_terminator("::").collect();
        for (depth, name) in names.iter().enumerate() {
            let parent = files.entry(file_of(&names[..depth])).or_default();
            let declaration = format!("mod {name};");
            if !parent.contains(&declaration) {
                parent.push_str(&format!("\n{declaration}"));
            }
        }
    }
    Crate::read(&|file| files.get(file).cloned())
}

#[track_caller]
fn assert_none(violations: impl IntoIterator<Item = String>) {
    let violations: Vec<String> = violations.into_iter().collect();
    assert!(violations.is_empty(), "\n{}\n", violations.join("\n"));
}
