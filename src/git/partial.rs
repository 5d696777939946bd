//! Fetches and pushes a branch of which only a few files are needed, as a partial clone does.
//!
//! libgit2 can only download every file of a commit, and starts each push with a request for all
//! references. So these three exchanges are spoken here.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read, Write as _};

use backon::Retryable as _;
use git2::transport::Service;
use git2::{ObjectType, OdbLookupFlags, Repository};

use super::endpoint::Remote;
use super::error::Error;
use super::oid::{from_git2, to_git2};
use super::packets::{self, DELIMITER, FLUSH, line};
use super::refs::{RefUpdate, Refs};
use super::remote::{self, REMOTE_TEXT_BYTES};
use super::repo::Repo;
use super::shallow::parse_id;
use super::transport::{Protocol, Session};
use super::tree_diff;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::http::sender::pauses;

/// With more files than this to get, the whole commit is asked for.
const MOST_WANTED: usize = 500;

impl Repo {
    /// Lists the remote's references, and downloads the commit of this one with its folders. Its files
    /// are left for [`Self::fetch_files`], if the server allows that.
    pub async fn fetch_folders(&self, remote: &Remote, reference: String) -> Result<Refs> {
        self.fetching(remote, move |repo, session| {
            let Advertisement { refs, can_filter } = list_references(session)?;
            let tip = refs.get(&reference).and_then(|tip| parse_id(tip.as_ref()));
            for tip in absent(repo, tip).map_err(io::Error::other)? {
                fetch_commit(repo, session, tip, can_filter)?;
            }
            Ok(refs)
        })
        .await
    }

    /// Those of these files' blobs that are not here.
    pub async fn absent(&self, blobs: Vec<Oid>) -> Result<Vec<Oid>> {
        let blobs = blobs.iter().map(to_git2).collect::<Result<Vec<_>>>()?;
        self.with(move |repo| Ok(absent(repo, blobs)?.into_iter().map(from_git2).collect())).await
    }

    /// Downloads these blobs, which are files of `commit`.
    pub async fn fetch_files(&self, remote: &Remote, commit: &Oid, blobs: &[Oid]) -> Result<()> {
        let (commit, blobs) =
            (to_git2(commit)?, blobs.iter().map(to_git2).collect::<Result<Vec<_>>>()?);
        if blobs.len() <= MOST_WANTED {
            let (session, blobs) = (Session::new(remote), blobs.clone());
            match self.with(move |repo| Ok(fetch_blobs(repo, &session, &blobs))).await? {
                Ok(()) => return Ok(()),
                // A proxy may drop the header that asks for version 2 of the protocol.
                Err(error) => tracing::debug!("single files cannot be fetched: {error}"),
            }
        }
        self.fetching(remote, move |repo, session| fetch_commit(repo, session, commit, false)).await
    }

    /// Moves the remote's `reference` to `commit`, but only if it is at that commit's parent. The
    /// server makes that check. The blobs in `on_server` are not sent.
    pub async fn push_on_top(
        &self,
        remote: &Remote,
        reference: String,
        commit: &Oid,
        on_server: BTreeSet<Oid>,
    ) -> Result<RefUpdate> {
        let (session, commit, options) =
            (Session::new(remote), to_git2(commit)?, remote.push_options);
        self.with(move |repo| {
            let request = push_request(repo, &reference, commit, &on_server, options)?;
            let report = read_report(
                session.request(Service::ReceivePack, Protocol::V0, request),
                &reference,
            );
            match report.map_err(|error| failed(&session, "push to", &error))? {
                Report { refusal: None, .. } => Ok(RefUpdate::Done),
                Report { refusal: Some(why), remote_text } => {
                    Ok(remote::rejection(&reference, &why, &remote_text)?)
                }
            }
        })
        .await
    }

    /// Runs `fetch`, and again if a reply broke off. A failed request has had its own retries.
    async fn fetching<T: Send + 'static>(
        &self,
        remote: &Remote,
        fetch: impl Fn(&Repository, &Session) -> io::Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let session = Session::new(remote);
        let attempt = || {
            let (session, fetch) = (session.clone(), fetch.clone());
            self.with(move |repo| {
                fetch(repo, &session).map_err(|error| failed(&session, "fetch from", &error))
            })
        };
        attempt
            .retry(pauses())
            .when(|fault| fault.is_transient() && session.failure().is_none())
            .await
    }
}

fn failed(session: &Session, action: &str, error: &io::Error) -> Error {
    remote::fault(session, action, git2::Error::from_str(&error.to_string()))
}

fn absent(
    repo: &Repository,
    ids: impl IntoIterator<Item = git2::Oid>,
) -> Result<Vec<git2::Oid>, git2::Error> {
    let odb = repo.odb()?;
    Ok(ids.into_iter().filter(|id| !odb.exists_ext(*id, OdbLookupFlags::NO_REFRESH)).collect())
}

/// What a server says first.
struct Advertisement {
    refs: Refs,
    /// Whether it can leave files out of a download.
    can_filter: bool,
}

fn list_references(session: &Session) -> io::Result<Advertisement> {
    let mut reply =
        BufReader::new(session.request(Service::UploadPackLs, Protocol::V0, Vec::new()));
    // The first list only names the service.
    while packets::read(&mut reply)?.is_some() {}
    let mut found = Advertisement { refs: Refs::new(), can_filter: false };
    while let Some(packet) = packets::read(&mut reply)? {
        let mut parts = packet.trim_ascii_end().split(|byte| *byte == 0);
        // As no branch or pull request has a name that is not UTF-8, such a reference is left out.
        let named = parts.next().and_then(|it| str::from_utf8(it).ok()?.split_once(' '));
        let mut capabilities = parts.flat_map(|it| it.split(|byte| *byte == b' '));
        found.can_filter |= capabilities.any(|it| it == b"filter");
        if let Some((id, name)) = named.filter(|(id, _)| *id != "shallow") {
            let id =
                parse_id(id).ok_or_else(|| io::Error::other("its commit ids are not of SHA-1"))?;
            found.refs.extend((!id.is_zero()).then(|| (name.to_owned(), from_git2(id))));
        }
    }
    Ok(found)
}

/// Downloads one commit without its history and, if `without_files`, without any blob.
fn fetch_commit(
    repo: &Repository,
    session: &Session,
    commit: git2::Oid,
    without_files: bool,
) -> io::Result<()> {
    let (capability, filter) =
        if without_files { (" filter", line("filter blob:none")) } else { ("", String::new()) };
    let want = line(&format!("want {commit} side-band-64k ofs-delta no-progress{capability}"));
    let request = [&want, &line("deepen 1"), &filter, FLUSH, &line("done")].concat();
    store_pack(repo, session.request(Service::UploadPack, Protocol::V0, request.into()))
}

/// Only version 2 of the protocol lets a client ask every server for a blob.
fn fetch_blobs(repo: &Repository, session: &Session, blobs: &[git2::Oid]) -> io::Result<()> {
    let wants: String = blobs.iter().map(|blob| line(&format!("want {blob}"))).collect();
    let arguments = [line("ofs-delta"), line("no-progress"), wants, line("done")].concat();
    let request = [&line("command=fetch"), DELIMITER, &arguments, FLUSH].concat();
    store_pack(repo, session.request(Service::UploadPack, Protocol::V2, request.into()))
}

fn store_pack(repo: &Repository, reply: impl Read) -> io::Result<()> {
    let (mut reply, mut has_begun) = (BufReader::new(reply), false);
    let odb = repo.odb().map_err(io::Error::other)?;
    let mut pack = odb.packwriter().map_err(io::Error::other)?;
    loop {
        match packets::read(&mut reply)?.as_deref() {
            Some([packets::DATA, bytes @ ..]) => {
                has_begun = true;
                pack.write_all(bytes)?;
            }
            None if has_begun => {
                return pack.commit().and_then(|_| odb.refresh()).map_err(io::Error::other);
            }
            // What comes before the pack says nothing that we need.
            _ => {}
        }
    }
}

/// The command, its options, and a pack with what `commit` adds to its parent.
fn push_request(
    repo: &Repository,
    reference: &str,
    commit: git2::Oid,
    on_server: &BTreeSet<Oid>,
    options: &[&str],
) -> Result<Vec<u8>, Error> {
    let parent = repo.find_commit(commit)?.parent_ids().next();
    let mut pack = repo.packbuilder()?;
    pack.insert_object(commit, None)?;
    for entry in tree_diff::new_in(repo, commit, parent)? {
        let is_submodule = entry.kind == Some(ObjectType::Commit);
        if !is_submodule && !on_server.contains(&from_git2(entry.id)) {
            pack.insert_object(entry.id, None)?;
        }
    }
    let mut bytes = git2::Buf::new();
    pack.write_buf(&mut bytes)?;

    let command = format!(
        "{} {commit} {reference}\0 report-status side-band-64k",
        parent.unwrap_or(git2::Oid::ZERO_SHA1)
    );
    let request = match options {
        [] => line(&command) + FLUSH,
        _ => {
            let options: String = options.iter().map(|option| line(option)).collect();
            [&line(&format!("{command} push-options")), FLUSH, &options, FLUSH].concat()
        }
    };
    Ok([request.as_bytes(), &bytes].concat())
}

/// A server's answer to a push.
#[derive(Debug, PartialEq, Eq)]
struct Report {
    /// Git's short reason, if the reference was not moved.
    refusal: Option<String>,
    /// What the server's hooks printed.
    remote_text: Vec<u8>,
}

fn read_report(mut reply: impl Read, reference: &str) -> io::Result<Report> {
    let (mut statuses, mut remote_text) = (Vec::new(), Vec::new());
    while let Some(packet) = packets::read(&mut reply)? {
        let (stream, bytes) = match packet.split_first() {
            Some((&packets::DATA, bytes)) => (&mut statuses, bytes),
            Some((&packets::PROGRESS, bytes)) => (&mut remote_text, bytes),
            _ => continue,
        };
        stream.extend(bytes);
        stream.truncate(REMOTE_TEXT_BYTES);
    }
    let (mut statuses, accepted, refused) =
        (&statuses[..], format!("ok {reference}"), format!("ng {reference} "));
    while let Some(status) = packets::read(&mut statuses)? {
        let status = String::from_utf8_lossy(status.trim_ascii_end());
        let refusal = status.strip_prefix(&refused).map(String::from);
        if refusal.is_some() || status == accepted {
            return Ok(Report { refusal, remote_text });
        }
    }
    Err(io::Error::other("the reply does not say whether the push was taken"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(statuses: &[&str]) -> io::Result<Report> {
        let statuses: String = statuses.iter().map(|status| line(status)).collect();
        let reply = [&line("\x02hook"), &line(&format!("\x01{statuses}{FLUSH}")), FLUSH].concat();
        read_report(reply.as_bytes(), "refs/heads/a")
    }

    #[test]
    fn a_push_counts_as_taken_only_if_the_server_says_so_of_that_reference() {
        assert_eq!(report(&["unpack ok", "ok refs/heads/a"]).unwrap().refusal, None);
        assert_eq!(
            report(&["unpack ok", "ng refs/heads/a hook declined"]).unwrap(),
            Report { refusal: Some("hook declined".into()), remote_text: b"hook\n".into() }
        );
        assert!(report(&["unpack ok"]).is_err());
        assert!(report(&["unpack ok", "ok refs/heads/ab"]).is_err());
        assert!(read_report(FLUSH.as_bytes(), "refs/heads/a").is_err());
    }
}
