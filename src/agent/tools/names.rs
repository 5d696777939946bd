//! The tools that find where a name is defined, and where it is used.

use serde::Deserialize;

use super::output::{Lines, ToolOutput};
use super::paths::Scope;
use crate::agent::tree::Overlay;
use crate::context::{self, Found, Query, Sought, Sources};
use crate::domain::fault::Fault;
use crate::domain::limits::MIB;

const MOST_USES: usize = 200;
const MOST_CANDIDATES: usize = 200;
const MOST_DEFINITIONS: usize = 8;
/// The files that one call outlines.
pub(super) const OUTLINED_BYTES: usize = 2 * MIB;

#[derive(Deserialize)]
pub struct Arguments {
    name: String,
    path: Option<String>,
}

fn message(fault: Fault) -> String {
    fault.message
}

/// What the search found, and a remark if it ended early.
async fn find(
    files: &Overlay,
    name: &str,
    path: Option<&str>,
    (sought, most): (Sought, usize),
) -> Result<(Found, &'static str), String> {
    if name.is_empty() || name.contains(char::is_whitespace) {
        return Err("the name must be one identifier".into());
    }
    let scope = Scope::new(path)?;
    let within = move |path: &_| scope.holds(path);
    let query = Query { name: name.into(), sought, family: None };
    let mut scanned = context::scan(files, within, &[query], most).await.map_err(message)?;
    let remark = if scanned.is_partial { " Not all files were searched: give a path." } else { "" };
    Ok((scanned.found.pop().unwrap_or_default(), remark))
}

pub async fn definition(
    files: &Overlay,
    arguments: Arguments,
    mut lines: Lines,
) -> Result<ToolOutput, String> {
    let asked = arguments.name.trim().replace("::", ".");
    let name = asked.rsplit('.').next().unwrap_or_default();
    let sought = (Sought::Definitions, MOST_CANDIDATES);
    let (found, remark) = find(files, name, arguments.path.as_deref(), sought).await?;
    let mut sources = Sources::new(files, OUTLINED_BYTES);
    let mut located =
        context::look_up_definitions(&mut sources, name, &found).await.map_err(message)?;
    if located.iter().any(|it| it.definition.label == asked) {
        located.retain(|it| it.definition.label == asked || name == asked);
    }
    let mut is_whole =
        located.len() <= MOST_DEFINITIONS && found.count == found.hits.len() && sources.has_room();
    for it in located.iter().take(MOST_DEFINITIONS) {
        let code = context::numbered(&it.source, &it.definition.lines);
        let heading = format!("=== {}: {}", it.source.path, it.definition.label);
        is_whole &= [heading.as_str()].into_iter().chain(code.lines()).all(|line| lines.push(line));
    }
    let note = match (located.is_empty(), is_whole) {
        (_, false) => "There is more, which a path or `read` would show.",
        (true, _) => {
            "No definition of this name was found. It may be in a dependency, or generated: try `uses`."
        }
        (false, _) => "",
    };
    Ok(ToolOutput { lines, note: format!("{note}{remark}") })
}

pub async fn uses(
    files: &Overlay,
    arguments: Arguments,
    mut lines: Lines,
) -> Result<ToolOutput, String> {
    let (name, path) = (arguments.name.trim(), arguments.path.as_deref());
    let (found, remark) = find(files, name, path, (Sought::Uses, MOST_USES)).await?;
    let (mut sources, mut shown) = (Sources::new(files, OUTLINED_BYTES), 0);
    for hit in &found.hits {
        let source = sources.get(&hit.path).await.map_err(message)?;
        if !lines.push(&context::use_line(hit, source.as_deref())) {
            break;
        }
        shown += 1;
    }
    let note = match found.count {
        0 => "No line of code has this name. Comments and documents were left out.".into(),
        all if all > shown => {
            format!("These are {shown} of {all} lines. A narrower path would show others.")
        }
        _ => String::new(),
    };
    Ok(ToolOutput { lines, note: format!("{note}{remark}") })
}
