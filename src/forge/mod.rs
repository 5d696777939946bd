//! The forges. Each hosted one has an adapter in a folder of its own, which translates between the
//! forge's API and our facts. Adapters never decide: that is for `rules/`.

mod adapter;
mod connection;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod local;
mod registry;
mod rest;
mod spelling;
mod traits;

pub use adapter::{Adapter, Setup, SetupRequest};
pub use connection::{Connection, Credential, Hosted, Writer};
pub use registry::{ADAPTERS, probe};
#[cfg(test)]
pub use rest::REQUEST_TIMEOUT;
pub use traits::{
    Audit, Comments, Discussed, Issues, Merges, Observe, Pulls, Statuses, Threads, Which,
};
