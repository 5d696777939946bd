//! The black-box harness. It knows the binary only by its arguments, its variables and its effects.

pub mod acts;
pub mod branch;
pub mod checkout;
pub mod forge;
pub mod git_http;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod models;
pub mod openssl;
pub mod pull;
pub mod reviewing;
pub mod run;
pub mod server;
pub mod shared_policy;
pub mod sweep;
pub mod tracking;
pub mod traffic;
pub mod tunnel;
pub mod world;
