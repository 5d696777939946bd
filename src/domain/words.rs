//! Finds names in lines of code, in any language and without parsing.

/// Bytes of characters beyond ASCII count as letters.
fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Each word of a line, with the offset at which it starts. A number is no word.
pub fn of(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    let pieces = line.split(|c: char| c.is_ascii() && !is_word_byte(c as u8)).map(move |piece| {
        let start = offset;
        offset += piece.len() + 1;
        (start, piece)
    });
    pieces.filter(|(_, word)| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// Whether the bytes from `start` to `end` are not part of a longer word.
pub fn is_whole(text: &[u8], start: usize, end: usize) -> bool {
    let splits_a_word = |at: usize| {
        at > 0 && is_word_byte(text[at - 1]) && text.get(at).copied().is_some_and(is_word_byte)
    };
    !splits_a_word(start) && !splits_a_word(end)
}

/// Where a line first has this name as a whole word.
pub fn find(line: &str, name: &str) -> Option<usize> {
    let mut starts = line.match_indices(name).map(|(start, _)| start);
    starts.find(|start| is_whole(line.as_bytes(), *start, start + name.len()))
}

/// Whether a list of words, with spaces between them, has this one.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

/// Whether a name is made of several words, like `max_size` or `maxSize`. Such a name seldom means
/// two things, while `size` does.
pub fn is_compound(name: &str) -> bool {
    let has_hump = name
        .as_bytes()
        .windows(2)
        .any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    has_hump || name.trim_matches('_').contains(['_', ':', '.'])
}

/// Whether a line holds only a comment, as far as the line alone tells. In doubt, it is code.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim();
    let has_code_after_end = line.find("*/").is_some_and(|end| end + 2 < line.len());
    let continues_comment = line == "*" || (line.starts_with("* ") && !line.ends_with([';', ')']));
    ["//", "# ", "-- "].iter().any(|start| line.starts_with(start))
        || ((line.starts_with("/*") || line == "*/" || continues_comment) && !has_code_after_end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_with_their_offsets() {
        let words: Vec<_> = of("né.pay(2x, _y)").collect();
        assert_eq!(words, [(0, "né"), (4, "pay"), (12, "_y")]);
    }

    #[test]
    fn a_name_is_found_only_as_a_whole_word() {
        assert_eq!(find("repay(payer) + pay(1)", "pay"), Some(15));
        assert_eq!(find("a.valid?x", "valid?"), Some(2));
        assert_eq!(find("pay_fee()", "pay"), None);
    }

    #[test]
    fn a_line_with_any_code_is_no_comment() {
        for line in ["// pay()", "  # pay()", "/* pay() */", " * Calls pay."] {
            assert!(is_comment(line), "{line}");
        }
        for line in ["/* now */ pay()", "#define X pay()", "*p = pay();", "* pay(1);", "--count"] {
            assert!(!is_comment(line), "{line}");
        }
    }
}
