//! Turns file contents into text without losing or hiding a byte.

use std::borrow::Cow;
use std::fmt::Write as _;

/// Characters that reorder or hide the text around them.
pub fn is_hidden(c: char) -> bool {
    matches!(c,
        '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}')
}

/// The text of a file that starts with a UTF-16 byte-order mark.
pub fn from_utf16(bytes: &[u8]) -> Option<String> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return None,
    };
    let (pairs, []) = rest.as_chunks::<2>() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

/// A file of prose as text. Invalid bytes, control characters and hidden characters become visible
/// escapes. Stored digests cover guidance in this form, so it must not change.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(text) = from_utf16(bytes) {
        return Cow::Owned(escape(text.as_bytes()).into_owned());
    }
    escape(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

/// Like [`decode`], for a piece of a file.
pub fn escape(bytes: &[u8]) -> Cow<'_, str> {
    let is_odd = |c: char| (c.is_control() && !matches!(c, '\n' | '\r' | '\t')) || is_hidden(c);
    if let Some(text) = std::str::from_utf8(bytes).ok().filter(|text| !text.contains(is_odd)) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_odd(c) { text.extend(c.escape_unicode()) } else { text.push(c) }
        }
        for byte in chunk.invalid() {
            // Writing to a string cannot fail.
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// At most `most` characters, with an ellipsis as the last where some were cut.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    let mut starts = text.char_indices().map(|(at, _)| at).skip(most.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// The start of someone's comment, on one line. The journal keeps no more than this.
pub fn gist(text: &str) -> String {
    const MOST: usize = 120;
    let words: Vec<&str> = text.split_whitespace().take(MOST).collect();
    clip(&words.join(" "), MOST).into_owned()
}
