//! What each forge documents, as tables of files, paths and owners.

use ForgeKind::{GitHub, GitLab, Gitea, Local};
use proptest::prelude::*;

use super::*;
use crate::domain::people::{Group, Holder};
use crate::domain::seeded;

fn parse(forge: ForgeKind, text: &str) -> CodeOwners {
    CodeOwners::parse(forge, "CODEOWNERS", text.as_bytes())
}

/// Each rule's owners, with ` | ` between rules.
fn owners(file: &CodeOwners, path: &str) -> String {
    let names =
        |rule: &Rule| rule.owners.iter().map(Holder::to_string).collect::<Vec<_>>().join(" ");
    file.rules_for(&RepoPath::parse(path)).into_iter().map(names).collect::<Vec<_>>().join(" | ")
}

/// Each row is a pattern, the paths that it matches, and some that it does not, joined by commas.
#[track_caller]
fn patterns(forge: ForgeKind, rows: &[(&str, &str, &str)]) {
    for (pattern, hits, misses) in rows {
        let file = parse(forge, &format!("{pattern} @a"));
        assert_eq!(file.flaws, [], "{pattern}");
        for (paths, expected) in [(hits, "@a"), (misses, "")] {
            for path in paths.split_terminator(',') {
                assert_eq!(owners(&file, path), expected, "{pattern} on {path}");
            }
        }
    }
}

#[track_caller]
fn owned(forge: ForgeKind, text: &str, rows: &[(&str, &str)]) {
    let file = parse(forge, text);
    assert_eq!(file.flaws, []);
    for (path, expected) in rows {
        assert_eq!(owners(&file, path), *expected, "{path}");
    }
}

#[test]
fn github_patterns() {
    patterns(
        GitHub,
        &[
            ("*", "a,.env,a/b/c", ""),
            ("*.ts", "a.ts,x/y/.b.ts", "a.tsx,a.TS"),
            ("/out/tmp/", "out/tmp/a,out/tmp/x/a", "out/tmp,x/out/tmp/a"),
            ("man/*", "man/a.md", "man/x/a.md,x/man/a.md"),
            ("/*", "a", "x/a"),
            ("lib/", "lib/a,x/lib/y/a", "lib,libs/a,Lib/a"),
            ("**/tmp", "tmp/a,x/y/tmp/a,x/tmp", "tmp2/a"),
            ("/lib/core", "lib/core,lib/core/x/a", "lib/core2"),
            ("a/**/z", "a/z,a/b/c/z,a/b/z/f", "b/a/z"),
            ("a/**", "a/b,a/b/c", "a"),
            ("a/*/", "a/b/c,a/b/c/d", "a/b"),
            ("caf?.md", "café.md", "caf.md,caféé.md"),
            (r"my\ files/", "my files/a", "my/a"),
            (r"/app/\[id\]/", "app/[id]/a", "app/i/a"),
            ("{a,b}", "", "a,b"),
            ("/文档/", "文档/说明.md", "文/a"),
        ],
    );
}

#[test]
fn on_github_the_last_match_decides() {
    let text = "* @all @all\n*.ts @web # not @this\n*.go go@example.com @org/go\n/lib/ @lib\n/lib/free # none";
    let rows = [
        ("a", "@all"),
        ("a.ts", "@web"),
        ("a.go", "go@example.com @org/go"),
        ("lib/a.ts", "@lib"),
        ("lib/free/a", ""),
    ];
    owned(GitHub, text, &rows);
}

#[test]
fn gitlab_patterns() {
    patterns(
        GitLab,
        &[
            ("*", "a,.env,a/b/c", ""),
            ("/NEWS", "NEWS", "x/NEWS,NEWS/a"),
            ("NEWS", "NEWS,x/y/NEWS", "NEWS/a,news"),
            ("sub/NEWS", "sub/NEWS,x/sub/NEWS", "NEWS"),
            ("/man/", "man/a,man/x/.a", "man,x/man/a"),
            ("man/", "x/man/y/a", "x/man"),
            ("/", "a,a/b", ""),
            ("/man/*test*", "man/a_test.rb,man/test", "man/x/test"),
            ("/man/*/NEWS", "man/x/NEWS", "man/NEWS,man/x/y/NEWS"),
            ("/man/**/top.md", "man/top.md,man/x/y/top.md", "top.md"),
            ("/man/**", "man/a", "man/x/a"),
            ("/v[1-3x-].[!c]", "v2.h,v-.h,vx.h", "v4.h,v2.c"),
            (r"\#a", "#a", "a"),
            (r"my\ files/*.md", "my files/a.md", "my/a.md"),
        ],
    );
}

#[test]
fn on_gitlab_each_section_has_its_own_last_match() {
    let text = "* @all\n!*.lock\n[Text] @writers\n*.md\n/api/*.md @api # and @too\n!/old/\n/old/a.md @late\n\
        [Data][2] @a/b/c @@Maintainers x@example.com\n/db/\n[TEXT]\n/db/a.md @dba\n";
    let rows = [
        ("a.lock", ""),
        ("a.md", "@all | @writers"),
        ("api/a.md", "@all | @api @too"),
        ("old/a.md", "@all"),
        ("db/a.md", "@all | @dba | @a/b/c @@maintainer x@example.com"),
    ];
    owned(GitLab, text, &rows);

    let file = parse(GitLab, text);
    let rules = file.rules_for(&RepoPath::parse("db/a.md"));
    let seen: Vec<_> =
        rules.iter().map(|it| (it.line, it.section.as_deref(), it.approvals)).collect();
    assert_eq!(seen, [(1, None, 1), (11, Some("Text"), 1), (9, Some("Data"), 2)]);
    assert_eq!(rules[0].owners, [Holder::Group(Group::UserOrTeam("all".into()))]);
    assert_eq!(rules[2].owners[0], Holder::Group(Group::Team("a/b/c".into())));
}

#[test]
fn gitlab_approvals() {
    for (text, approvals) in [
        ("^[A]\na @x", 0),
        ("^[A][3]\na @x", 0),
        ("^[A]\na @x\n[a]\nb @x", 1),
        ("[A][0]\na @x", 1),
        ("[A][many]\na @x", 1),
        ("[A b][ 3] @x\na", 3),
        ("[A][2]\n[B\na @x", 2),
    ] {
        assert_eq!(
            parse(GitLab, text).rules_for(&RepoPath::parse("a"))[0].approvals,
            approvals,
            "{text}"
        );
    }
}

#[test]
fn gitea_patterns() {
    patterns(
        Gitea,
        &[
            (r".*\\.rs", "a.rs,x/a.rs", "ars,a.rst"),
            (r"a\.rs", "a.rs,axrs", "x/a.rs"),
            ("!web/src/.*", "a,web/a", "web/src/a"),
            (r"man/(en|de)/[^/]*\\.(md|txt)", "man/de/a.txt", "man/fr/a.md,man/en/x/a.md"),
            (r"a\#b\ c", "a#b c", "a"),
            ("a/b|z", "a/bc,xyz", "ca/b"),
            ("ab/?c", "abc,ab/c", "ac"),
            ("man/", "", "man/a"),
            (r"v\\d{2}[\\w[]", "v12a,v12[", "v١٢a,v12é"),
            (r"\\Qa+b\\E/{id}", "a+b/{id}", "aab/{id}"),
            (r"(?i)news[[:digit:]]\\p{Greek}", "NEWS1α", "news1a"),
        ],
    );
}

#[test]
fn on_gitea_every_match_applies() {
    let text = ".* @all # not @this\nweb/.*\t@org/web bare\n!web/.* @rest";
    owned(Gitea, text, &[("web/a", "@all | @org/web @bare"), ("a", "@all | @rest")]);
}

#[test]
fn a_flaw_names_its_line_and_cause() {
    for (forge, line, cause, left) in [
        (GitHub, "!a @x", "no `!`", "@all"),
        (GitHub, "[ab] @x", "ranges", "@all"),
        (GitHub, r"\#a @x", "leading `#`", "@all"),
        (GitHub, "a @x nobody", "`nobody` is no owner", "@all"),
        (GitHub, "a @x/y/z", "is no owner", "@all"),
        (GitHub, "a\u{a0}@x", "plain space", "@all"),
        (GitHub, "a\u{200b} @x", "invisible", "@all"),
        (GitLab, "[Open", "no `]`", "@all"),
        (GitLab, "a[b @x", "never closed", "@all"),
        (GitLab, "a", "no owner", ""),
        (GitLab, "a @x nobody @y", "`nobody`", "@x @y"),
        (GitLab, "a @@guest", "`@@guest`", ""),
        (Gitea, "a(b @x", "unclosed group", "@all"),
        (Gitea, "a", "no owner", "@all"),
        (Gitea, "a x@example.com @y", "skipped", "@all | @y"),
    ] {
        let file = parse(forge, &format!("# Owners\n\na @all\n{line}\n"));
        assert!(
            matches!(&file.flaws[..], [Flaw { line: 4, why }] if why.contains(cause)),
            "{line}: {:?}",
            file.flaws
        );
        assert_eq!(owners(&file, "a"), left, "{line}");
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let text = "\u{feff}é @a\r\n# Wer?\r\nb @b";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let latin_comment = [b"# caf\xe9\n", "é @a\rb @b".as_bytes()].concat();
    for forge in [GitHub, GitLab, Gitea, Local] {
        for bytes in
            [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin_comment.clone()]
        {
            let file = CodeOwners::parse(forge, "CODEOWNERS", &bytes);
            assert_eq!([owners(&file, "é"), owners(&file, "b")], ["@a", "@b"]);
            assert_eq!(file.flaws, []);
        }
        let file = CodeOwners::parse(forge, "CODEOWNERS", b"caf\xe9 @a");
        assert!(file.flaws[0].why.contains("UTF-8"));
    }
    assert_eq!(owners(&parse(GitHub, "*.txt @a"), r#""caf\351.txt""#), "@a");
}

#[test]
fn the_local_forge_tells_the_syntax_by_the_folder_or_the_text() {
    for (at, line, syntax) in [
        (".github/CODEOWNERS", "[A]", Syntax::GitHub),
        (".gitlab/CODEOWNERS", "* @a", Syntax::GitLab),
        (".gitea/CODEOWNERS", "a @a", Syntax::Gitea),
        ("CODEOWNERS", "/.* @a", Syntax::GitHub),
        ("CODEOWNERS", "index.* @a", Syntax::GitHub),
        ("CODEOWNERS", "[Two words] @a", Syntax::GitLab),
        ("CODEOWNERS", "* @@owner", Syntax::GitLab),
        ("CODEOWNERS", "!a.lock", Syntax::GitLab),
        ("docs/CODEOWNERS", r".*\\.rs @a", Syntax::Gitea),
        ("docs/CODEOWNERS", "!web/.* @a", Syntax::Gitea),
    ] {
        assert_eq!(Syntax::of(Local, at, &[(1, line)]), syntax, "{line}");
    }
}

#[test]
fn a_path_is_tried_against_few_of_thousands_of_rules() {
    for (forge, end) in [(GitHub, ""), (GitLab, ""), (Gitea, ".*")] {
        let text: String = (0..3000).map(|n| format!("src/part{n}/{end} @u{n}\n")).collect();
        let file = parse(forge, &text);
        assert!(file.general.is_empty() && file.by_name.values().all(|it| it.len() == 1));
        for n in 0..3000 {
            assert_eq!(owners(&file, &format!("src/part{n}/a")), format!("@u{n}"));
        }
    }
}

proptest! {
    #![proptest_config(seeded::config())]

    #[test]
    fn any_text_is_read(text in r"([\]\[\\^!*?/{}(|:#@ é\nQEpa1-]| @a\n){0,40}", path in "[aé/]{1,6}") {
        for forge in [GitHub, GitLab, Gitea, Local] {
            let file = parse(forge, &text);
            prop_assert!(file.rules_for(&RepoPath::parse(&path)).iter().all(|it| !it.owners.is_empty()));
        }
    }
}

#[test]
fn a_whole_file_with_comments_overrides_and_a_bad_line() {
    let text = "\
# Whoever is on call sees all that nobody else owns.
*                        @acme/on-call

/services/               @acme/backend
/services/billing/       @acme/billing  ann@example.com   # money
/services/billing/gen/
*.sql                    @acme/data
/web/**/*.css            @acme/design
/web/[id].tsx            @acme/frontend
/docs/*                  @bob
";
    let file = parse(GitHub, text);

    assert_eq!(file.flaws.iter().map(|flaw| flaw.line).collect::<Vec<_>>(), [9]);
    for (path, expected) in [
        ("README.md", "@acme/on-call"),
        ("services/mail/send.go", "@acme/backend"),
        ("services/billing/tax.go", "@acme/billing ann@example.com"),
        ("services/billing/gen/api.go", ""),
        ("services/billing/gen/tables.sql", "@acme/data"),
        ("web/a/b/site.css", "@acme/design"),
        ("web/[id].tsx", "@acme/on-call"),
        ("docs/start.md", "@bob"),
        ("docs/deep/more.md", "@acme/on-call"),
    ] {
        assert_eq!(owners(&file, path), expected, "{path}");
    }
}
