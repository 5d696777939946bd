//! What a security bot writes goes nowhere else.

use super::receiver::{Receiver, TARGETS};
use super::{PATH, SEAT, TRIAGE, ask, attempt, counts, on_github, open, replies, saying};
use crate::support::branch::{Branch, JOURNAL};
use crate::support::forge::User;
use crate::support::models::work::advice;
use crate::support::reviewing::Verdict;

const REPORT: &str = "The key HUSH-4417 is live in production";

#[test]
fn a_security_bots_words_reach_no_reply_prompt_commit_target_or_journal() {
    let (world, receiver) = (on_github(), Receiver::start());
    let issue = world.forge().open_issue(User::Alice, "Release", "What goes in.");
    let tables = format!(
        "{TRIAGE}mode = \"fix\"\nsecurity_bots = [\"outsider\"]\n\
         {TARGETS}[targets.log]\nkind = \"issue\"\nnumber = {issue}\n"
    );
    let pr = open(&world, &tables);
    let (n, head) = (pr.number, pr.head());
    for target in ["inbox", "team", "hook", "log"] {
        ask(&world, &format!("watch start {n} --to {target}"));
    }
    world.gemini.triages_with(|note| advice("answer", "accepted", &format!("You said: {note}")));
    let notes = [1, 2, 3, 4].map(|line| (PATH, line, REPORT));
    pr.review(User::Outsider, Verdict::Comment, REPORT, &notes);
    pr.comment(User::Outsider, &format!("question: {REPORT}"));
    let threads = pr.threads();
    pr.reply(&threads[0], User::Carol, "Please remove HUSH-4417.");
    pr.reply(&threads[0], User::Outsider, "HUSH-4417 is still there");
    pr.reply(&threads[1], User::Carol, "question: is HUSH-4417 ours?");
    pr.reply(&threads[2], User::Carol, "remember: never commit HUSH-4417");
    pr.reply(&threads[3], User::Carol, "blocking: HUSH-4417 must go");
    pr.comment(User::Carol, &format!("question: is this so?\n\n> {REPORT}"));
    let elsewhere = pr.note(User::Carol, PATH, 5, &format!("> {REPORT}\n\nAnd here?"));

    // While the policy is broken, nothing tells who the security bots are.
    world.set_policy("[triage]\n");
    receiver.command(&world, &["run", &pr.target()]).finish().exits(2);
    world.set_policy(&format!("{SEAT}{tables}"));
    let mut public = format!("{}{}", receiver.sweep(&world), receiver.sweep(&world));
    pr.reply(&elsewhere, User::Carol, "Never mind. Why five?");
    let last = receiver.sweep(&world);
    assert_eq!(last.state(), "CHANGES");
    let answers = replies(&pr, 1..=5);
    assert_eq!(counts(&answers), [1, 2, 2, 2, 2]);
    assert!(answers[0][0].starts_with("🔒 @alice") && saying(&pr, "🔒 @alice") == 1);
    assert_eq!((world.gemini.triage_calls(), pr.view().head), (1, head));

    let validated = attempt(&world, &format!("events validate {n} all")).exits(1);
    assert!(validated.stdout.contains("the triage agent may not see it"));
    let (posts, noted) =
        ([receiver.got("team"), receiver.got("hook")], world.forge().comments(issue));
    assert_eq!([posts[0].len(), posts[1].len(), noted.len()], [14; 3]);
    let prompts = world.models().map(|model| model.prompts());
    public += &format!("{}{}{}", last.stdout, last.stderr, validated.stdout);
    public += &format!("{answers:?}{posts:?}{noted:?}{prompts:?}{:?}", pr.bot_comments());
    public += &Branch::fetch(&world, JOURNAL).checkout.git(&["log", "--patch"]);
    let leak = public
        .find("HUSH")
        .map(|at| &public[public.floor_char_boundary(at.saturating_sub(300))..at]);
    assert_eq!(leak, None);
}
