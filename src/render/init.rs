//! What `init` says that it did, and what is left to do.

use super::grammar::list;
use crate::domain::fault::Fault;

/// Names the model keys to store. `found` and `missing` are the providers' variables.
pub fn keys(found: &[String], missing: &[String]) -> String {
    if found.is_empty() { format!("two of {}", list(missing)) } else { list(found) }
}

/// The last step on a hosted forge, after those that its adapter gives.
pub const LAST_HOSTED_STEP: &str =
    "Run `rallygate doctor`, with the keys and a token in RALLYGATE_TOKEN.";

/// The steps on the local forge.
pub fn local_steps(found: &[String], missing: &[String]) -> Vec<String> {
    let mut steps = Vec::new();
    if found.is_empty() {
        steps.push(format!("Set {}, or log in to agent CLIs.", keys(found, missing)));
    }
    steps.push("Commit the policy on the default branch.".into());
    steps.push("Run `rallygate doctor`, then `rallygate run` on a branch.".into());
    steps
}

pub fn merge_into(name: &str, example: &str) -> String {
    let lines = example.lines().skip_while(|line| line.starts_with('#'));
    format!("Merge this into {name}:\n\n{}\n", lines.collect::<Vec<_>>().join("\n").trim_end())
}

pub fn differs(name: &str, hardened: bool) -> String {
    let wanted = if hardened { "the hardened one" } else { "what --from asks for" };
    format!("{name} is not {wanted}. To get that, move it away and run this again.")
}

pub fn invalid_policy(fault: &Fault) -> String {
    format!(
        "Correct the policy, which was not taken into account: {}; {}.",
        fault.message, fault.hint
    )
}

pub fn moving_ref(git_ref: &str) -> String {
    format!(
        "Consider a whole commit id in place of `{git_ref}`: whoever can move that ref gets your keys."
    )
}

#[derive(Default)]
pub struct Report {
    pub forge: &'static str,
    /// The providers' variables that are set.
    pub keys: Vec<String>,
    pub written: Vec<String>,
    pub kept: Vec<String>,
    /// The branches that were created.
    pub branches: Vec<&'static str>,
    pub steps: Vec<String>,
}

impl Report {
    pub fn text(&self) -> String {
        let keys = if self.keys.is_empty() { "none is set".into() } else { list(&self.keys) };
        let mut text = format!("forge: {}\nkeys:  {keys}\n\n", self.forge);
        text.extend(self.written.iter().map(|name| format!("wrote {name}\n")));
        text.extend(self.kept.iter().map(|name| format!("kept  {name}, which exists\n")));
        text.extend(self.branches.iter().map(|name| format!("made  the branch {name}\n")));
        text += "\nNext:\n";
        for (number, step) in (1..).zip(&self.steps) {
            text += &format!("{number}. {}\n", step.replace('\n', "\n   ")).replace("   \n", "\n");
        }
        text
    }
}
