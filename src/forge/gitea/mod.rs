//! Gitea, over its REST API.

mod access;
mod adapter;
mod cache;
mod client;
mod connect;
mod history;
mod inspect;
mod issues;
mod members;
mod merges;
mod observe;
mod organisation;
mod pulls;
mod pushes;
mod reviews;
mod setup;
mod subject;
mod threads;
mod timeline;
mod wire;
mod write;

pub use adapter::GiteaAdapter;
