//! Reads a CI file with its local includes, anchors, `extends` and `!reference`.

use serde::Deserialize as _;
use yaml_serde::{Deserializer, Value};

pub const FILE: &str = ".gitlab-ci.yml";

/// The top-level keys that are no jobs.
const KEYWORDS: [&str; 10] = [
    "after_script",
    "before_script",
    "cache",
    "default",
    "image",
    "include",
    "services",
    "stages",
    "variables",
    "workflow",
];
/// GitLab's limit for nested `extends`, and for nested references.
const MAX_DEPTH: usize = 11;

#[derive(Clone)]
pub struct Config {
    root: Value,
    /// The entries of `include`, each as a mapping.
    pub includes: Vec<Value>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self, yaml_serde::Error> {
        let mut root = Value::Null;
        // A file with inputs has them in a first document.
        for document in Deserializer::from_str(text) {
            root = Value::deserialize(document)?;
        }
        root.apply_merge()?;
        let includes = items(&root["include"]).iter().map(|entry| match entry.as_str() {
            Some(location) => {
                let kind = if location.contains("://") { "remote" } else { "local" };
                Value::Mapping([(kind.into(), entry.clone())].into_iter().collect())
            }
            None => entry.clone(),
        });
        Ok(Self { includes: includes.collect(), root })
    }

    /// Adds another file. Where both set a key, this one's value stays.
    pub fn include(&mut self, other: Self) {
        self.root = merged(other.root, std::mem::take(&mut self.root));
        self.includes.extend(other.includes);
    }

    pub fn get(&self, key: &str) -> &Value {
        &self.root[key]
    }

    /// The project's own jobs, each with what it extends.
    pub fn jobs(&self) -> Vec<(&str, Value)> {
        let names = self.root.as_mapping().into_iter().flat_map(|it| it.keys());
        let names = names.filter_map(Value::as_str).filter(|name| {
            !KEYWORDS.contains(name) && !name.starts_with('.') && !name.starts_with("rallygate-")
        });
        names.map(|name| (name, self.job(name, 0))).collect()
    }

    fn job(&self, name: &str, depth: usize) -> Value {
        let own = self.get(name);
        let parents = items(&own["extends"]).iter().filter_map(Value::as_str);
        let parents = parents.filter(|parent| depth < MAX_DEPTH && *parent != name);
        let inherited = parents.map(|parent| self.job(parent, depth + 1)).fold(Value::Null, merged);
        merged(inherited, own.clone())
    }

    /// The entries of a list, with nested lists and references spliced in.
    pub fn entries<'a>(&'a self, list: &'a Value) -> Vec<&'a Value> {
        self.entries_at(list, 0)
    }

    fn entries_at<'a>(&'a self, list: &'a Value, depth: usize) -> Vec<&'a Value> {
        match list {
            _ if depth > MAX_DEPTH => Vec::new(),
            Value::Null => Vec::new(),
            Value::Tagged(reference) => {
                let keys = items(&reference.value).iter();
                self.entries_at(keys.fold(&self.root, |value, key| &value[key]), depth + 1)
            }
            Value::Sequence(all) => {
                all.iter().flat_map(|it| self.entries_at(it, depth + 1)).collect()
            }
            entry => vec![entry],
        }
    }

    /// `None` if it has the default stages.
    pub fn stages(&self) -> Option<Vec<&str>> {
        let stages = self.entries(self.get("stages")).into_iter().filter_map(Value::as_str);
        Some(stages.filter(|it| !it.starts_with('.')).collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
    }
}

/// A list's items. GitLab takes a single value for a list of one.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Sequence(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// Mappings are merged key by key. For anything else, `over` wins.
fn merged(under: Value, over: Value) -> Value {
    match (under, over) {
        (Value::Mapping(mut under), Value::Mapping(over)) => {
            for (key, value) in over {
                let old = under.entry(key).or_insert(Value::Null);
                *old = merged(std::mem::take(old), value);
            }
            Value::Mapping(under)
        }
        (_, over) => over,
    }
}
