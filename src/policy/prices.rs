//! The vendors' list prices, for agents that have no `price` of their own.

use crate::domain::ids::Model;
use crate::domain::money::{Money, Price};

/// Dollars for a million tokens on 2026-12-27: input, cache write, cache read and output.
/// docs/cost.md gives the source.
const LIST: [(&str, [f64; 4]); 18] = [
    ("claude-sonnet-5-6", [2.0, 2.5, 0.1, 10.0]),
    ("claude-sonnet-5-5", [2.0, 2.5, 0.1, 10.0]),
    ("claude-sonnet-5", [2.0, 2.5, 0.2, 10.0]),
    ("claude-sonnet-4-6", [3.0, 3.75, 0.3, 15.0]),
    ("claude-opus-5-5", [4.0, 5.0, 0.2, 20.0]),
    ("claude-opus-5", [5.0, 6.25, 0.5, 25.0]),
    ("claude-fable-5-2", [8.0, 10.0, 0.2, 40.0]),
    ("claude-haiku-4-5", [1.0, 1.25, 0.1, 5.0]),
    ("gpt-5.6-terra", [2.0, 2.5, 0.2, 12.0]),
    ("gpt-5.6-sol", [5.0, 6.25, 0.5, 30.0]),
    ("gpt-5.6-luna", [0.2, 0.25, 0.02, 1.2]),
    ("gpt-6.1-terra", [1.0, 1.25, 0.05, 5.0]),
    ("gpt-6.1-sol", [2.0, 2.5, 0.1, 10.0]),
    ("gpt-6.2-sol", [2.0, 2.5, 0.1, 10.0]),
    ("gpt-6.3-astra", [8.0, 10.0, 0.4, 40.0]),
    ("gemini-pro-latest", [2.0, 2.0, 0.2, 12.0]),
    ("gemini-flash-latest", [0.75, 0.75, 0.075, 3.75]),
    ("gemini-4-carbon", [4.0, 4.0, 0.2, 20.0]),
];

pub fn list_price(model: &Model) -> Option<Price> {
    let (_, dollars) = LIST.iter().find(|(name, _)| *name == model.as_ref())?;
    let [input, cache_write, cached, output] = dollars.map(Money::from_dollars);
    Some(Price { input: input?, cache_write: cache_write?, cached: cached?, output: output? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_shows_each_list_price() {
        let page = include_str!("../../docs/cost.md");
        for (model, [input, cache_write, cached, output]) in LIST {
            let row = format!("| `{model}` | {input} | {cache_write} | {cached} | {output} |");
            assert!(page.contains(&row), "{row}");
        }
    }
}
