//! End-to-end tests: the real binary, real git and a real Gitea. `scripts/test` runs them.

mod action;
mod built_from;
mod children;
mod ci;
mod contract;
mod cost;
mod doctor;
mod faults;
mod gitea;
mod github;
mod gitlab;
mod histories;
mod history;
mod inbox;
mod init;
mod interface;
mod llama;
mod local;
mod manual;
mod model_apis;
mod organisation;
mod support;
mod sweep;
mod verbose;
