//! Notices a server that cut the prompt to fit its context, and answered as if it had read it all.

use super::wire::Request;
use crate::domain::finding::Usage;

/// A smaller gap than this is within the error of the estimate.
const LEAST_GAP: u64 = 2000;

#[derive(Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// The tokens that the server says it read, from its cache too.
    pub counted: u64,
    /// The fewest tokens that the prompt can have.
    pub sent: u64,
}

/// `None` if the count is plausible, or if the server reports none.
pub fn shortfall(request: &Request<'_>, usage: Usage) -> Option<Shortfall> {
    let prompt = request.prompt;
    let results = request.history.iter().flat_map(|exchange| &exchange.results);
    let texts = [&prompt.instructions, &prompt.background, &prompt.material].into_iter();
    let sent = texts.chain(results.map(|step| &step.result.text)).map(|it| fewest_tokens(it)).sum();
    compare(usage.input.saturating_add(usage.cached), sent)
}

fn compare(counted: u64, sent: u64) -> Option<Shortfall> {
    let is_far_fewer = counted < sent / 8 * 7 && counted.saturating_add(LEAST_GAP) < sent;
    (counted > 0 && is_far_fewer).then_some(Shortfall { counted, sent })
}

/// A low estimate for any tokenizer. Bytes would mislead, as a long run of spaces or dashes can be
/// one token. But tokenizers split text where a word, a number or a run of punctuation ends, except
/// that punctuation may join the word after it.
fn fewest_tokens(text: &str) -> u64 {
    let next = text.chars().skip(1).chain([' ']);
    let ends = text.chars().zip(next).filter(|(this, next)| {
        if is_letter(*this) {
            !is_letter(*next)
        } else if this.is_ascii_digit() {
            !next.is_ascii_digit()
        } else {
            !this.is_whitespace() && (next.is_whitespace() || next.is_ascii_digit())
        }
    });
    ends.count() as u64
}

/// All that is not ASCII counts, as some scripts have marks inside their words.
fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || !(c.is_ascii() || c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_numbers_and_closing_punctuation_count_and_their_length_does_not() {
        assert_eq!(fewest_tokens("let fee = self.rate(12);"), 8);
        assert_eq!(fewest_tokens(&format!("{}{}", " ".repeat(9000), "-".repeat(9000))), 1);
        assert_eq!(fewest_tokens("परीक्षण वाक्य"), 2);
        assert_eq!(fewest_tokens(""), 0);
    }

    #[test]
    fn only_a_count_far_below_the_estimate_is_a_shortfall() {
        for (counted, sent, is_short) in [
            (2048, 20_000, true),
            (4096, 6500, true),
            (36_000, 40_000, false),
            (100, 2000, false),
            (0, 20_000, false),
            (u64::MAX, 20_000, false),
        ] {
            assert_eq!(compare(counted, sent).is_some(), is_short, "{counted} of {sent}");
        }
    }
}
