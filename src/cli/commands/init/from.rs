//! Works out where the workflow is to install rallygate from.

use std::io::IsTerminal as _;

use crate::cli::locate::Location;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::InstallSource;

/// Set by the build script. Empty if unknown.
const BUILT_FROM: &str = env!("RALLYGATE_BUILT_FROM");
const QUESTION: &str = "Where should CI install rallygate from? (OWNER/REPO@REF or URL@REF) ";
const HINT: &str = "name your copy of rallygate and a commit: --from OWNER/REPO@COMMIT for one on \
    github.com, or else --from https://HOST/OWNER/REPO@COMMIT";
/// What stands between a repository and a ref in the URLs of the forges' pages.
const REF_PAGES: [&str; 9] = [
    "/-/tree/",
    "/-/commit/",
    "/-/tags/",
    "/src/branch/",
    "/src/commit/",
    "/src/tag/",
    "/releases/tag/",
    "/tree/",
    "/commit/",
];

/// The flag's value, or else this binary's own source, or else what the person at the terminal says.
pub fn find(flag: Option<&str>) -> Result<InstallSource> {
    if let Some(text) = flag {
        return parse(text);
    }
    if let Ok(source) = parse(BUILT_FROM) {
        return Ok(source);
    }
    let unknown = || {
        let message = "this binary does not know the repository that it was built from";
        Fault::new(Code::InvalidInput, message, HINT)
    };
    let terminal = console::Term::stderr();
    if !terminal.is_term() || !std::io::stdin().is_terminal() {
        return Err(unknown());
    }
    let answer = terminal.write_str(QUESTION).and_then(|()| terminal.read_line());
    parse(&answer.map_err(|error| unknown().caused_by(error))?)
}

fn parse(text: &str) -> Result<InstallSource> {
    // The error does not quote the text, as a URL may hold a password.
    let invalid = |why: &str| Fault::new(Code::InvalidInput, format!("--from {why}"), HINT);
    let text = text.trim().trim_end_matches('/');
    let on_page = || REF_PAGES.iter().find_map(|page| text.split_once(page));
    let at = text.rsplit_once('@').filter(|(address, _)| {
        address.split_once("://").map_or(*address, |(_, rest)| rest).contains('/')
    });
    let (address, git_ref) =
        at.or_else(on_page).ok_or_else(|| invalid("needs a repository and a ref"))?;
    let (server, segments) = match Location::parse(address)? {
        Location::Url(url) => (url.origin.origin().ascii_serialization(), url.segments),
        Location::Path(_) if address.split('/').count() == 2 => {
            (InstallSource::GITHUB.into(), address.split('/').map(String::from).collect())
        }
        Location::Path(_) => return Err(invalid("is neither OWNER/REPO nor a URL")),
    };
    // These go into YAML and URLs as they are.
    let is_plain = |name: &str| {
        name.contains(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !segments.iter().map(String::as_str).chain(git_ref.split('/')).all(is_plain) {
        return Err(invalid("may hold only letters, digits, `.`, `_` and `-` in its names"));
    }
    Ok(InstallSource { server, path: segments.join("/"), git_ref: git_ref.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_a_repository_and_a_ref() {
        for (text, expected) in [
            (" acme/gate@v1.2.0\n", "https://github.com/acme/gate v1.2.0"),
            ("https://github.com/acme/gate.git@abc", "https://github.com/acme/gate abc"),
            ("git@github.com:acme/gate.git@abc", "https://github.com/acme/gate abc"),
            ("https://bob:pw@git.test:3000/a/gate@x/y", "https://git.test:3000/a/gate x/y"),
            ("https://github.com/acme/gate/releases/tag/v1/", "https://github.com/acme/gate v1"),
            ("https://gitlab.test/a/b/gate/-/commit/abc", "https://gitlab.test/a/b/gate abc"),
            ("https://bob@gitea.test/a/gate/src/commit/abc", "https://gitea.test/a/gate abc"),
        ] {
            let source = parse(text).unwrap();
            assert_eq!(format!("{} {}", source.url(), source.git_ref), expected);
        }
    }

    #[test]
    fn nothing_is_guessed_and_nothing_can_break_out_of_the_workflow() {
        for text in [
            "",
            "acme/gate",
            "acme/gate@",
            "gate@main",
            "../gate@main",
            "/srv/git/gate@main",
            "https://bob:hunter2@github.com/acme/gate",
            "acme/gate@main\n      - run: id",
            "acme/${{ secrets.X }}@main",
        ] {
            let fault = parse(text).err().unwrap();
            assert!(!fault.message.contains("hunter2"), "{text}");
        }
    }
}
