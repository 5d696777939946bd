//! Reads each kind of lock file into its packages' entries, and whatever else it holds.

use serde_json::{Map, Value, json};

use crate::domain::path::RepoPath;

#[derive(Default)]
pub struct Lock {
    pub entries: Vec<Entry>,
    /// All that is no package's entry.
    pub rest: Value,
}

pub struct Entry {
    pub name: String,
    pub version: String,
    pub fields: Value,
}

/// `None` for a text that is not what the format's own tool writes.
pub type Format = fn(&str) -> Option<Lock>;

pub fn of(path: &RepoPath) -> Option<Format> {
    Some(match path.components().last()? {
        b"Cargo.lock" | b"poetry.lock" | b"uv.lock" | b"pdm.lock" => {
            |text| listed(toml::from_str(text).ok()?, &["package"])
        }
        b"composer.lock" => |text| listed(json(text)?, &["packages", "packages-dev"]),
        b"package-lock.json" | b"npm-shrinkwrap.json" => npm,
        b"Pipfile.lock" => pipenv,
        b"pnpm-lock.yaml" => pnpm,
        b"yarn.lock" => yarn,
        b"go.sum" => go,
        _ => return None,
    })
}

type Table = Map<String, Value>;

fn json(text: &str) -> Option<Table> {
    serde_json::from_str(text).ok()
}

/// Takes a table out of the file. An absent one is empty.
fn take_table(file: &mut Table, key: &str) -> Option<Table> {
    file.shift_remove(key).map_or(Some(Table::new()), |it| serde_json::from_value(it).ok())
}

fn entry(name: &str, fields: Value) -> Entry {
    let version = fields["version"].as_str().unwrap_or_default().trim_start_matches("==").into();
    Entry { name: name.into(), version, fields }
}

/// The packages are lists of tables that each have a `name`.
fn listed(mut file: Table, keys: &[&str]) -> Option<Lock> {
    let mut entries = Vec::new();
    for key in keys {
        let Some(list) = file.shift_remove(*key) else { continue };
        for mut fields in serde_json::from_value::<Vec<Table>>(list).ok()? {
            let name = fields.shift_remove("name")?;
            fields.insert("list".into(), (*key).into());
            entries.push(entry(name.as_str()?, fields.into()));
        }
    }
    Some(Lock { entries, rest: file.into() })
}

fn npm(text: &str) -> Option<Lock> {
    let mut file = json(text)?;
    let (mut entries, mut own) = (Vec::new(), Table::new());
    for (folder, fields) in take_table(&mut file, "packages")? {
        match folder.rsplit_once("node_modules/") {
            Some((under, name)) => entries.push(installed(name, under, fields)?),
            // The project itself, or one of its workspaces.
            None => drop(own.insert(folder, fields)),
        }
    }
    // Up to version 2, the packages are also a tree.
    let mut trees = vec![(String::new(), take_table(&mut file, "dependencies")?)];
    while let Some((under, tree)) = trees.pop() {
        for (name, mut fields) in tree {
            let below = take_table(fields.as_object_mut()?, "dependencies")?;
            trees.push((format!("{under}node_modules/{name}/"), below));
            entries.push(installed(&name, &under, fields)?);
        }
    }
    file.extend((!own.is_empty()).then(|| ("packages".into(), own.into())));
    Some(Lock { entries, rest: file.into() })
}

fn installed(name: &str, under: &str, mut fields: Value) -> Option<Entry> {
    fields.as_object_mut()?.extend((!under.is_empty()).then(|| ("under".into(), under.into())));
    Some(entry(name, fields))
}

fn pipenv(text: &str) -> Option<Lock> {
    let (mut file, mut entries) = (json(text)?, Vec::new());
    for key in ["default", "develop"] {
        for (name, mut fields) in take_table(&mut file, key)? {
            fields.as_object_mut()?.insert("list".into(), key.into());
            entries.push(entry(&name, fields));
        }
    }
    Some(Lock { entries, rest: file.into() })
}

/// Splits `@scope/name@rest` at its second `@`.
fn name_and_rest(key: &str) -> Option<(&str, &str)> {
    let at = key.get(1..)?.find('@')? + 1;
    Some((&key[..at], &key[at + 1..]))
}

fn pnpm(text: &str) -> Option<Lock> {
    let (mut file, mut entries): (Table, _) = (yaml_serde::from_str(text).ok()?, Vec::new());
    for table in ["packages", "snapshots"] {
        for (key, fields) in take_table(&mut file, table)? {
            let (name, rest) = name_and_rest(key.trim_start_matches('/'))?;
            // The versions of its peers follow in brackets.
            let version = rest.split('(').next()?;
            entries.push(Entry { name: name.into(), version: version.into(), fields });
        }
    }
    Some(Lock { entries, rest: file.into() })
}

fn yarn(text: &str) -> Option<Lock> {
    let is_yaml = text.lines().any(|line| line.starts_with("__metadata:"));
    let mut file: Table =
        if is_yaml { yaml_serde::from_str(text).ok()? } else { classic_yarn(text)? };
    let rest = file.shift_remove("__metadata").unwrap_or_default();
    let entries = file.into_iter().map(|(ranges, mut fields)| {
        fields.as_object_mut()?.insert("for".into(), ranges.as_str().into());
        Some(entry(name_and_rest(&ranges)?.0, fields))
    });
    Some(Lock { entries: entries.collect::<Option<_>>()?, rest })
}

/// Yarn 1 writes `key value` lines, in up to three levels.
fn classic_yarn(text: &str) -> Option<Table> {
    let (mut file, mut package, mut section) = (Table::new(), String::new(), String::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim().replace('"', ""));
        let (key, value) = match (indent, line.strip_suffix(':'), line.split_once(' ')) {
            (0, Some(ranges), _) => {
                package = ranges.into();
                file.insert(package.clone(), json!({})).is_none().then_some(())?;
                continue;
            }
            (2, Some(name), None) => {
                section = name.into();
                continue;
            }
            (2, _, Some((key, value))) => (key.to_owned(), value),
            (4, _, Some((key, value))) => (format!("{section}.{key}"), value),
            _ => return None,
        };
        let fields = file.get_mut(&package)?.as_object_mut()?;
        fields.insert(key, value.into()).is_none().then_some(())?;
    }
    Some(file)
}

fn go(text: &str) -> Option<Lock> {
    let entries = text.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        let [name, of, hash] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let (version, part) =
            of.strip_suffix("/go.mod").map_or((of, "module"), |it| (it, "manifest"));
        let fields = json!({ part: { "hash": hash } });
        hash.starts_with("h1:").then(|| Entry {
            name: name.into(),
            version: version.into(),
            fields,
        })
    });
    Some(Lock { entries: entries.collect::<Option<_>>()?, rest: Value::Null })
}
