//! What the tools show, and what they refuse.

use serde_json::{Value, json};

use super::*;
use crate::agent::fixtures::Tree;
use crate::agent::tree::Overlay;
use crate::git::EntryKind;

fn tree() -> Tree {
    Tree::default()
        .file("README.md", "Pay\r\npay twice\r\n")
        .file("app/[id].tsx", "pay()\n")
        .file("logo.png", [b"pay".as_slice(), &[0; 64]].concat())
        .file("src/a/deep.rs", "fn deep() {}\n")
        .file("src/a/deeper.rs", "")
        .file("src/pay.rs", "fn pay() {\n    fee()\n}\n")
        .file("srcs/\"x.rs", b"caf\xe9 \xe2\x80\xae\n".as_slice())
        .with("link", EntryKind::Symlink, "../pay")
        .with("vendor", EntryKind::Submodule, "")
}

async fn call(tree: &Tree, name: &str, arguments: Value, room: usize) -> ToolResult {
    let call = ToolCall { id: String::new(), name: name.into(), arguments };
    Toolbox::reading(&mut Overlay::of(&tree.clone().files())).run(&call, room).await
}

/// The result without its delimiters.
async fn shown(tree: &Tree, name: &str, arguments: Value) -> String {
    let outcome = call(tree, name, arguments, usize::MAX).await;
    assert!(!outcome.refused, "{}", outcome.text);
    outcome.text.lines().filter(|line| !line.starts_with("<<<")).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn read_numbers_the_lines_that_were_asked_for() {
    let read = async |arguments| shown(&tree(), "read", arguments).await;
    assert_eq!(
        read(json!({"path": "./src//pay.rs", "start_line": 2, "end_line": 99})).await,
        "    2       fee()\n    3   }\nLines 2 to 3 of 3."
    );
    assert_eq!(
        read(json!({"path": "src/pay.rs", "start_line": u64::MAX, "end_line": null})).await,
        "No lines in that range. The file has 3."
    );
    assert!(read(json!({"path": "\"srcs/\\042x.rs\""})).await.contains("caf\\xe9 \\u{202e}"));
}

#[tokio::test]
async fn search_takes_a_file_a_folder_or_a_glob_and_skips_links_and_binaries() {
    let search = async |query: &str, path: &str| {
        shown(&tree(), "search", json!({"query": query, "path": path})).await
    };
    assert_eq!(
        search("pay", ".").await,
        "README.md:1:Pay\nREADME.md:2:pay twice\napp/[id].tsx:1:pay()\nsrc/pay.rs:1:fn pay() {  [in pay]"
    );
    assert_eq!(search("Pay", "").await, "README.md:1:Pay");
    assert_eq!(search("pay(", "*.rs").await, "src/pay.rs:1:fn pay() {  [in pay]");
    assert_eq!(search("pay", "app/[id].tsx").await, "app/[id].tsx:1:pay()");
    assert_eq!(search("caf", "src/").await, "No line has this literal text. Files searched: 3.");
}

#[tokio::test]
async fn one_noisy_file_does_not_hide_the_matches_in_others() {
    let minified = format!("{0}needle{0}", "é".repeat(9000));
    let tree = Tree::default().file("a", "needle\n".repeat(999)).file("b", minified);
    let found = shown(&tree, "search", json!({"query": "needle"})).await;
    assert!(found.contains("a:20:needle\nb:1:…é") && found.contains("éneedleé"), "{found}");
    assert!(found.len() < 1000 && found.ends_with("a narrower query or path would show."));
}

#[tokio::test]
async fn list_shows_one_level_or_all_that_a_glob_matches() {
    assert_eq!(
        shown(&tree(), "list", json!({})).await,
        "README.md\napp/\nlink (symbolic link)\nlogo.png\nsrc/\nsrcs/\nvendor (submodule)"
    );
    assert_eq!(shown(&tree(), "list", json!({"path": "src"})).await, "src/a/\nsrc/pay.rs");
    let deep = shown(&tree(), "list", json!({"path": "**/deep*"})).await;
    assert_eq!(deep, "src/a/deep.rs\nsrc/a/deeper.rs");
}

#[tokio::test]
async fn what_is_not_a_text_file_of_the_tree_is_refused_with_the_reason() {
    let refused = [
        ("read", json!({"path": "../outside"}), "no `..`"),
        ("read", json!({"path": "/src/pay.rs"}), "leading `/`"),
        ("read", json!({"path": "link"}), "links are not followed"),
        ("read", json!({"path": "link/pay.rs"}), "no file can be read"),
        ("read", json!({"path": "src"}), "no file can be read"),
        ("read", json!({"path": "vendor"}), "submodule"),
        ("read", json!({"path": "logo.png"}), "binary"),
        ("read", json!({"file": "a"}), "missing field `path`"),
        ("search", json!({"query": "x", "path": "src/../.."}), "no `..`"),
        ("search", json!({"query": "pay", "path": "link"}), "no file can be searched"),
        ("search", json!({"query": ""}), "some text"),
        ("list", json!({"path": "absent"}), "no file can be listed"),
        ("write", json!({"path": "a", "content": ""}), "no such tool"),
        ("bash", json!({}), "no such tool"),
    ];
    for (name, arguments, why) in refused {
        let outcome = call(&tree(), name, arguments, usize::MAX).await;
        assert!(outcome.refused && outcome.text.contains(why), "{why}: {}", outcome.text);
    }
}

#[tokio::test]
async fn a_result_fits_its_room_and_says_what_it_left_out() {
    let wide = format!("{}\n", "é".repeat(3000)).repeat(3);
    let files = (0..300).map(|number| format!("file-{number}"));
    let tree = files.fold(Tree::default().file("wide", wide), |tree, name| tree.file(&name, "x"));
    let calls = [
        ("read", json!({"path": "wide"}), "The next start_line is 2."),
        ("search", json!({"query": "x"}), "There are more,"),
        ("list", json!({}), "more do not fit,"),
    ];
    for (name, arguments, note) in calls {
        let text = call(&tree, name, arguments, 1024).await.text;
        assert!(text.len() <= 1024 && text.contains(note), "{text}");
    }
}

fn shop() -> Tree {
    let cart = "class Cart:\n    def total(self):\n        return subtotal\n\n\ndef total():\n    return 0\n";
    Tree::default()
        .file("cart.py", cart)
        .file("notes.md", "The total.\n")
        .file("pay.py", "def pay(cart):\n    # the total\n    charge(cart.total())\n    log()\n")
}

#[tokio::test]
async fn a_name_gives_its_definitions_and_its_uses() {
    let ask = async |tool, name: &str| shown(&shop(), tool, json!({"name": name})).await;
    assert_eq!(
        ask("definition", "Cart::total").await,
        "=== cart.py: Cart.total\n    2       def total(self):\n    3           return subtotal"
    );
    assert_eq!(ask("definition", "total").await.matches("===").count(), 2);
    assert!(ask("definition", "charge").await.starts_with("No definition"));
    assert_eq!(
        shown(&shop(), "uses", json!({"name": "total", "path": "pay.py"})).await,
        "pay.py:3: charge(cart.total())  [in pay]"
    );
}

#[tokio::test]
async fn one_search_takes_several_queries_whole_words_and_context() {
    let arguments = json!({"queries": ["charge", "sub", "absent"], "whole_word": true, "context": 1, "path": "*.py"});
    assert_eq!(
        shown(&shop(), "search", arguments).await,
        "pay.py-2-    # the total\npay.py:3:    charge(cart.total())  [in pay]\npay.py-4-    log()\n\
         No line has the text of query 2 or 3."
    );
}
