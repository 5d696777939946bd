//! Macros that give each domain type a separate wire type, with every stored key and word written
//! out. A refactoring therefore cannot change the format unnoticed: a domain field that is added or
//! renamed fails to compile in `v1`.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A domain type that converts to and from a wire type.
pub trait Mirrored: Sized {
    type Wire: Serialize + DeserializeOwned;

    fn store(self) -> Self::Wire;
    fn load(wire: Self::Wire) -> Self;
}

impl<T: Mirrored> Mirrored for Option<T> {
    type Wire = Option<T::Wire>;

    fn store(self) -> Self::Wire {
        self.map(T::store)
    }

    fn load(wire: Self::Wire) -> Self {
        wire.map(T::load)
    }
}

impl<T: Mirrored> Mirrored for Vec<T> {
    type Wire = Vec<T::Wire>;

    fn store(self) -> Self::Wire {
        self.into_iter().map(T::store).collect()
    }

    fn load(wire: Self::Wire) -> Self {
        wire.into_iter().map(T::load).collect()
    }
}

/// Implements [`Mirrored`] from two conversions.
macro_rules! convert {
    ($domain:ty => $wire:ty, $store:expr, $load:expr) => {
        impl Mirrored for $domain {
            type Wire = $wire;

            fn store(self) -> $wire {
                let store: fn($domain) -> $wire = $store;
                store(self)
            }

            fn load(wire: $wire) -> Self {
                let load: fn($wire) -> $domain = $load;
                load(wire)
            }
        }
    };
}

/// Types that are their own wire type: text, numbers and ids.
macro_rules! plain {
    ($($domain:ty),* $(,)?) => {
        $(convert!($domain => $domain, |value| value, |wire| wire);)*
    };
}

/// An enum without fields, stored as one of these words.
macro_rules! words {
    ($domain:ident => $wire:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $wire {
            $(#[serde(rename = $word)] $variant,)*
        }

        convert!($domain => $wire,
            |value| match value { $($domain::$variant => $wire::$variant,)* },
            |wire| match wire { $($wire::$variant => $domain::$variant,)* });
    };
}

/// A struct, stored as an object with these keys. A key that older records lack needs a serde
/// attribute that gives it a default. `with account of FIELD = KEY` also stores the id of the account
/// behind a login, if it is known.
macro_rules! object {
    ($domain:ident => $wire:ident {
        $($(#[$attribute:meta])* $field:ident: $type:ty = $key:literal),* $(,)?
    } $(with account of $login:ident = $account_key:literal)?) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $wire {
            $($(#[$attribute])* #[serde(rename = $key)] $field: <$type as Mirrored>::Wire,)*
            $(
                #[serde(rename = $account_key, default, skip_serializing_if = "Option::is_none")]
                account: Option<$crate::domain::ids::AccountId>,
            )?
        }

        convert!($domain => $wire,
            |value| $wire { $(account: value.$login.account(),)? $($field: value.$field.store(),)* },
            |wire| {
                $(let wire = $wire { $login: wire.$login.with_account(wire.account), ..wire };)?
                $domain { $($field: Mirrored::load(wire.$field),)* }
            });
    };
}

/// An enum with fields, stored as one object: the key `$tag` names the variant, and the variant's
/// fields are the other keys.
macro_rules! tagged {
    ($domain:ident => $wire:ident by $tag:literal {
        $($variant:ident { $($field:ident: $type:ty = $key:literal),* $(,)? } = $word:literal),* $(,)?
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(tag = $tag)]
        pub enum $wire {
            $(#[serde(rename = $word)] $variant {
                $(#[serde(rename = $key)] $field: <$type as Mirrored>::Wire,)*
            },)*
        }

        convert!($domain => $wire,
            |value| match value {
                $($domain::$variant { $($field),* } => $wire::$variant { $($field: $field.store()),* },)*
            },
            |wire| match wire {
                $($wire::$variant { $($field),* } => $domain::$variant { $($field: Mirrored::load($field)),* },)*
            });
    };
}

pub(super) use {convert, object, plain, tagged, words};
