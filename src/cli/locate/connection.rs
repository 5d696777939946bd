//! Says how to reach a hosted forge, from the environment and the CI job.

use std::time::Duration;

use tokio::time::Instant;
use url::Url;

use super::ci_job::CiJob;
use crate::cli::env::Env;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::Login;
use crate::forge::{Adapter, Connection, Credential};

/// For how long rate limits are waited out when no deadline is given.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(30 * 60);

/// `job` is the CI job that we run in, if it is this repository's.
pub fn connection(
    env: &Env,
    (server, path): (Url, String),
    job: Option<&CiJob>,
    credential: Credential,
    deadline: Option<Instant>,
) -> Connection {
    let (server, path) = job.map_or((server, path), |job| (job.server.clone(), job.path.clone()));
    Connection {
        server,
        path,
        api: job.and_then(|job| job.api.clone()),
        graphql: job.and_then(|job| job.graphql.clone()),
        project_id: job.and_then(|job| job.project_id),
        credential,
        login: env.get("RALLYGATE_LOGIN").map(Login::new),
        deadline: deadline.unwrap_or_else(|| Instant::now() + DEFAULT_DEADLINE),
    }
}

/// `None` if no token and no App is set.
pub fn credential(env: &Env, adapter: &dyn Adapter) -> Result<Option<Credential>> {
    let token = env.get("RALLYGATE_TOKEN").or(env.get(adapter.token_variable()));
    match (env.get("RALLYGATE_APP_ID"), env.get("RALLYGATE_APP_KEY")) {
        (Some(id), Some(key)) => Ok(Some(Credential::App { id: id.into(), key: key.into() })),
        (None, None) => Ok(token.map(|token| Credential::Token(token.into()))),
        _ => Err(Fault::new(
            Code::Unauthorized,
            "only one of RALLYGATE_APP_ID and RALLYGATE_APP_KEY is set",
            "set both, or neither to use a token; jobs for forks and dependency bots get no secrets",
        )),
    }
}

pub fn required_credential(env: &Env, adapter: &dyn Adapter) -> Result<Credential> {
    credential(env, adapter)?.ok_or_else(|| {
        let hint = format!(
            "set RALLYGATE_TOKEN or {}; to review a branch with no forge, add `--repo .`",
            adapter.token_variable()
        );
        Fault::new(Code::Unauthorized, "no token for the forge is set", hint)
    })
}
