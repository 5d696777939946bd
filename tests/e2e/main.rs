//! End-to-end tests: the real binary, real git and a real Gitea. `scripts/test` runs them.

mod children;
mod contract;
mod faults;
mod gitea;
mod github;
mod gitlab;
mod llama;
mod local;
mod model_apis;
mod support;
mod sweep;
