//! Where a project and its server's API are.

use url::Url;

#[derive(Debug, PartialEq, Eq)]
pub struct Address {
    /// The web root, with its prefix.
    pub server: Url,
    pub api: Url,
    /// The project's path, without the prefix.
    pub path: String,
}

/// Appends `tail`, which may end in a query, to the path of `root`.
pub fn join_path(root: &Url, tail: &str) -> Url {
    let (path, query) = tail.split_once('?').map_or((tail, None), |(path, q)| (path, Some(q)));
    let mut url = root.clone();
    url.set_path(&format!("{}/{path}", root.path().trim_end_matches('/')));
    url.set_query(query);
    url
}
