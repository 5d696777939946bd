//! What a tool returns, within the room that it was given.

pub struct ToolOutput {
    pub lines: Lines,
    /// What was left out, and how to get it.
    pub note: String,
}

/// A result that takes whole lines for as long as they fit.
#[derive(Default)]
pub struct Lines {
    pub text: String,
    pub room: usize,
}

impl Lines {
    /// Whether the line was taken. The first always is, cut short if need be.
    pub fn push(&mut self, line: &str) -> bool {
        let fits = self.text.len() + line.len() < self.room;
        if fits {
            self.text.extend([line, "\n"]);
        } else if self.text.is_empty() {
            let end = line.floor_char_boundary(self.room.saturating_sub(4));
            self.text.extend([&line[..end], "…\n"]);
            return true;
        }
        fits
    }
}
