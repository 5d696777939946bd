//! The forges. Each hosted one has an adapter in a folder of its own, which translates between the
//! forge's API and our facts. Adapters never decide: that is for `rules/`.

mod adapter;
mod ci_files;
mod connection;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod local;
mod registry;
mod rest;
mod setup;
mod spelling;
mod traits;

pub use adapter::Adapter;
pub use ci_files::CiSetup;
pub use connection::{Connection, Credential, Hosted, Writer};
pub use registry::{ADAPTERS, probe};
#[cfg(test)]
pub use rest::REQUEST_TIMEOUT;
pub use setup::{InstallSource, Setup, SetupRequest, Workflow};
pub use traits::{
    Comments, Discussed, History, Inspect, Issues, Merges, Observe, Pulls, Statuses, Threads, Which,
};
