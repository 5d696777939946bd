//! Lists the projects of a group on GitLab, with those of its subgroups.

use serde::Deserialize;

use super::api::{Api, encode, repeatable};
use super::connect::api_token;
use super::locate;
use crate::domain::fault::Result;
use crate::forge::Connection;

#[derive(Deserialize)]
struct Row {
    path_with_namespace: String,
    #[serde(default)]
    empty_repo: bool,
}

pub async fn repositories(connection: Connection) -> Result<Vec<String>> {
    // The search for the server's path prefix takes a project's path.
    let inside = Connection { path: format!("{}/-", connection.path), ..connection.clone() };
    let address = locate::find_address(&inside).await?;
    let group = address.path.trim_end_matches("/-");
    let prefix = connection.path.strip_suffix(group).unwrap_or_default();
    let api = Api::new(&address, api_token(&connection.credential)?, connection.deadline)?;
    let action = format!("list the projects of the group {group}");
    let filter = "include_subgroups=true&with_shared=false&archived=false&order_by=id&sort=asc";
    let path = format!("groups/{}/projects?{filter}", encode(group));
    let rows: Vec<Row> = api.list(repeatable(&action), &path).await?;
    let in_use = rows.into_iter().filter(|row| !row.empty_repo);
    Ok(in_use.map(|row| format!("{prefix}{}", row.path_with_namespace)).collect())
}
