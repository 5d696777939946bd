//! Searches for a seed that catches a planted fault.

use serde_json::Value;

use crate::sim::seams::Plant;
use crate::sim::search::breaks;
use crate::sim::story::{self, Event, Theme};
use crate::sim::world::Check;

/// The first story in which the fault breaks this check. Without the fault, it breaks none.
pub fn caught(check: Check, plant: Plant) -> Vec<Event> {
    caught_in(Theme::Reviews, check, plant)
}

pub fn caught_in(theme: Theme, check: Check, plant: Plant) -> Vec<Event> {
    let story = theme
        .seeds()
        .take(200)
        .map(story::invent)
        .find(|story| breaks(story, plant) == Some(check));
    let story = story.unwrap_or_else(|| panic!("no seed breaks {check:?}"));
    assert_eq!(breaks(&story, std::convert::identity), None);
    story
}

pub fn records(bytes: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap)
}

pub fn only(bytes: &[u8], keeps: impl FnMut(&Value) -> bool) -> Vec<u8> {
    records(bytes).filter(keeps).flat_map(|record| format!("{record}\n").into_bytes()).collect()
}
