//! What an agent had to do without, and what `doctor` found that a model can do.

use crate::domain::doctor::{Check, Level, Trial};
use crate::domain::finding::LostAbility;
use crate::domain::ids::{AgentName, Model};

/// As JSON spells it.
pub fn name(ability: LostAbility) -> &'static str {
    match ability {
        LostAbility::ToolsRefused => "toolsRefused",
        LostAbility::NoRoomForTools => "noRoomForTools",
        LostAbility::EffortRefused => "effortRefused",
    }
}

fn cause(ability: LostAbility) -> &'static str {
    match ability {
        LostAbility::ToolsRefused => {
            "without tools, which its server refused, so it saw only the diff"
        }
        LostAbility::NoRoomForTools => {
            "without tools, for lack of room in its context, so it saw only the diff"
        }
        LostAbility::EffortRefused => {
            "without the effort that the policy sets, which its server refused"
        }
    }
}

fn remedy(ability: LostAbility) -> &'static str {
    match ability {
        LostAbility::ToolsRefused => {
            "check its `model` and `protocol`, or accept that with `tools = false`"
        }
        LostAbility::NoRoomForTools => {
            "raise its `context_tokens`, and its server's context length"
        }
        LostAbility::EffortRefused => "set its `effort` to a level that the model has",
    }
}

/// `agent` is its name, already escaped.
pub(super) fn notice(agent: &str, ability: LostAbility) -> String {
    format!("{agent} answered {}. In the policy, {}.", cause(ability), remedy(ability))
}

/// The result of a model's trial review. To lose an ability is a fault of the set-up. To miss the
/// defect may be chance, so that only warns.
pub fn trial(agent: &AgentName, model: &Model, trial: &Trial) -> Check {
    let tools = match (trial.has_tools, trial.used_tools) {
        (false, _) => "tools off",
        (true, true) => "tools work",
        (true, false) => "no tool used",
    };
    let defect = if trial.found_defect { "found" } else { "missed" };
    let tokens =
        trial.usage.input.saturating_add(trial.usage.cached).saturating_add(trial.usage.output);
    let mut message = format!(
        "{model} reviewed a one-line change: {tools}, effort {}, {defect} the defect, {tokens} tokens, {}",
        trial.effort.unwrap_or("left to the model"),
        trial.cost.map_or("price unknown".into(), |cost| cost.to_string()),
    );
    message.extend(trial.lost.iter().map(|ability| format!("\nit answered {}", cause(*ability))));
    let (level, fix) = if !trial.lost.is_empty() {
        let remedies: Vec<_> = trial.lost.iter().map(|ability| remedy(*ability)).collect();
        (Level::Failed, Some(remedies.join("; ")))
    } else if trial.has_tools && !trial.used_tools {
        let fix = "it was told to read a file; check that its server turns tool calls on, or use another model";
        (Level::Warning, Some(fix.into()))
    } else if trial.has_tools && !trial.found_defect {
        (Level::Warning, Some("raise its `effort`, or use a stronger model".into()))
    } else {
        (Level::Passed, None)
    };
    Check { name: format!("agent {agent}"), level, message, fix }
}
