//! Shallow fetches from `git daemon`, which gives out no commit by its id.

use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use secrecy::SecretString;
use tempfile::TempDir;

use super::*;
use crate::git::{RefUpdate, commit};

fn git(folder: &Path, args: &str) -> Command {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    git.current_dir(folder).args(args.split(' '));
    git
}

struct Server {
    folder: TempDir,
    remote: Remote,
    /// How many fetches and pushes have begun.
    connections: Arc<AtomicUsize>,
    _http: mockito::Server,
}

fn output(mut git: Command, input: &[u8]) -> Vec<u8> {
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{git:?}");
    output.stdout
}

/// Answers the two requests of one of git's programs, as a forge does.
fn serve(http: &mut mockito::Server, root: &Path, program: &'static str, begun: Arc<AtomicUsize>) {
    let (for_refs, root) = (root.to_owned(), root.to_owned());
    http.mock("GET", &*format!("/app.git/info/refs?service=git-{program}"))
        .with_header("content-type", &format!("application/x-git-{program}-advertisement"))
        .with_body_from_request(move |_| {
            begun.fetch_add(1, Ordering::SeqCst);
            let service = format!("# service=git-{program}\n");
            let list =
                git(&for_refs, &format!("{program} --stateless-rpc --advertise-refs app.git"));
            [format!("{:04x}{service}0000", service.len() + 4).into_bytes(), output(list, b"")]
                .concat()
        })
        .create();
    http.mock("POST", &*format!("/app.git/git-{program}"))
        .with_header("content-type", &format!("application/x-git-{program}-result"))
        .with_body_from_request(move |request| {
            output(
                git(&root, &format!("{program} --stateless-rpc app.git")),
                request.body().unwrap(),
            )
        })
        .create();
}

impl Server {
    /// `main` has 600 commits. `topic-N` leaves it N commits before its tip.
    fn with_topics(topics: impl Iterator<Item = usize>) -> Self {
        let (folder, mut http) =
            (TempDir::new().unwrap(), mockito::Server::new_with_opts(Default::default()));
        let connections = Arc::<AtomicUsize>::default();
        for program in ["upload-pack", "receive-pack"] {
            serve(&mut http, folder.path(), program, connections.clone());
        }
        let url = format!("{}/app.git", http.url()).parse().unwrap();
        let remote =
            Remote::new(url, "", Arc::new(SecretString::from("")), tokio::time::Instant::now());
        let server = Self { folder, remote, connections, _http: http };
        assert!(
            git(server.folder.path(), "init --quiet --bare app.git").status().unwrap().success()
        );
        let main = (1..=600).map(|n| commit_on("main", n, &format!("mark :{n}\n"), ""));
        let topics = topics
            .map(|n| commit_on(&format!("topic-{n}"), 700, "", &format!("from :{}\n", 600 - n)));
        server.git("fast-import --quiet", &main.chain(topics).collect::<String>());
        server
    }

    fn git(&self, args: &str, input: &str) -> String {
        let output = output(git(&self.folder.path().join("app.git"), args), input.as_bytes());
        String::from_utf8(output).unwrap().trim().into()
    }

    fn id(&self, name: &str) -> Oid {
        self.git(&format!("rev-parse {name}"), "").try_into().unwrap()
    }

    /// A scratch repository with the recent history of all branches.
    async fn fetched(&self) -> Repo {
        let (repo, names) =
            (Repo::scratch().unwrap(), self.git("for-each-ref --format=%(refname)", ""));
        let names = names.lines().map(String::from).collect();
        repo.fetch_code(&self.remote, names, Depth::RECENT).await.unwrap();
        repo
    }
}

fn commit_on(branch: &str, time: usize, mark: &str, from: &str) -> String {
    let text = format!("{branch} {time}");
    format!(
        "commit refs/heads/{branch}\n{mark}committer a <a@example.com> {time} +0000\ndata 0\n{from}\
         M 100644 inline file\ndata {}\n{text}\n",
        text.len()
    )
}

#[tokio::test]
async fn five_hundred_heads_come_in_one_download() {
    let server = Server::with_topics(0..500);
    let (repo, main) = (server.fetched().await, server.id("main"));
    for n in (0..500).step_by(25) {
        let base =
            repo.merge_base(Some(&server.remote), &main, &server.id(&format!("topic-{n}"))).await;
        assert_eq!(base.unwrap(), Some(server.id(&format!("main~{n}"))));
    }
    assert_eq!(server.connections.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn history_deepens_after_the_target_has_moved_on() {
    let server = Server::with_topics([40, 100].into_iter());
    let (repo, main) = (server.fetched().await, server.id("main"));
    let [near, far, near_base, far_base] =
        ["topic-40", "topic-100", "main~40", "main~100"].map(|it| server.id(it));
    server.git("fast-import --quiet", &commit_on("main", 800, "", &format!("from {main}\n")));

    let base = |head| repo.merge_base(Some(&server.remote), &main, head);
    assert_eq!(
        tokio::try_join!(base(&far), base(&near)).unwrap(),
        (Some(far_base), Some(near_base))
    );
    assert!(!repo.has_commit(&server.id("main~300")).await.unwrap());
}

#[tokio::test]
async fn a_commit_on_a_shallow_head_can_be_pushed() {
    let server = Server::with_topics([100].into_iter());
    let (repo, head) = (server.fetched().await, server.id("topic-100"));
    let parent = to_git2(&head).unwrap();
    let made = repo.with(move |repo| {
        let (parent, us) = (repo.find_commit(parent)?, commit::signature()?);
        Ok(from_git2(repo.commit(None, &us, &us, "Fix", &parent.tree()?, &[&parent])?))
    });
    let made = made.await.unwrap();

    for (branch, expected) in [("refs/heads/new", None), ("refs/heads/topic-100", Some(&head))] {
        assert_eq!(
            repo.push(&server.remote, branch, expected, &made).await.unwrap(),
            RefUpdate::Done
        );
        assert_eq!(server.id(branch), made);
    }
    server.git("fsck --no-progress --no-dangling", "");
}
