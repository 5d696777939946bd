//! Version 1 of the JSON output. Users parse it, so fields may be added but never changed or
//! removed.

mod audit;
mod run;
mod status;
mod watch;

pub use audit::audit;
pub use run::{Done, RunResult, Skipped};
use serde::Serialize;
pub use status::{Cost, Status};
pub use watch::Watch;

use crate::domain::fault::{Code, Fault};

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Error {
    code: &'static str,
    message: String,
    hint: String,
}

impl From<&Fault> for Error {
    fn from(fault: &Fault) -> Self {
        let code = match fault.code {
            Code::InvalidInput | Code::InvalidPolicy => "invalidInput",
            Code::NotFound => "notFound",
            Code::Conflict => "conflict",
            Code::Unauthorized => "unauthorized",
            Code::RateLimited => "rateLimited",
            Code::Unavailable => "unavailable",
            Code::TooLarge => "tooLarge",
        };
        Self { code, message: fault.message.clone(), hint: fault.hint.clone() }
    }
}
