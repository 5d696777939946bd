//! Digests: the first 128 bits of a SHA-256, in hex.
//!
//! Journals and comments store them, so both the encoding and what is hashed are fixed for good.
//! Each kind has a type of its own, so that two kinds are never compared by mistake.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Hashes the fields in order. Each is prefixed with its length, so no two lists collide.
fn hash<T: AsRef<[u8]>>(fields: impl IntoIterator<Item = T>) -> String {
    let mut hash = ring::digest::Context::new(&ring::digest::SHA256);
    for field in fields {
        let field = field.as_ref();
        hash.update(&(field.len() as u64).to_be_bytes());
        hash.update(field);
    }
    hex(&hash.finish().as_ref()[..16])
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

macro_rules! digests {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn of<T: AsRef<[u8]>>(fields: impl IntoIterator<Item = T>) -> Self {
                Self(hash(fields))
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

digests! {
    /// A digest that only goes into a longer name or another digest.
    Digest,
    /// What a change does, whichever commits carry it.
    Identity,
    /// What a change does to one file.
    FileDigest,
    /// The files that a seat is to read, as they are changed.
    ScopeDigest,
    /// The files that a role approves on its own, as they are changed.
    RolePartDigest,
    /// What a review depends on besides the change: the model, the axis, the guidance and, for the
    /// spec axis, the description.
    SetupDigest,
    /// The text of a policy file.
    PolicyDigest,
    /// What the gate's state depends on besides the change and the journal.
    InputsDigest,
    /// All that a sweep can see of a pull request without reading it.
    ListingDigest,
    /// The text of an event, so that an edit shows.
    TextDigest,
    /// One piece of work for an agent. Every attempt at it has the same id.
    JobId,
    /// One thing that we post or ask of the forge. A comment carries its id in a hidden line.
    EffectId,
    /// One revision of an event, sent to one watch's target. Every attempt has the same id.
    DeliveryId,
    /// One write to the forge, with its content. A run counts its attempts by this.
    WriteKey,
}

impl EffectId {
    pub fn parse(text: &str) -> Option<Self> {
        let is_digest = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_digest.then(|| Self(text.to_owned()))
    }
}

/// An event that is delivered as a comment is found again by its delivery's id.
impl From<DeliveryId> for EffectId {
    fn from(id: DeliveryId) -> Self {
        Self(id.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn field_boundaries_change_a_digest() {
        assert_ne!(Digest::of(["ab", "c"]), Digest::of(["a", "bc"]));
    }
}
