//! One version of a package in a lock file, with its fields sorted by what they decide.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::domain::words::is_among;

/// Fields that no installer acts on.
const INFORMATION: &str = "funding homepage support authors description deprecated license keywords \
    notification-url suggest abandoned time upload-time size";
const HASHES: &str = "checksum integrity hash hashes shasum reference resolved_reference commit";
const ADDRESSES: &str = "resolved resolution source url tarball repo registry git path directory \
    index editable file";

/// A key, with those of the tables above it, and a value.
pub type Field = (String, String);

#[derive(Default, PartialEq)]
pub struct Package {
    pub hashes: BTreeSet<Field>,
    /// Where it, or anything that it needs, comes from.
    pub addresses: BTreeSet<Field>,
    pub others: BTreeSet<Field>,
}

impl Package {
    /// Adds an entry's fields. A package has several entries if it is installed in several places.
    pub fn add(&mut self, key: &str, value: &Value) {
        let text = match value {
            Value::Array(items) => return items.iter().for_each(|item| self.add(key, item)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    self.add(format!("{key}.{name}").trim_start_matches('.'), value);
                }
                return;
            }
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let first = key.split('.').next().unwrap_or(key);
        let last = key.rsplit('.').next().unwrap_or(key);
        // Under these, a key is a package's name, which may be any word.
        let is_named_freely = first == "requires" || key.to_lowercase().contains("dependencies");
        let is_plain_file = last == "file" && !text.contains('/') && first != "file";
        let set = if is_among(INFORMATION, first) {
            &mut self.others
        } else if is_address(&text)
            || (is_among(ADDRESSES, last) && !is_named_freely && !is_plain_file)
        {
            &mut self.addresses
        } else if is_among(HASHES, last) && !is_named_freely {
            &mut self.hashes
        } else {
            &mut self.others
        };
        set.insert((key.into(), text));
    }

    /// Its addresses, in a form that is the same for all that one registry serves as it should.
    pub fn sources(&self, name: &str, version: &str) -> BTreeSet<String> {
        self.addresses.iter().map(|(_, address)| pattern(address, name, version)).collect()
    }

    /// What a reader should know of it before it is installed.
    pub fn warnings(&self, name: &str) -> Vec<String> {
        let warning = |(key, value): &Field| match (key.as_str(), value.as_str()) {
            ("hasInstallScript" | "requiresBuild", "true") => Some("runs an install script".into()),
            ("type", "composer-plugin") => Some("a plugin".into()),
            ("name", real) if real != name => Some(format!("really {real}")),
            (key, _) => key.strip_prefix("bin.").map(|command| format!("command {command}")),
        };
        self.others.iter().filter_map(warning).collect()
    }
}

fn is_address(text: &str) -> bool {
    let starts = ["git+", "git@", "github:", "gitlab:", "bitbucket:", "file:", "link:", "patch:"];
    let is_alias = text.strip_prefix("npm:").is_some_and(|rest| rest.contains('@'));
    is_alias || text.contains("://") || starts.iter().any(|start| text.starts_with(start))
}

/// Puts placeholders for the package's own name, version and hash. The host stays as it is, and so
/// does the name of any other package.
fn pattern(address: &str, name: &str, version: &str) -> String {
    static HASH: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new("([0-9a-f]{2}/){0,2}[0-9a-f]{32,}").ok());
    if address.contains(['{', '}']) || address.contains(char::is_control) {
        return format!("{address:?}");
    }
    let host_end = address
        .find("://")
        .map_or(0, |at| address[at + 3..].find('/').map_or(address.len(), |slash| at + 3 + slash));
    let (host, path) = address.split_at(host_end);
    let mut path =
        HASH.as_ref().map_or(path.into(), |hash| hash.replace_all(path, "\0")).into_owned();
    // Python's indexes serve a file for each platform, whose name starts with the package's.
    let normalised = |text: &str| text.to_lowercase().replace(['_', '.'], "-");
    if let Some((folder, file)) = path.rsplit_once("\0/")
        && normalised(file).starts_with(&normalised(&format!("{name}-{version}-")))
        && !file.contains('/')
    {
        path = format!("{folder}\0/\u{1}-\u{2}…");
    }
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    for (text, mark) in [(name, "\u{1}"), (unscoped, "\u{1}"), (version, "\u{2}")] {
        path = if text.is_empty() { path } else { path.replace(text, mark) };
    }
    let path =
        path.replace('\0', "{hash}").replace('\u{1}', "{name}").replace('\u{2}', "{version}");
    format!("{host}{path}")
}
