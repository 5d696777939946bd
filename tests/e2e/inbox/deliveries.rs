//! What reaches Slack, a webhook and an issue, also when one of them is down.

use std::time::Duration;

use serde_json::json;
use standardwebhooks::Webhook;

use super::receiver::{KEY, Receiver, SECRET, TARGETS};
use super::{SEAT, ask, column, on_github, open};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::{Edit, User};
use crate::support::traffic::Fate;

#[test]
fn a_target_that_is_down_delays_only_itself_and_loses_nothing() {
    let (world, receiver) = (on_github(), Receiver::start());
    let issue = world.forge().open_issue(User::Alice, "Release", "What goes in.");
    let pr = open(&world, &format!("{TARGETS}[targets.log]\nkind = \"issue\"\nnumber = {issue}\n"));
    let (n, clock) = (pr.number, world.forge().traffic());
    let minutes = |count: u64| clock.advance_clock(Duration::from_secs(60 * count));
    pr.comment(User::Carol, "Before any watch.");
    minutes(1);
    ask(&world, &format!("watch start {n} --to team --notify U024BE7LH --note Urgent"));
    ask(&world, &format!("watch start {n} --to hook --label release"));
    ask(&world, &format!("watch start {n} --to log --events issue_comment --notify dave"));
    let first = pr.comment(User::Carol, "First, <!channel> and @alice");
    pr.comment(User::Outsider, "Second");

    let hook = &receiver.server.traffic;
    hook.before(
        |call| if call.path.ends_with("hook") { Fate::Refuse(503, None) } else { Fate::Pass },
    );
    let outage = receiver.sweep(&world);
    assert_eq!(outage.state(), "APPROVED");
    assert!(outage.stderr.contains("did not reach `hook`: it answered 503"));
    let slack: Vec<_> =
        receiver.got("team").iter().map(|it| it.json()["text"].to_string()).collect();
    assert_eq!(slack.len(), 2);
    assert!(
        slack[0]
            .contains(r"carol commented: First, &lt;!channel&gt; and @alice\nUrgent\n<@U024BE7LH>")
    );
    let noted = world.forge().comments(issue);
    assert_eq!(noted.len(), 2);
    assert!(noted[0].body.contains("@dave") && !noted[0].body.contains("@alice"), "{noted:?}");

    let tries = || hook.calls().iter().filter(|call| call.path.ends_with("hook")).count();
    assert_eq!(tries(), 1, "the second event waits for the first");
    for (wait, expected) in [(0, 2), (0, 2), (2, 3), (2, 3), (4, 4)] {
        minutes(wait);
        receiver.sweep(&world);
        assert_eq!(tries(), expected, "after {wait} more minutes");
    }

    // Not even the end of the pull request drops what is owed.
    pr.edit(Edit::Close);
    receiver.sweep(&world);
    let stopped = ask(&world, "watch list --to hook")["watches"][0].take();
    assert_eq!(
        (&stopped["status"], stopped["pending"].as_array().unwrap().len()),
        (&json!("stopped"), 2)
    );
    hook.calm();
    minutes(31);
    receiver.sweep(&world);
    receiver.sweep(&world).wrote_nothing();
    assert_eq!((receiver.got("team").len(), world.forge().comments(issue).len()), (3, 2));

    let posts = receiver.got("hook");
    let bodies = json!(posts.iter().map(|it| it.json()).collect::<Vec<_>>());
    assert_eq!(column(&bodies, "type"), ["issue_comment", "issue_comment", "close"]);
    let data = &bodies[0]["data"];
    assert_eq!(
        json!([data["key"], data["author"], data["labels"], data["watchId"]]),
        json!([format!("issue_comment:{first}"), "carol", ["release"], stopped["watchId"]])
    );
    let (verifier, stranger) =
        (Webhook::new(SECRET).unwrap(), Webhook::new("whsec_b3RoZXI=").unwrap());
    for post in &posts {
        verifier.verify(post.body.as_bytes(), &post.headers).unwrap();
        verifier.verify(format!("{} ", post.body).as_bytes(), &post.headers).unwrap_err();
        stranger.verify(post.body.as_bytes(), &post.headers).unwrap_err();
    }

    let id = posts[0].headers["webhook-id"].to_str().unwrap().trim_start_matches("msg_");
    let ledger = ask(&world, &format!("log {n} --kind pr_delivery --grep {id}"));
    let errors = column(&ledger["records"], "error");
    assert!(errors[..4].iter().all(|it| it.contains("503")) && errors[4..] == ["-"], "{errors:?}");
    let written = Branch::fetch(&world, JOURNAL).journal(n) + &outage.stderr + &outage.stdout;
    assert!(!written.contains(KEY) && !written.contains(SECRET));
}

#[test]
fn deliveries_wait_out_a_pause_a_missing_variable_and_a_lost_reply() {
    let (world, receiver) = (on_github(), Receiver::start());
    let issue = world.forge().open_issue(User::Alice, "Release", "What goes in.");
    let log = format!("[targets.log]\nkind = \"issue\"\nnumber = {issue}\n");
    let pr = open(&world, &format!("{TARGETS}{log}"));
    let (n, traffic) = (pr.number, world.forge().traffic());
    for target in ["team", "hook", "log"] {
        ask(&world, &format!("watch start {n} --to {target}"));
    }
    ask(&world, &format!("watch pause {n} --to team"));
    pr.comment(User::Carol, "First");
    let path = format!("/issues/{issue}/comments");
    traffic
        .before(move |call| if call.path.ends_with(&path) { Fate::LoseReply } else { Fate::Pass });
    let run = receiver.command(&world, &["run", &pr.target()]).without("HOOK_SECRET").finish();
    assert!(run.exits(0).stderr.contains("HOOK_SECRET is not set"));
    assert_eq!(receiver.server.traffic.calls().len(), 0);

    traffic.calm();
    ask(&world, &format!("watch resume {n} --to team"));
    receiver.sweep(&world);
    let got = || [receiver.got("team").len(), receiver.got("hook").len()];
    assert_eq!((got(), world.forge().comments(issue).len()), ([1, 1], 1));

    // A variable that the policy no longer names is not read, whatever the journal says.
    world.set_policy(&format!("{SEAT}{}{log}", TARGETS.replace("TEAM_URL", "NEW_URL")));
    pr.comment(User::Carol, "Second");
    assert!(receiver.sweep(&world).stderr.contains("the policy no longer has `team`"));
    assert_eq!(got(), [1, 2]);
}
