//! No name, encoding, rename, deletion or size slips by unread and unnamed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::{PermissionsExt as _, symlink};

use serde_json::json;

use super::reasons;
use crate::support::models::finding;
use crate::support::world::{PANEL, World};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";

/// A pull request whose files `arrange` puts in place.
fn open<'a>(world: &'a World, arrange: impl Fn()) -> crate::support::pull::Pull<'a> {
    arrange();
    world.open_pr("Change files", &[])
}

#[test]
fn odd_names_and_encodings_are_all_read() {
    let world = World::local();
    let utf16: Vec<u8> =
        "\u{feff}wide_text()\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pr = open(&world, || {
        let write =
            |name: &[u8], content: &[u8]| world.checkout.write(OsStr::from_bytes(name), content);
        write(b"new\nline \"q\".txt", b"in_odd_name()\n");
        write(b"latin1.txt", b"caf\xe9_content()\n");
        write(b"wide.txt", &utf16);
        write(b"nul.c", b"/* \0 */ after_a_nul();\n");
        write(b".gitattributes", b"*.js -diff\n");
        write(b"hidden.js", b"behind_an_attribute()\n");
        write(b"bidi.rs", "if admin \u{202e} {}\n".as_bytes());
        write(b"script.png", b"#!/bin/sh\nnot_an_image\n");
        write(b"empty", b"");
        symlink("/etc/passwd", world.checkout.path().join("link")).unwrap();
    });

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), &run.result()["unreviewed"]), ("APPROVED", &json!([])));
    let prompt = &world.claude.prompts()[0];
    for shown in [
        r#"=== "new\012line \042q\042.txt" (added)"#,
        "in_odd_name()",
        r"caf\xe9_content()",
        "wide_text()",
        "after_a_nul();",
        "behind_an_attribute()",
        r"if admin \u{202e}",
        "not_an_image",
        "=== empty (added)",
        "=== link (added, a symbolic link to the path shown)",
    ] {
        assert!(prompt.contains(shown), "{shown} is not in\n{prompt}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_finding_in_a_file_whose_name_is_not_utf8_finds_its_line() {
    let world = World::local();
    let pr =
        open(&world, || world.checkout.write(OsStr::from_bytes(b"caf\xe9.rs"), "a();\nboom();\n"));
    world.claude.finds(&[finding("blocker", r#""caf\351.rs""#, 9, "boom();", "It explodes")]);

    let found = &world.run(&pr).result()["findings"][0];

    assert_eq!((&found["path"], &found["line"]), (&json!(r#""caf\351.rs""#), &json!(2)));
}

#[test]
fn renames_deletions_and_modes_are_shown() {
    let world = World::local();
    let moved = "one();\ntwo();\nthree();\n";
    world.commit_to_main(
        "Add files",
        &[("old.rs", moved), ("gone.rs", "check_access();\n"), ("run.sh", "go\n")],
    );
    let pr = open(&world, || {
        world.checkout.git(&["mv", "old.rs", "new.rs"]);
        world.checkout.git(&["rm", "--quiet", "gone.rs"]);
        std::fs::set_permissions(
            world.checkout.path().join("run.sh"),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    });

    world.run(&pr);

    let prompt = &world.claude.prompts()[0];
    for shown in [
        "=== new.rs (renamed from old.rs)",
        "=== gone.rs (deleted)",
        "- check_access();",
        "mode 100644 to 100755",
    ] {
        assert!(prompt.contains(shown), "{shown} is not in\n{prompt}");
    }
}

#[test]
fn ignored_and_media_files_are_named_and_hold_nothing_up() {
    let world = World::local();
    world.set_policy(&format!("{PANEL}ignore = [\"*.lock\"]\n"));
    let pr = open(&world, || {
        world.checkout.write("logo.png", PNG);
        world.checkout.write("main.rs", "run();\n");
        world.checkout.write("Cargo.lock", "locked_versions\n");
    });

    let run = world.run(&pr);

    let unread = json!([{"path": "Cargo.lock", "reason": "ignored"}, {"path": "logo.png", "reason": "media"}]);
    assert_eq!((run.state().as_str(), &run.result()["unreviewed"]), ("APPROVED", &unread));
    assert!(!world.claude.prompts()[0].contains("locked_versions"));
}

#[test]
fn a_rename_into_an_ignored_name_is_still_read() {
    let world = World::local();
    world.set_policy(&format!("{PANEL}ignore = [\"*.lock\"]\n"));
    world.commit_to_main("Add a check", &[("check.rs", "check_access();\n")]);
    let pr = open(&world, || drop(world.checkout.git(&["mv", "check.rs", "check.lock"])));

    assert_eq!(world.run(&pr).result()["unreviewed"], json!([]));
}

#[test]
fn a_binary_or_a_submodule_waits_for_a_person_and_so_does_its_next_version() {
    let world = World::local();
    let pr = open(&world, || world.checkout.write("tool.png", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0"));
    world.checkout.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},vendor", "1".repeat(40)),
    ]);
    world.checkout.git(&["commit", "--quiet", "--message", "Add a submodule"]);

    let run = world.run(&pr);
    let unread = json!([{"path": "tool.png", "reason": "binary"}, {"path": "vendor", "reason": "submodule"}]);
    assert_eq!((run.state().as_str(), &run.result()["unreviewed"]), ("PENDING", &unread));
    assert!(reasons(&run).contains("--command 'override"), "{run}");

    let words = ["run", "--json", &pr.branch, "--command", "override I checked both"];
    assert_eq!(world.rallygate(&words).finish().state(), "APPROVED");

    world.checkout.write("tool.png", b"\x7fELF\x02\x01\x01\0\0\0\0\0\x01");
    world.checkout.git(&["commit", "--quiet", "--message", "Swap the tool", "tool.png"]);
    assert_eq!(world.run(&pr).state(), "PENDING");
}

#[test]
fn a_large_change_is_split_so_that_every_line_is_read_once() {
    let world = World::local();
    let policy = format!(
        "[review]\nrequired = [\"gpt\"]\naxes = [\"standards\"]\n{}context_tokens = 4000\n",
        world.gpt.policy()
    );
    world.commit_to_main("Use a small model", &[(".rallygate.toml", &policy)]);
    let lines: String = (0..900).map(|line| format!("step_{line}_end();\n")).collect();
    // The long line is one word. The stub counts 1,000 tokens in any prompt, so a part with
    // thousands of words would be taken as cut off, and sent again.
    let pr = world.open_pr(
        "Add a lot",
        &[("long.rs", &lines), ("minified.js", &format!("{}tail_of_line", "éx".repeat(9000)))],
    );

    assert_eq!(world.run(&pr).state(), "APPROVED");

    let prompts = world.gpt.prompts();
    assert!(prompts.len() > 8, "{} parts", prompts.len());
    let all = prompts.concat();
    assert!((0..900).all(|line| all.matches(&format!("+ step_{line}_end();")).count() == 1));
    assert_eq!((all.matches('é').count(), all.contains("of_line")), (9000, true));
}
