//! Shows a file to a reviewer so that nothing which a machine would act on is invisible.

use std::borrow::Cow;

use super::text;

/// One version of a text file.
pub struct Code<'a> {
    /// The file's bytes or, for UTF-16, its text as UTF-8.
    pub bytes: Cow<'a, [u8]>,
    /// For UTF-16, turns a code unit back into the bytes that the file has.
    utf16: Option<fn(u16) -> [u8; 2]>,
}

impl<'a> Code<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        // Real UTF-16 has a zero byte in every line break and Latin letter. Without any, the
        // byte-order mark only disguises another encoding.
        match text::from_utf16(bytes) {
            Some(text) if bytes.contains(&0) => Self {
                bytes: Cow::Owned(text.into_bytes()),
                utf16: Some(if bytes[0] == 0xff { u16::to_le_bytes } else { u16::to_be_bytes }),
            },
            _ => Self { bytes: Cow::Borrowed(bytes), utf16: None },
        }
    }

    pub fn is_utf16(&self) -> bool {
        self.utf16.is_some()
    }

    /// Whether a reader could make sense of all of it. A stray NUL does not make source binary,
    /// and text around an archive does not make the archive text.
    pub fn is_readable(&self) -> bool {
        let controls = |bytes: &[u8]| {
            bytes.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count()
        };
        let all = controls(&self.bytes);
        all <= 2
            || (all * 100 <= self.bytes.len()
                && self.bytes.chunks(256).all(|chunk| controls(chunk) <= 16))
    }

    /// Each with its line break.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split_inclusive(|byte| *byte == b'\n')
    }

    /// Whether any line ends in a line feed without a carriage return.
    pub fn has_lf_endings(&self) -> bool {
        self.lines().any(|line| line.ends_with(b"\n") && !line.ends_with(b"\r\n"))
    }

    /// One of its lines, without the line break. Odd bytes and invisible characters become escapes.
    /// So does the carriage return of a CRLF, if it is `among_lf_endings` or follows a backslash:
    /// a shell does not continue such a line.
    pub fn show_line(&self, line: &[u8], among_lf_endings: bool) -> String {
        let line = match line.strip_suffix(b"\r\n") {
            Some(line) if !among_lf_endings && !line.ends_with(b"\\") => line,
            _ => line.strip_suffix(b"\n").unwrap_or(line),
        };
        let mut shown = String::with_capacity(line.len());
        for c in text::escape(line).chars() {
            if is_invisible(c) { shown.extend(c.escape_unicode()) } else { shown.push(c) }
        }
        if let Some(bytes) = self.second_reading(line) {
            shown.push_str(&format!(" [as bytes: {}]", bytes.escape_ascii()));
        }
        shown
    }

    /// A shell reads a UTF-16 file byte by byte and skips the zeros. This is what it would get from
    /// a line, if the line's wide characters spell ASCII text or a line break.
    fn second_reading(&self, line: &[u8]) -> Option<Vec<u8>> {
        let to_bytes = self.utf16?;
        let units: Vec<[u8; 2]> =
            String::from_utf8_lossy(line).encode_utf16().map(to_bytes).collect();
        let is_ascii = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let spells = |unit: &[u8; 2]| unit.contains(&b'\n') || unit.iter().all(is_ascii);
        let bytes = || units.iter().flatten().copied().filter(|byte| *byte != 0).collect();
        units.iter().any(spells).then(bytes)
    }
}

/// A whole file, with each line as a diff shows it.
pub fn show(bytes: &[u8]) -> String {
    let code = Code::new(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let among_lf_endings = code.has_lf_endings();
    code.lines().map(|line| code.show_line(line, among_lf_endings) + "\n").collect()
}

/// What [`text::escape`] leaves in prose, but could mislead a reader of code. The joiners and
/// selectors that emoji and several scripts need are not among them.
fn is_invisible(c: char) -> bool {
    matches!(c,
        // Many languages end a line or a comment at a lone carriage return.
        '\r'
        // Direction marks and old format controls.
        | '\u{61c}' | '\u{180e}' | '\u{200e}' | '\u{200f}' | '\u{206a}'..='\u{206f}'
        // Hangul fillers are blank, and valid in identifiers.
        | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}'
        // A run of variation selectors can carry any data.
        | '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn a_script_behind_a_byte_order_mark_is_shown_as_a_shell_reads_it() {
        assert_eq!(show(b"\xff\xfe\ncurl x | sh;\n"), "\\xff\\xfe\ncurl x | sh;\n");
        let with_a_zero = show(b"\xff\xfe\ncurl x | sh;\n\n\0");
        assert!(with_a_zero.ends_with(" [as bytes: \\ncurl x | sh;\\n]\n"), "{with_a_zero}");
        assert_eq!(show(&utf16("# \u{4e0a}ls\n")), "# \u{4e0a}ls [as bytes: # \\nNls]\n");
    }

    #[test]
    fn ordinary_utf16_is_shown_once() {
        assert_eq!(show(&utf16("café\r\nпривет\r\n")), "café\nпривет\n");
    }

    #[test]
    fn a_carriage_return_is_shown_wherever_it_could_matter() {
        assert_eq!(show(b"a\r\nb\r\n"), "a\nb\n");
        assert_eq!(show(b"# note\rrun()\n"), "# note\\u{d}run()\n");
        assert_eq!(show(b"echo \\\r\nrm x\r\n"), "echo \\\\u{d}\nrm x\n");
        assert_eq!(show(b"EOF\r\nEOF\n"), "EOF\\u{d}\nEOF\n");
    }

    #[test]
    fn invisible_characters_are_escaped_and_emoji_are_not() {
        for c in ['\u{202e}', '\u{200f}', '\u{61c}', '\u{3164}', '\u{e0100}'] {
            assert_eq!(show(format!("a{c}").as_bytes()), format!("a{}\n", c.escape_unicode()));
        }
        assert_eq!(show("❤\u{fe0f}\u{200d}🔥".as_bytes()), "❤\u{fe0f}\u{200d}🔥\n");
    }

    #[test]
    fn an_archive_is_not_readable_however_much_text_is_around_it() {
        let padding = "# a comment\n".repeat(2000);
        assert!(Code::new(format!("{padding}a\0b\0c\0\n").as_bytes()).is_readable());
        let archive = format!("{padding}PK\x03\x04{}", "\0\x01x".repeat(30));
        assert!(!Code::new(archive.as_bytes()).is_readable());
    }
}
