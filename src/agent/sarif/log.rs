//! The parts of a SARIF 2.1.0 log that we read, and what a result means by the standard's defaults.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::finding::Severity;

#[derive(Deserialize)]
pub struct Log {
    pub version: String,
    pub runs: Option<Vec<Run>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub tool: Tool,
    /// Absent when the tool did not get as far as looking.
    pub results: Option<Vec<Item>>,
    #[serde(default)]
    invocations: Vec<Invocation>,
    #[serde(default)]
    pub artifacts: Vec<Artifact>,
    #[serde(default)]
    pub original_uri_base_ids: BTreeMap<String, ArtifactLocation>,
}

#[derive(Deserialize)]
pub struct Tool {
    pub driver: Component,
    #[serde(default)]
    extensions: Vec<Component>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    pub name: String,
    rules: Option<Vec<Rule>>,
    #[serde(default)]
    global_message_strings: BTreeMap<String, Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    id: String,
    default_configuration: Option<Configuration>,
    short_description: Option<Message>,
    pub help_uri: Option<String>,
    #[serde(default)]
    message_strings: BTreeMap<String, Message>,
}

#[derive(Deserialize)]
struct Configuration {
    level: Option<Level>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
enum Level {
    None,
    Note,
    Warning,
    Error,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: Option<bool>,
    #[serde(default)]
    tool_execution_notifications: Vec<Notification>,
    #[serde(default)]
    tool_configuration_notifications: Vec<Notification>,
    #[serde(default)]
    rule_configuration_overrides: Vec<Override>,
}

#[derive(Deserialize)]
struct Notification {
    level: Option<Level>,
    #[serde(default)]
    message: Message,
}

#[derive(Deserialize)]
struct Override {
    descriptor: Reference,
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    id: Option<String>,
    index: Option<i64>,
    tool_component: Option<Box<Reference>>,
}

/// What the standard calls a result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    #[serde(default)]
    rule: Reference,
    kind: Option<String>,
    level: Option<Level>,
    baseline_state: Option<String>,
    #[serde(default)]
    message: Message,
    pub locations: Option<Vec<Location>>,
    suppressions: Option<Vec<Suppression>>,
}

#[derive(Default, Deserialize)]
struct Message {
    text: Option<String>,
    id: Option<String>,
    #[serde(default)]
    arguments: Vec<String>,
}

#[derive(Deserialize)]
struct Suppression {
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhysicalLocation {
    pub artifact_location: Option<ArtifactLocation>,
    pub region: Option<Region>,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub location: Option<ArtifactLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactLocation {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    pub start_line: Option<i64>,
    pub end_line: Option<i64>,
    pub end_column: Option<i64>,
    pub char_offset: Option<i64>,
    pub char_length: Option<i64>,
    pub byte_offset: Option<i64>,
    pub byte_length: Option<i64>,
}

/// The entry at an index, where -1 means none.
pub fn entry<T>(list: &[T], index: Option<i64>) -> Option<&T> {
    list.get(usize::try_from(index?).ok()?)
}

impl Run {
    /// Why the tool itself failed, if it did.
    pub fn failure(&self) -> Option<&str> {
        let mut notes = self.invocations.iter().flat_map(|it| {
            it.tool_execution_notifications.iter().chain(&it.tool_configuration_notifications)
        });
        if let Some(error) = notes.find(|note| note.level == Some(Level::Error)) {
            return Some(error.message.text.as_deref().unwrap_or("it reports an error of its own"));
        }
        if self.invocations.iter().any(|it| it.execution_successful == Some(false)) {
            return Some("it reports that its run failed");
        }
        self.results.is_none().then_some("its run has no `results`")
    }

    pub fn rule(&self, item: &Item) -> Option<&Rule> {
        self.find_rule(&item.rule, item.rule_index, item.rule_id.as_deref())
    }

    fn find_rule(&self, named: &Reference, index: Option<i64>, id: Option<&str>) -> Option<&Rule> {
        let extension = named.tool_component.as_ref().and_then(|it| it.index);
        let component = entry(&self.tool.extensions, extension).unwrap_or(&self.tool.driver);
        let rules = component.rules.as_deref().unwrap_or_default();
        entry(rules, index.or(named.index)).or_else(|| {
            let id = id.or(named.id.as_deref())?;
            let others = self.tool.extensions.iter().flat_map(|it| it.rules.iter().flatten());
            rules.iter().chain(others).find(|rule| rule.id == id)
        })
    }

    pub fn rule_id<'a>(&'a self, item: &'a Item) -> Option<&'a str> {
        let own = item.rule_id.as_deref().or(item.rule.id.as_deref());
        own.or_else(|| Some(&self.rule(item)?.id))
    }

    pub fn severity(&self, item: &Item) -> Severity {
        let configured = || {
            let rule = self.rule(item)?;
            let overrides = self.invocations.iter().flat_map(|it| &it.rule_configuration_overrides);
            let is_ours = |it: &&Override| {
                self.find_rule(&it.descriptor, None, None).is_some_and(|it| it.id == rule.id)
            };
            let overridden = overrides.filter(is_ours).find_map(|it| it.configuration.level);
            overridden.or(rule.default_configuration.as_ref()?.level)
        };
        let is_failure = item.kind.as_deref().is_none_or(|kind| kind == "fail");
        let default =
            || if is_failure { configured().unwrap_or(Level::Warning) } else { Level::None };
        match item.level.unwrap_or_else(default) {
            Level::Error => Severity::Blocker,
            Level::Warning => Severity::Should,
            Level::Note | Level::None => Severity::Nit,
        }
    }

    pub fn message(&self, item: &Item) -> String {
        let rule = self.rule(item);
        let named = || {
            let id = item.message.id.as_ref()?;
            let own = rule.and_then(|rule| rule.message_strings.get(id));
            own.or(self.tool.driver.global_message_strings.get(id))?.text.as_deref()
        };
        let described = || rule?.short_description.as_ref()?.text.as_deref();
        let text = item.message.text.as_deref().or_else(named).or_else(described);
        fill(text.unwrap_or_default(), &item.message.arguments)
    }
}

impl Item {
    /// Whether it reports a problem that is there now.
    pub fn is_problem(&self) -> bool {
        !matches!(self.kind.as_deref(), Some("pass" | "notApplicable" | "informational"))
            && self.baseline_state.as_deref() != Some("absent")
    }

    pub fn is_suppressed(&self) -> bool {
        let all = self.suppressions.as_deref().unwrap_or_default();
        let holds = |it: &Suppression| it.status.as_deref().is_none_or(|it| it == "accepted");
        !all.is_empty() && all.iter().all(holds)
    }
}

/// Puts arguments in place of `{0}`, `{1}` and so on. Tools that give none do not double braces.
fn fill(template: &str, arguments: &[String]) -> String {
    if arguments.is_empty() {
        return template.to_owned();
    }
    let (mut text, mut rest) = (String::new(), template);
    while let Some(c) = rest.chars().next() {
        let argument = rest.strip_prefix('{').and_then(|inner| {
            let (number, after) = inner.split_at(inner.find(|c: char| !c.is_ascii_digit())?);
            Some((arguments.get(number.parse::<usize>().ok()?)?, after.strip_prefix('}')?))
        });
        if let Some((argument, after)) = argument {
            text.push_str(argument);
            rest = after;
        } else {
            text.push(c);
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            rest = &rest[if is_doubled { 2 } else { c.len_utf8() }..];
        }
    }
    text
}
