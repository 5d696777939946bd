//! Lists the repositories of an organisation, or of a user, on Gitea.

use serde::Deserialize;

use super::client::{Client, READ_ORGANIZATION, read};
use super::connect::token;
use crate::domain::fault::{Code, Result};
use crate::forge::Connection;

#[derive(Deserialize)]
struct Row {
    full_name: String,
    archived: bool,
    empty: bool,
}

pub async fn repositories(connection: Connection) -> Result<Vec<String>> {
    let owner = connection.path.as_str();
    let client = Client::new(&connection, token(&connection)?, owner, "")?;
    let action = format!("list the repositories of {owner}");
    let list = |kind, permission| {
        client.list::<Row>(read(&action, permission), client.root([kind, owner, "repos"]))
    };
    let rows = match list("orgs", READ_ORGANIZATION).await {
        Err(fault) if fault.code == Code::NotFound => list("users", "read:user").await?,
        rows => rows?,
    };
    Ok(rows
        .into_iter()
        .filter(|row| !row.archived && !row.empty)
        .map(|row| row.full_name)
        .collect())
}
