//! Turns a policy file, and the bases that it extends, into one policy.

use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::base::Base;
use super::check;
use super::checked::Policy;
use super::error::{self, Checked, PolicyError};
use super::file::File;
use super::setting::{self, ADDED_UP};
use crate::domain::digest::PolicyDigest;
use crate::domain::fault::{Fault, Result};
use crate::domain::text;

pub const FILE_NAME: &str = ".rallygate.toml";
/// The longest chain of `extends`.
const MOST_BASES: usize = 5;

/// A repository's own policy file, followed by its base, that one's base, and so on.
#[derive(Default)]
pub struct PolicyFiles {
    files: Vec<Source>,
    bases: Vec<Base>,
}

struct Source {
    name: String,
    /// The file's text, after as many spaces as the earlier files have bytes. So a position in it
    /// also tells which file is meant.
    padded: String,
    start: usize,
}

impl Policy {
    /// Reads a policy that has no base. An empty file gives the defaults.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut files = PolicyFiles::default();
        files.add(name, bytes)?;
        files.combine()
    }
}

impl PolicyFiles {
    /// Adds a file, and gives the base that must be added next. `name` is what errors call it.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<Option<Base>> {
        let text = text::from_utf16(bytes);
        let text = match &text {
            Some(text) => text.as_str(),
            None => std::str::from_utf8(bytes).map_err(|at| error::not_text(name, bytes, at))?,
        };
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let start = self.files.last().map_or(0, |last| last.padded.len() + 1);
        self.files.push(Source { name: name.into(), padded: " ".repeat(start) + &text, start });
        let base = self.next_base().map_err(|mistake| self.fault(mistake))?;
        self.bases.extend(base.clone());
        Ok(base)
    }

    /// The bases that the files name so far.
    pub fn bases(&self) -> &[Base] {
        &self.bases
    }

    fn next_base(&self) -> Checked<Option<Base>> {
        let Some(last) = self.files.last() else { return Ok(None) };
        let table = last.table()?;
        let Some(written) = table.get_ref().get("extends") else { return Ok(None) };
        let refuse = |message: String, hint: &str| {
            Err(PolicyError::at_offset(written.span().start, message, hint))
        };
        let Some(base) = written.get_ref().as_str().and_then(Base::parse) else {
            let hint = "write \"OWNER/REPO:FILE\" or \"OWNER/REPO:FILE@REF\", for the same forge";
            return refuse("`extends` does not name one file in a repository".into(), hint);
        };
        let is_again = |it: &Base| it.is_same_file(&base) && it.git_ref == base.git_ref;
        if let Some(first) = self.bases.iter().position(is_again) {
            let cycle =
                Vec::from_iter(self.bases[first..].iter().chain([&base]).map(Base::to_string));
            let message = format!("`extends` makes a cycle: {}", cycle.join(" extends "));
            return refuse(message, "remove `extends` from one of them");
        }
        if self.bases.len() == MOST_BASES {
            let message = format!("`extends` passes the limit of {MOST_BASES} bases in a row");
            return refuse(message, "join some of those files");
        }
        Ok(Some(base))
    }

    /// Lays each file over its base, and checks the result.
    pub fn combine(&self) -> Result<Policy> {
        self.check().map_err(|mistake| self.fault(mistake))
    }

    fn check(&self) -> Checked<Policy> {
        let mut all = DeTable::new();
        for file in self.files.iter().rev() {
            lay_over(&mut all, file.table()?.into_inner(), "");
        }
        let explain = |error: toml::de::Error| {
            error::from_toml(&error, self.text_at(error.span().map_or(0, |span| span.start)))
        };
        let settings = setting::flatten(&all, "", &|at| self.place(at)).map_err(explain)?;
        let file = File::deserialize(toml::Deserializer::from(toml::Spanned::new(0..0, all)));
        let digest = PolicyDigest::of(self.files.iter().map(|it| &it.padded[it.start..]));
        let policy = check::policy(file.map_err(explain)?, digest, &|at| self.order_of(at))?;
        Ok(Policy { settings, bases: self.bases.clone(), ..policy })
    }

    /// Whether `gate.mode` is advisory, as far as files that make no valid policy still tell.
    pub fn say_advisory(&self) -> Option<bool> {
        self.files.iter().find_map(|file| {
            let (table, _) = DeTable::parse_recoverable(&file.padded);
            let mode = table.get_ref().get("gate")?.get_ref().get("mode")?;
            Some(mode.get_ref().as_str()?.eq_ignore_ascii_case("advisory"))
        })
    }

    fn file_at(&self, offset: usize) -> Option<&Source> {
        self.files.iter().rfind(|file| file.start <= offset)
    }

    fn text_at(&self, offset: usize) -> &str {
        self.file_at(offset).map_or("", |file| &file.padded)
    }

    /// Sorts a base's tables before those of the file that extends it.
    fn order_of(&self, offset: usize) -> (usize, usize) {
        (self.files.iter().filter(|file| file.start > offset).count(), offset)
    }

    /// Such as `.rallygate.toml, line 3`.
    fn place(&self, offset: usize) -> String {
        let name = self.file_at(offset).map_or(FILE_NAME, |file| &file.name);
        format!("{name}, line {}", error::line_of(self.text_at(offset).as_bytes(), offset))
    }

    fn fault(&self, mistake: PolicyError) -> Fault {
        let place = self.place(mistake.offset);
        mistake.into_fault(&place)
    }
}

impl Source {
    fn table(&self) -> Checked<toml::Spanned<DeTable<'_>>> {
        DeTable::parse(&self.padded).map_err(|error| {
            let mistake = error::from_toml(&error, &self.padded);
            PolicyError { offset: mistake.offset.max(self.start), ..mistake }
        })
    }
}

/// Tables are joined key by key. Any other value replaces the base's, except in [`ADDED_UP`].
fn lay_over<'a>(base: &mut DeTable<'a>, own: DeTable<'a>, path: &str) {
    for (key, value) in own {
        let (path, span) = (setting::dotted(path, key.get_ref()), value.span());
        match (base.get_mut(&key).map(toml::Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(base)), DeValue::Table(own)) => lay_over(base, own, &path),
            (Some(DeValue::Array(base)), DeValue::Array(own)) if ADDED_UP.contains(&&*path) => {
                own.into_iter().for_each(|entry| base.push(entry));
            }
            (_, own) => drop(base.insert(key, toml::Spanned::new(span, own))),
        }
    }
}
