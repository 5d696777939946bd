//! The packet lines of git's protocol: four hexadecimal digits of length, and then the content.

use std::io::{self, Read};

/// Ends a list of packets.
pub const FLUSH: &str = "0000";
/// Ends a section, in version 2 of the protocol.
pub const DELIMITER: &str = "0001";

/// The first byte of a packet says which stream it belongs to, once a server sends several.
pub const DATA: u8 = 1;
pub const PROGRESS: u8 = 2;
const ERROR: u8 = 3;

pub fn line(text: &str) -> String {
    format!("{:04x}{text}\n", text.len() + 5)
}

/// The next packet's content. `None` for one that ends a list or a section. An error that the server
/// reports is returned as one.
pub fn read(reply: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut digits = [0; 4];
    reply.read_exact(&mut digits)?;
    let length = usize::from_str_radix(&String::from_utf8_lossy(&digits), 16)
        .map_err(|_| io::Error::other("the reply is not in git's format"))?;
    let Some(length) = length.checked_sub(digits.len()) else { return Ok(None) };
    let mut content = vec![0; length];
    reply.read_exact(&mut content)?;
    match content.strip_prefix(b"ERR ").or(content.strip_prefix(&[ERROR])) {
        Some(said) => {
            Err(io::Error::other(crate::domain::text::escape(said.trim_ascii()).to_string()))
        }
        None => Ok(Some(content)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packets_read_back_and_a_bad_one_is_an_error() {
        let sent = [&line("want a"), DELIMITER, "0004", FLUSH].concat();
        let mut reply = sent.as_bytes();
        let all = [(); 4].map(|()| read(&mut reply).unwrap());
        assert_eq!(all, [Some(b"want a\n".to_vec()), None, Some(Vec::new()), None]);

        for bad in ["", "00", "000awant", "<html>", &line("ERR no"), &line("\x03no")] {
            assert!(read(&mut bad.as_bytes()).is_err(), "{bad}");
        }
    }
}
