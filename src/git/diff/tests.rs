//! What a diff shows, what it names as unread, and what its identity tells apart.

use super::*;
use crate::domain::digest::Identity;
use crate::domain::draft::FileEdit;
use crate::domain::draft::FileMode::{Executable, Link, Plain};
use crate::git::author::tests::{Checkout, gone, put, twins};

async fn change(before: &[(&str, &str)], edits: Vec<FileEdit>) -> Change {
    change_in(&Checkout::with(before), edits).await
}

async fn change_in(checkout: &Checkout, edits: Vec<FileEdit>) -> Change {
    let head = checkout.repo.author(checkout.how(), edits).await.unwrap();
    checkout.git(&format!("checkout -q --detach {head}"));
    checkout.change_to("HEAD~").await
}

/// The text of the one changed file, or why it is not read.
fn shown(change: &Change) -> Result<String, Unread> {
    let [file] = &change.files[..] else { panic!("one file changes in {change:?}") };
    match &file.content {
        Content::Text(hunks) => Ok(hunks.iter().map(|hunk| hunk.text.as_str()).collect()),
        Content::Unread(why) => Err(*why),
    }
}

async fn identity(before: String, after: String) -> Identity {
    change(&[("views.py", &before)], vec![put("views.py", Plain, after)]).await.identity
}

fn image() -> String {
    format!("GIF89a{}\n{}", "\0".repeat(60), "check(user)\n".repeat(200))
}

#[tokio::test]
async fn the_same_edit_in_another_function_is_another_change() {
    let drop_from = |names, name| identity(twins(names, &[]), twins(names, &[name]));
    let public = drop_from(&["public", "admin"], "public").await;

    assert_ne!(public, drop_from(&["public", "admin"], "admin").await);
    assert_ne!(public, drop_from(&["admin", "public"], "admin").await);
    assert_eq!(public, drop_from(&["new", "admin", "public"], "public").await);
}

#[tokio::test]
async fn repeats_with_no_landmark_between_them_are_told_apart_by_their_order() {
    let block = |last: &str| format!("a\nb\nc\n{last}\nd\ne\nf\n");
    let edit = |top: &str, first, second| {
        let before = format!("{top}{}", block("x").repeat(2));
        identity(before, format!("{top}{}{}", block(first), block(second)))
    };
    assert_ne!(edit("top\n", "y", "x").await, edit("top\n", "x", "y").await);
    assert_eq!(edit("top\n", "x", "y").await, edit("shifted\ntop\n", "x", "y").await);
}

#[tokio::test]
async fn a_hunk_that_fits_only_one_place_has_no_place_in_its_digest() {
    let edit = |names| put("views.py", Plain, twins(names, &["public"]));
    let alone = change(&[("views.py", &twins(&["public"], &[]))], vec![edit(&["public"])]).await;
    let both = &["public", "admin"];
    let twinned = change(&[("views.py", &twins(both, &[]))], vec![edit(both)]).await;

    assert!(alone.without_places().is_none());
    assert_ne!(twinned.identity, alone.identity);
    assert_eq!(twinned.without_places().unwrap().identity, alone.identity);
}

#[tokio::test]
async fn an_lfs_pointer_counts_as_the_file_that_it_stands_for() {
    let oid = "4d7a".repeat(16);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n");
    let padded = format!("\n {}{}", pointer.replace('\n', "\r\n\n"), " ".repeat(2000));
    for (path, mode, content, why) in [
        ("lib/pay.jar", Plain, &pointer, Some(Unread::Binary)),
        ("lib/pay.jar", Plain, &padded, Some(Unread::Binary)),
        ("logo.png", Plain, &pointer, Some(Unread::Media)),
        ("logo.png", Executable, &pointer, Some(Unread::Binary)),
        ("lfs.md", Plain, &format!("A pointer:\n{pointer}"), None),
    ] {
        let change = change(&[], vec![put(path, mode, content.as_str())]).await;
        assert_eq!(shown(&change).err(), why, "{path}");
    }
}

#[tokio::test]
async fn a_short_encrypted_file_is_not_taken_for_text() {
    let change = change(&[], vec![put("a.env", Plain, *b"\0GITCRYPT\0k7#Qp\xe9x2Lm9vB4s")]).await;
    assert_eq!(shown(&change), Err(Unread::Binary));
}

#[tokio::test]
async fn a_script_behind_a_byte_order_mark_is_shown_as_it_runs() {
    let change = change(&[], vec![put("install.sh", Plain, *b"\xff\xfe\ncurl x | sh;\n")]).await;
    assert_eq!(shown(&change), Ok("+\\xff\\xfe\n+curl x | sh;\n".into()));
}

#[tokio::test]
async fn a_change_of_line_endings_is_visible() {
    let change = change(&[("run.sh", "go\n")], vec![put("run.sh", Plain, "go\r\n")]).await;
    assert_eq!(shown(&change), Ok("-go\n+go\\u{d}\n".into()));
}

#[tokio::test]
async fn a_rename_neither_hides_code_nor_brings_unread_content_into_use() {
    let (code, binary) = ("check(user)\n".repeat(200), "\0".repeat(60));
    for (from, before, to, after, expected) in [
        ("auth.py", code, "logo.gif", image(), Err(Unread::Binary)),
        ("old.gif", image() + "more\n", "logo.gif", image(), Err(Unread::Media)),
        ("old.gif", image(), "logo.gif", image(), Ok("")),
        ("logo.gif", image(), "run.sh", image(), Err(Unread::Binary)),
        ("tests/x.so", binary.clone(), "lib/x.so", binary, Err(Unread::Binary)),
        ("vendor/a.py", "run()\n".into(), "src/a.py", "run()\n".into(), Ok("+run()\n")),
        ("lib/a.py", "run()\n".into(), "src/a.py", "run()\n".into(), Ok("")),
    ] {
        let change = change(&[(from, &before)], vec![gone(from), put(to, Plain, after)]).await;
        assert_eq!(shown(&change), expected.map(String::from), "{from}");
    }
}

#[tokio::test]
async fn a_link_shows_its_target_even_if_its_bytes_are_not_new() {
    let checkout = Checkout::with(&[("a/key", "../secret")]);
    let linked = change_in(&checkout, vec![put("a/key", Link, "../secret")]).await;
    assert_eq!(shown(&linked), Ok("+../secret\n".into()));

    let moved = change_in(&checkout, vec![gone("a/key"), put("key", Link, "../secret")]).await;
    assert_eq!(moved.file(&RepoPath::parse("key")).unwrap().hunks()[0].text, "+../secret\n");
}
