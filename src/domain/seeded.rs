//! What property tests share: a fixed seed, and text that is hard to escape.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn config() -> Config {
    Config {
        cases: 512,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Pieces of Markdown, commands, markers and control codes, in any order.
pub fn foreign_text() -> impl Strategy<Value = String> {
    const TRAPS: [&str; 46] = [
        "\n",
        "\n\n",
        "\r",
        "\r\n",
        " ",
        "    ",
        "\t",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "> ",
        "- ",
        "1. ",
        "# ",
        "=",
        "---",
        "*",
        "_",
        "|",
        "[",
        "]",
        "(",
        ")",
        "![a](b)",
        "[a]: b",
        "<",
        ">",
        "<!--",
        "-->",
        "</details>",
        "<img src=x>",
        "&#64;",
        "@all",
        "#12",
        "https://a.example",
        "/rally retry",
        "/merge",
        "::error::",
        "##[group]",
        "\u{1b}[2J",
        "\u{202e}",
        "\0",
        "word",
        "<!-- rallygate 00000000000000000000000000000000 -->",
    ];
    let piece = prop_oneof![9 => prop::sample::select(&TRAPS[..]).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..14).prop_map(|pieces| pieces.concat())
}
