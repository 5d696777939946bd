//! What each language's outline holds, and what odd files fall back to.

use super::*;
use crate::domain::path::RepoPath;

fn file(name: &str, text: &str) -> SourceFile {
    SourceFile::new(RepoPath::parse(name), text.into())
}

/// The named definitions, each as `label first-last`.
fn outline(name: &str, text: &str) -> String {
    let file = file(name, text);
    let named = file.definitions.iter().filter(|it| it.name.is_some());
    let rows = named.map(|it| format!("{} {}-{}", it.label, it.lines.start(), it.lines.end()));
    rows.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_language_gives_its_functions_types_and_constants() {
    let rows = [
        (
            "a.rs",
            "const MAX: u8 = 1;\nstruct Cart {\n  sum: u8,\n}\nimpl<T> Cart<T> {\n  /// Adds.\n  #[inline]\n  fn total(&self) {\n    fn local() {}\n  }\n}\n",
            "MAX 1-1, Cart 2-4, Cart.sum 3-3, Cart.total 6-10",
        ),
        (
            "a.py",
            "MAX = 1\nclass Cart:\n    @cached\n    def total(self):\n        x = 1\n        return x\n",
            "MAX 1-1, Cart 2-6, Cart.total 3-6",
        ),
        (
            "a.go",
            "package a\nconst Max = 1\ntype Cart struct {\n\tSum int\n}\n// Total adds.\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n",
            "Max 2-2, Cart 3-5, Cart.Sum 4-4, Cart.Total 6-9",
        ),
        (
            "a.jsx",
            "export const view = (x) => {\n  const y = 1;\n  return <b>{y}</b>;\n};\nexports.pay = function () {\n};\nclass Cart {\n  total() {}\n}\n",
            "view 1-4, pay 5-6, Cart 7-9, Cart.total 8-8",
        ),
        (
            "a.ts",
            "interface Cart {\n  sum: number;\n}\n/** Pays. */\nexport function pay(x: unknown) {\n  return <Cart>x;\n}\n",
            "Cart 1-3, Cart.sum 2-2, pay 4-7",
        ),
        (
            "A.java",
            "class Cart {\n  int sum = 0;\n  @Override\n  int total() {\n    int x = 1;\n  }\n}\n",
            "Cart 1-7, Cart.sum 2-2, Cart.total 3-6",
        ),
        (
            "a.c",
            "#define MAX 1\nstruct cart {\n  int sum;\n};\nstatic char *\ntotal(struct cart *c)\n{\n  int x;\n}\n",
            "MAX 1-1, cart 2-4, cart.sum 3-3, total 5-9",
        ),
        (
            "a.cpp",
            "class Cart {\n  int total() const;\n};\nint &Cart::total() const {\n  return x;\n}\n",
            "Cart 1-3, Cart.total 2-2, total 4-6",
        ),
        (
            "A.cs",
            "namespace Shop;\nclass Cart {\n  public int Sum { get; }\n  int Total() {\n    return 1;\n  }\n}\n",
            "Cart 2-7, Cart.Sum 3-3, Cart.Total 4-6",
        ),
        (
            "a.rb",
            "class Cart\n  MAX = 1\n  def self.empty?\n    true\n  end\nend\n",
            "Cart 1-6, Cart.MAX 2-2, Cart.empty? 3-5",
        ),
    ];
    let found = rows.map(|(name, text, _)| outline(name, text));
    assert_eq!(found, rows.map(|(.., expected)| expected));
}

#[test]
fn other_text_is_outlined_by_words_and_indentation() {
    let script = "deploy() {\n  if true; then\n    copy\n  fi\n}\ncopy_all \\\n  a\n";
    assert_eq!(outline("run.sh", script), "deploy 1-5");
    let php = "class Cart\n{\n  public function total($x)\n  {\n    return 1;\n  }\n}\n";
    assert_eq!(outline("a.php", php), "Cart 1-7, total 3-6");
    let yaml = file("ci.yml", "jobs:\n  test:\n    run: make\nname: ci\n");
    assert_eq!(yaml.enclosing(3).unwrap().lines, 1..=3);
    assert_eq!(yaml.enclosing(4), None);
}

#[test]
fn a_function_that_does_not_parse_is_found_by_its_indentation() {
    let text = "int a(void)\n{\n#ifdef X\n  if(x) {\n#else\n  if(y) {\n#endif\n    f();\n  }\nout:\n  g();\n}\n\nint b(void)\n{\n  h();\n}\n";
    let file = file("a.c", text);
    assert_eq!(file.enclosing(11).unwrap().lines, 1..=12);
    assert_eq!(file.enclosing(16).unwrap().name.as_deref(), Some("b"));
}

#[test]
fn a_closure_belongs_to_the_function_that_holds_it() {
    let text =
        "function a() {\n  run(() => {\n    x();\n  });\n}\nit('pays', () => {\n  y();\n});\n";
    let file = file("a.js", text);
    assert_eq!(file.enclosing(3).unwrap().label, "a");
    assert_eq!(file.enclosing(7).unwrap().label, "it('pays', () => {");
}

#[test]
fn minified_huge_and_deeply_nested_files_fall_back() {
    assert_eq!(outline("a.js", &"function f(){return 1};".repeat(5000)), "");
    assert_eq!(outline("a.cs", &"a < b (\n".repeat(20_000)), "");
    let huge = "def pay():\n    return 1\n".repeat(30_000);
    assert_eq!(file("a.py", &huge).enclosing(59_999).unwrap().lines, 59_999..=60_000);
    let nested = format!("fn f() {{\n{}{}}}\n", " {\n".repeat(20_000), " }\n".repeat(20_000));
    assert_eq!(outline("a.rs", &nested), "f 1-40002");
}
