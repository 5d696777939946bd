//! Finds where a name is defined, and says how much of a definition a reviewer is shown.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::scan::{Found, Hit};
use super::sources::Sources;
use crate::domain::fault::Result;
use crate::domain::list::distinct;
use crate::syntax::{Definition, DefinitionKind, SourceFile};

/// A longer definition is shown by its signature, and the comments above that.
const WHOLE_LINES: u32 = 15;

pub struct Located {
    pub source: Arc<SourceFile>,
    pub definition: Definition,
}

/// Parses the files in which a scan saw what look like definitions, and gives the real ones.
pub async fn look_up(sources: &mut Sources<'_>, name: &str, found: &Found) -> Result<Vec<Located>> {
    among(sources, name, &found.hits.iter().collect::<Vec<_>>()).await
}

pub(super) async fn among(
    sources: &mut Sources<'_>,
    name: &str,
    hits: &[&Hit],
) -> Result<Vec<Located>> {
    let mut located = Vec::new();
    for path in distinct(hits.iter().map(|hit| &hit.path)) {
        let Some(source) = sources.get(path).await? else { continue };
        let named = source.definitions.iter().filter(|it| it.name.as_deref() == Some(name));
        located.extend(named.map(|it| Located { source: source.clone(), definition: it.clone() }));
    }
    Ok(located)
}

/// The lines that tell a caller how to use it.
pub(super) fn brief_lines(definition: &Definition) -> RangeInclusive<u32> {
    let (first, signature) = (*definition.lines.start(), &definition.header);
    if definition.line_count() <= WHOLE_LINES {
        definition.lines.clone()
    } else if definition.kind == DefinitionKind::Value {
        *signature.start()..=(signature.start() + WHOLE_LINES).min(*definition.lines.end())
    } else {
        first.max(signature.start().saturating_sub(5))..=*signature.end()
    }
}
