//! Outlines a file with tree-sitter. The grammars name their nodes much alike, so one table serves
//! them all.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::definition::{Definition, DefinitionKind};
use crate::domain::text::clip;

/// The parser reports after every 100 steps, and ordinary code needs one report for about 150
/// bytes. Counting steps, and not seconds, gives the same result on every machine.
const BYTES_PER_REPORT: usize = 25;
const SPARE_REPORTS: usize = 100;
/// On some nonsense each step takes longer than the last, so time is limited too. Ordinary code
/// needs a tenth of this.
const TIME_PER_BYTE: Duration = Duration::from_micros(3);
const SPARE_TIME: Duration = Duration::from_millis(300);
/// Nothing that is nested deeper than this is looked at.
const MOST_DEPTH: usize = 60;
const LABEL_CHARS: usize = 80;

pub struct Parsed {
    pub definitions: Vec<Definition>,
    pub has_errors: bool,
    /// The definitions that hold an error, by their index.
    pub broken: BTreeSet<usize>,
}

/// `None` if the parser needs too many steps, or too long.
pub fn outline(grammar: &Language, text: &str) -> Option<Parsed> {
    let tree = parse(grammar, text)?;
    let root = tree.root_node();
    let mut parsed =
        Parsed { definitions: Vec::new(), has_errors: root.has_error(), broken: BTreeSet::new() };
    let place = Surrounding { owner: None, in_function: false, in_named: false, depth: 0 };
    parsed.add_children(root, text, place);
    Some(parsed)
}

fn parse(grammar: &Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let mut reports = 0..text.len() / BYTES_PER_REPORT + SPARE_REPORTS;
    let deadline = Instant::now() + SPARE_TIME + TIME_PER_BYTE * text.len() as u32;
    let mut on_progress = |_: &ParseState| match reports.next() {
        Some(_) if Instant::now() < deadline => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut on_progress);
    parser.parse_with_options(&mut read, None, Some(options))
}

/// What a node is inside of.
#[derive(Clone, Copy)]
struct Surrounding<'a> {
    owner: Option<&'a str>,
    in_function: bool,
    /// Whether one of those functions has a name. A JavaScript module is often one big closure.
    in_named: bool,
    depth: usize,
}

impl Parsed {
    fn add_children<'a>(&mut self, parent: Node<'_>, text: &'a str, around: Surrounding<'a>) {
        if around.depth >= MOST_DEPTH {
            return;
        }
        let around = Surrounding { depth: around.depth + 1, ..around };
        // The first and the last line of the comments and attributes just passed.
        let (mut preamble, mut last_code) = (None::<(u32, u32)>, 0);
        for node in parent.named_children(&mut parent.walk()) {
            let (first, last) = lines_of(node);
            let start = preamble.take().filter(|it| it.1 + 1 >= first).map_or(first, |it| it.0);
            if is_preamble(node.kind()) {
                preamble = (first > last_code).then_some((start, last));
                continue;
            }
            last_code = last;
            let count = self.definitions.len();
            let inside = self.add(node, text, around);
            if node.named_child_count() > 0 {
                self.add_children(node, text, inside);
            }
            // The definition may be wrapped in the node, as in `export function f`.
            if let Some(it) =
                self.definitions.get_mut(count).filter(|it| *it.lines.start() == first)
            {
                it.lines = start..=*it.lines.end();
            }
        }
    }

    /// Adds the node if it is a definition. Returns what its children are inside of.
    fn add<'a>(
        &mut self,
        node: Node<'_>,
        text: &'a str,
        around: Surrounding<'a>,
    ) -> Surrounding<'a> {
        let Some(kind) = kind_of(node) else { return around };
        let is_function = kind == DefinitionKind::Function;
        let name = name_of(node, text).filter(|_| !around.in_named);
        if !is_function && (name.is_none() || around.in_function) {
            return around;
        }
        let (first, last) = lines_of(node);
        let owner = around.owner.or_else(|| receiver_of(node, text));
        let label = match (name, owner) {
            (Some(name), Some(owner)) => format!("{owner}.{name}"),
            (Some(name), None) => name.into(),
            (None, _) => clip(first_line(node, text), LABEL_CHARS).into_owned(),
        };
        let is_repeat = |it: &Definition| it.label == label && *it.header.start() == first;
        if (name.is_some() || last > first) && !self.definitions.last().is_some_and(is_repeat) {
            self.broken.extend(node.has_error().then_some(self.definitions.len()));
            self.definitions.push(Definition {
                kind,
                name: name.filter(|_| node.kind() != "impl_item").map(String::from),
                owner: owner.map(String::from),
                label,
                lines: first..=last,
                header: first..=header_end(node).clamp(first, last),
            });
        }
        Surrounding {
            owner: if kind == DefinitionKind::Container { name } else { around.owner },
            in_function: around.in_function || is_function,
            in_named: around.in_named || (is_function && name.is_some()),
            ..around
        }
    }
}

fn is_preamble(kind: &str) -> bool {
    kind.ends_with("comment") || matches!(kind, "attribute_item" | "decorator")
}

fn lines_of(node: Node<'_>) -> (u32, u32) {
    let (start, end) = (node.start_position(), node.end_position());
    let ends_with_line_break = end.column == 0 && end.row > start.row;
    (start.row as u32 + 1, end.row as u32 + u32::from(!ends_with_line_break))
}

/// The line on which the node starts, or as much of a long one as a label needs.
fn first_line<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    let line = text.get(node.start_byte() - node.start_position().column..).unwrap_or_default();
    line[..line.floor_char_boundary(4 * LABEL_CHARS)].lines().next().unwrap_or_default().trim()
}

/// The last line of what stands before the body.
fn header_end(node: Node<'_>) -> u32 {
    let function = assigned_function(node).unwrap_or(node);
    let Some(body) = function.child_by_field_name("body") else { return lines_of(node).0 };
    let mut cursor = function.walk();
    let before = function.children(&mut cursor).take_while(|it| it.id() != body.id());
    before.filter(|it| !it.is_extra()).last().map_or(0, |it| lines_of(it).1)
}

/// The closure in `const f = () => {}`.
fn assigned_function(node: Node<'_>) -> Option<Node<'_>> {
    let value = node.child_by_field_name("value").or_else(|| node.child_by_field_name("right"))?;
    matches!(value.kind(), "arrow_function" | "function_expression").then_some(value)
}

fn kind_of(node: Node<'_>) -> Option<DefinitionKind> {
    use DefinitionKind::{Container, Function, Value};
    match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_declaration"
        | "method_definition"
        | "method_signature"
        | "method_elem"
        | "abstract_method_signature"
        | "constructor_declaration"
        | "property_declaration"
        | "operator_declaration"
        | "delegate_declaration"
        | "method"
        | "singleton_method"
        | "preproc_function_def"
        | "arrow_function"
        | "function_expression"
        | "func_literal"
        | "do_block" => Some(Function),
        "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "impl_item"
        | "type_spec"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "class"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "module"
        | "struct_declaration"
        | "annotation_type_declaration" => Some(Container),
        // Without a body, these only mention the type.
        "struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier" => {
            node.child_by_field_name("body").map(|_| Container)
        }
        "pair" | "assignment_expression" => assigned_function(node).map(|_| Function),
        "const_item"
        | "static_item"
        | "type_item"
        | "enum_variant"
        | "field_declaration"
        | "const_spec"
        | "var_spec"
        | "type_alias"
        | "type_alias_declaration"
        | "assignment"
        | "variable_declarator"
        | "public_field_definition"
        | "property_signature"
        | "enum_constant"
        | "enum_member_declaration"
        | "enum_assignment"
        | "enumerator"
        | "preproc_def"
        | "type_definition"
        | "alias_declaration"
        | "declaration" => Some(if assigned_function(node).is_some() { Function } else { Value }),
        _ => None,
    }
}

/// Goes down through declarators and qualifiers to the identifier, as in `char *Cart::name(void)`.
fn name_of<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    let fields = ["name", "declarator", "left", "key", "property"];
    let mut node = node;
    for _ in 0..MOST_DEPTH {
        node = match node.kind() {
            "impl_item" | "generic_type" => node.child_by_field_name("type")?,
            "parenthesized_declarator" | "reference_declarator" => node.named_child(0)?,
            _ => fields.iter().find_map(|field| node.child_by_field_name(field))?,
        };
        if node.kind().ends_with("identifier") && node.named_child_count() == 0
            || node.kind() == "constant"
        {
            return text.get(node.byte_range()).filter(|it| (1..=LABEL_CHARS).contains(&it.len()));
        }
    }
    None
}

/// The type in Go's `func (c *Cart) Total()`.
fn receiver_of<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    let receiver = node.child_by_field_name("receiver")?.named_child(0)?;
    let type_name = text.get(receiver.child_by_field_name("type")?.byte_range())?;
    crate::domain::words::of(type_name).next().map(|(_, word)| word)
}
