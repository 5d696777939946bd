//! Cuts a stream of server-sent events into the data of each event.

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

impl Events {
    /// The events that these bytes complete. Bytes may be cut anywhere.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_return => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_return = byte == b'\r';
        }
        events
    }

    /// How many bytes wait for their event to end.
    pub fn pending(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// The last event, if the stream ended without closing it. It may be cut short.
    pub fn rest(mut self) -> Option<Vec<u8>> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.iter().chain(b"\n"));
        }
        if !line.is_empty() {
            return None;
        }
        let data = std::mem::take(&mut self.data);
        Some(data.trim_ascii().to_vec()).filter(|data| !data.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_bytes_are_cut_and_however_lines_end() {
        let stream = ": ping\n\nevent: a\ndata: {\"é\":\ndata:1}\n\ndata:\n\ndata: [DONE]";
        for ending in ["\n", "\r\n", "\r"] {
            let bytes = stream.replace('\n', ending).into_bytes();
            for size in 1..=bytes.len() {
                let mut events = Events::default();
                let mut seen: Vec<_> =
                    bytes.chunks(size).flat_map(|cut| events.push(cut)).collect();
                seen.extend(events.rest());
                assert_eq!(seen, ["{\"é\":\n1}".as_bytes(), b"[DONE]"], "{ending:?} by {size}");
            }
        }
    }
}
