//! The manual, the schema and the completions say what the binary does.

use crate::support::world::World;

const PAGE: &str = include_str!("../../docs/cli.md");

/// The words that start the lines of one section of a help text.
fn listed(help: &str, section: &str) -> Vec<String> {
    let lines = help.lines().skip_while(|line| *line != section).skip(1);
    let lines = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let starts = lines.filter(|line| (2..=6).contains(&(line.len() - line.trim_start().len())));
    let words = starts.filter_map(|line| {
        line.split([' ', '[']).find(|word| !word.is_empty() && !word.ends_with(','))
    });
    words.filter(|word| !word.ends_with("help") && *word != "--version").map(String::from).collect()
}

#[test]
fn the_manual_names_every_command_and_flag() {
    let world = World::local();
    let (mut commands, mut flags) = (vec![Vec::<String>::new()], 0);
    while let Some(command) = commands.pop() {
        let args: Vec<&str> = command.iter().map(String::as_str).chain(["-h"]).collect();
        let help = world.rallygate(&args).finish().exits(0).stdout;
        assert!(PAGE.contains(&format!("`{}", command.join(" "))), "{command:?}");
        for flag in [listed(&help, "Options:"), listed(&help, "Options of every command:")].concat()
        {
            assert!(PAGE.contains(&flag), "{command:?} {flag}");
            flags += 1;
        }
        commands.extend(
            listed(&help, "Commands:").into_iter().map(|word| [&command[..], &[word]].concat()),
        );
    }
    assert!(flags > 100);
}

#[test]
fn the_schema_and_the_completions_are_printed_whole() {
    let world = World::local();
    let schema = world.rallygate(&["schema"]).finish().exits(0).stdout;
    let schema: serde_json::Value = serde_json::from_str(&schema).unwrap();
    assert_eq!(schema["title"], ".rallygate.toml");
    assert_eq!(schema["properties"]["review"]["properties"]["block_on"]["default"], "blocker");

    let script = world.rallygate(&["completions", "bash"]).finish().exits(0).stdout;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let complete = r#". "$0"; COMP_WORDS=(rallygate nee) COMP_CWORD=1; _rallygate rallygate nee rallygate; echo "${COMPREPLY[@]}""#;
    let bash = std::process::Command::new("bash")
        .args(["-c", complete])
        .arg(file.path())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&bash.stdout), "needs-me\n");
}
