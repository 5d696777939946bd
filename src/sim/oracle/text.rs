//! Recognises the simulated agents' answers and people's notes in what the engine writes.

use std::str::FromStr;

use crate::sim::world::Post;

/// Each answer holds this tag, by which it is found again in the journal and in comments.
pub fn call_tag(call: usize) -> String {
    format!("signed{call}x")
}

/// Each note holds this tag, and so does everything that an agent says about the note.
pub fn note_tag(note: i64) -> String {
    format!("noted{note}x")
}

pub fn tagged_calls(text: &str) -> Vec<usize> {
    numbers_after("signed", text)
}

pub fn tagged_notes(text: &str) -> Vec<i64> {
    numbers_after("noted", text)
}

fn numbers_after<T: FromStr>(prefix: &str, text: &str) -> Vec<T> {
    let numbers = text.split(prefix).skip(1).filter_map(|rest| rest.split_once('x'));
    numbers.filter_map(|(number, _)| number.parse().ok()).collect()
}

pub fn purpose(body: &str) -> Post {
    let first = body.lines().next().unwrap();
    let finding =
        first.split_once("**F").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    match finding {
        Some(id) => Post::Thread(id),
        None if first.starts_with("### ") => Post::Summary,
        None if first.contains(" / rally ") => Post::Receipt(tagged_calls(body)),
        None if let [note, ..] = tagged_notes(body)[..] => Post::Reply(note),
        None => Post::Answer(body.lines().next_back().unwrap().into()),
    }
}
