//! No agent of a barred provider is shown restricted code, or a finding about it.

use crate::sim::code::{Defect, RESTRICTED};
use crate::sim::story::{Agent, DefectKind};
use crate::sim::world::{Check, World};

/// Whether every policy that this run can have read bars the agent.
pub fn is_barred(world: &World, run: usize, agent: Agent) -> bool {
    world.trunk.since(world.runs[run].started).iter().all(|(_, settings)| settings.bars(agent))
}

/// Checks all the text that a barred agent was given, or could read. Every finding quotes a line
/// of its file, so a search for those lines also finds the findings.
pub fn shown(world: &mut World, run: usize, agent: Agent, text: &str) {
    world.count("calls to a barred provider");
    let mut lines = RESTRICTED.into_iter().flat_map(|file| {
        let quotes = DefectKind::ALL.map(|kind| Defect { file, kind }.quote());
        quotes.into_iter().chain([format!("// part {file},"), format!("return {file};")])
    });
    if let Some(line) = lines.find(|line| text.contains(line)) {
        world.violate(Check::ShownRestricted, format!("run {run} shows {agent:?} `{line}`"));
    }
}
