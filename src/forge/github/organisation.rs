//! Lists the repositories of an organisation, or of a user, on GitHub.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::address::Address;
use super::api::{Api, Identity};
use super::app::App;
use super::graphql::{PagedQuery, operation};
use super::transport::Transport;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::rest::Purpose;
use crate::forge::{Connection, Credential};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name_with_owner: String,
    is_archived: bool,
    is_empty: bool,
}

pub async fn repositories(connection: Connection) -> Result<Vec<String>> {
    let address = Address::of_owner(&connection);
    let transport = Arc::new(Transport::new(&address.rest, connection.deadline)?);
    let identity = match connection.credential {
        Credential::Token(token) => Identity::Token(token),
        Credential::App { id, key } => {
            Identity::App(Arc::new(App::find(transport.clone(), &address, &id, &key).await?))
        }
    };
    let (owner, api) = (connection.path, Api::new(transport, address, identity));
    let action = format!("list the repositories of {owner}");
    let rows = api.all_if_exists::<Row>(PagedQuery {
        purpose: Purpose { action: &action, permission: "metadata: read", repeatable: true },
        operation: operation!("Repositories"),
        variables: json!({ "login": owner }),
        at: "/repositoryOwner/repositories",
    });
    let rows = rows.await?.ok_or_else(|| {
        Fault::new(Code::NotFound, format!("GitHub has no organisation `{owner}`"), "check --org")
    })?;
    let in_use = rows.into_iter().filter(|row| !row.is_archived && !row.is_empty);
    Ok(in_use.map(|row| row.name_with_owner).collect())
}
