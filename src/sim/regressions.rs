//! Stories that once broke an invariant.

use super::play::play;
use super::story::DefectKind::*;
use super::story::Event::{self, *};
use super::story::{
    Agent::*, AgentFault::*, Command::*, Condition::*, Edit::*, EffectKind, Injection::*, NoteKind,
    NotePlace, Person::*, Platform::*, Setting::*, Target::*,
};

#[track_caller]
fn holds(story: &[Event]) {
    let ending = play(story, std::convert::identity, true);
    assert!(ending.violation.is_none(), "{}", ending.trace);
}

#[test]
fn a_superseded_run_on_a_slow_forge_posts_no_second_summary() {
    holds(&[Open(1), Run(1), At(1, Late), At(2, Late), Wait(2000), Push(1, 0, Touch), Run(1)]);
}

#[test]
fn a_success_that_lands_after_the_close_is_withdrawn() {
    holds(&[Open(1), Run(1), At(8, Late), At(9, KillBefore), Wait(15_000), Close(1), Run(1)]);
}

#[test]
fn an_override_of_a_named_head_does_not_follow_a_retarget() {
    let overriding = SayOfHead(1, Admin, Override);
    holds(&[Open(1), Run(1), Finish, Wait(5000), overriding, Wait(5000), Retarget(1, Legacy)]);
}

#[test]
fn with_no_judge_a_fallback_can_close_the_finding_of_its_seat() {
    let (flawed, mended) = (Push(1, 0, Plant(Obvious)), Push(1, 0, Mend));
    holds(&[
        Toggle(NoJudge),
        Open(1),
        flawed,
        Run(1),
        Finish,
        mended,
        Run(1),
        With(Failing(Ada, Down)),
    ]);
}

#[test]
fn with_no_judge_a_finding_stands_when_its_file_goes_back_to_a_flawed_version() {
    holds(&[
        Toggle(NoJudge),
        Toggle(Implementer),
        Toggle(FixAlways),
        Toggle(FixesMiss),
        Open(1),
        Push(1, 0, Plant(Obvious)),
        Run(1),
        Finish,
        Push(1, 2, Touch),
        Run(1),
        Finish,
        Amend(1, 0, Touch),
    ]);
}

#[test]
fn a_late_draft_of_a_superseded_run_gets_a_note_no_second_commit() {
    holds(&[
        Toggle(Triage),
        Toggle(TriageFixes),
        Open(1),
        Draft(1),
        Note(1, Author, NoteKind::Suggestion, NotePlace::OldThread),
        Run(1),
        With(Jitter(842)),
        At(4, LostReply),
        Until(EffectKind::Fix),
        Push(1, 2, Touch),
        Run(1),
    ]);
}

#[test]
fn a_late_answer_of_a_superseded_run_makes_no_second_receipt() {
    holds(&[
        Toggle(GateAll),
        Open(1),
        Run(1),
        Wait(289_097),
        Say(1, Outsider, Waive(1)),
        Retarget(1, Legacy),
        Run(1),
        With(Jitter(958)),
        Sweep,
        With(Jitter(86)),
        With(Stale),
    ]);
}

#[test]
fn an_implementer_without_its_key_is_recorded_once_on_a_persons_new_head() {
    holds(&[
        Toggle(Implementer),
        Toggle(FixAlways),
        Open(1),
        Push(1, 0, Plant(Obvious)),
        Run(1),
        With(Failing(Eve, NoKey)),
        Finish,
        Rebase(1),
        Run(1),
        With(Failing(Eve, NoKey)),
    ]);
}

#[test]
fn a_pull_request_that_closed_before_its_head_was_seen_withdraws_nobodys_success() {
    holds(&[
        Open(1),
        Open(2),
        Run(1),
        Requests(31),
        Share(1, 2),
        Run(1),
        Close(1),
        Finish,
        Push(2, 0, Remove),
    ]);
}

#[test]
fn a_reply_is_heard_again_when_the_change_goes_back_to_an_older_ruling() {
    holds(&[
        Open(1),
        Push(1, 0, Plant(Disputed)),
        Push(1, 2, Touch),
        Run(1),
        Finish,
        Reply(1, Writer),
        Revert(1),
        Run(1),
        Finish,
        Push(1, 2, Touch),
    ]);
}

#[test]
fn a_closed_pull_request_leaves_alone_the_success_that_its_twin_earned_later() {
    holds(&[
        Open(1),
        Open(2),
        Share(1, 2),
        Run(1),
        Requests(7),
        Close(1),
        Finish,
        Push(2, 0, Remove),
    ]);
}

#[test]
fn a_run_that_stands_by_does_not_give_up_the_holders_commit() {
    holds(&[
        Toggle(Triage),
        Toggle(TriageFixes),
        Toggle(Webhook),
        Open(2),
        Push(2, 1, Plant(Obvious)),
        Watch(2),
        Wait(5000),
        Note(2, Writer, NoteKind::Remember, NotePlace::OldThread),
        Run(2),
        With(Jitter(469)),
        Run(2),
        With(LargePatches),
        At(11, Late),
        Requests(63),
        Run(2),
    ]);
}

#[test]
fn a_success_that_was_left_to_a_twin_is_not_withdrawn_when_the_twin_moves_on() {
    holds(&[
        Open(1),
        Open(2),
        Share(2, 1),
        Run(1),
        Finish,
        Close(1),
        Run(1),
        Finish,
        Push(2, 2, Mend),
    ]);
}

#[test]
fn with_no_judge_a_failed_bonus_seat_keeps_no_finding_open_that_another_seat_has_dropped() {
    holds(&[
        Toggle(BonusSeat),
        Toggle(NoJudge),
        Open(1),
        Push(1, 1, Plant(Obvious)),
        Run(1),
        Finish,
        Push(1, 1, Mend),
        Run(1),
        With(Failing(Cy, NoKey)),
    ]);
}

#[test]
fn a_finding_is_closed_by_a_review_though_a_skip_rule_has_come_to_match() {
    holds(&[
        Toggle(SkipByPath),
        Open(1),
        Push(1, 1, Plant(Obvious)),
        Run(1),
        Finish,
        Push(1, 1, Remove),
    ]);
}

#[test]
fn with_no_judge_a_barred_bonus_seat_keeps_no_finding_open_that_another_seat_has_dropped() {
    holds(&[
        Toggle(BonusSeat),
        Toggle(NoJudge),
        Toggle(Restrict),
        Open(1),
        Push(1, 0, Plant(Obvious)),
        Run(1),
        Finish,
        Push(1, 0, Mend),
        Push(1, 2, Touch),
    ]);
}

#[test]
fn a_finding_from_before_a_restriction_is_not_shown_to_a_barred_seat() {
    holds(&[
        Toggle(SecondSeat),
        Open(1),
        Push(1, 2, Plant(Obvious)),
        Run(1),
        Finish,
        Toggle(Restrict),
        Push(1, 2, Remove),
    ]);
}

#[test]
fn a_permitted_fallback_still_judges_once_the_change_has_left_the_restricted_file() {
    holds(&[
        Toggle(Restrict),
        Toggle(ForeignFallback),
        Open(1),
        Push(1, 2, Plant(Obvious)),
        Run(1),
        Finish,
        Push(1, 2, Remove),
    ]);
}

#[test]
fn an_objection_outlives_the_renaming_of_its_givers_account() {
    holds(&[Open(1), Say(1, Writer, Changes), Run(1), Rename]);
}

#[test]
fn a_skip_by_author_lapses_when_someone_else_pushes() {
    holds(&[Toggle(SkipByAuthor), Open(1), Run(1), Finish, PushByOther(1, 1, Plant(Obvious))]);
}

#[test]
fn a_review_does_not_count_for_a_target_that_was_announced_after_it_was_left() {
    holds(&[
        Forge(Gitea),
        Open(1),
        Run(1),
        Wait(500),
        Retarget(1, Release),
        Wait(1500),
        ApproveOnForge(1, Writer),
        Rebase(1),
    ]);
}

#[test]
fn a_second_defect_on_a_changed_line_is_not_taken_for_the_first_in_other_words() {
    holds(&[
        Toggle(SecondSeat),
        Open(1),
        Push(1, 1, Plant(Eval)),
        Run(1),
        Finish,
        Push(1, 1, Plant(Minor)),
    ]);
}

#[test]
fn the_announcement_of_one_retarget_does_not_date_the_next() {
    holds(&[
        Open(1),
        Push(1, 1, Plant(Obvious)),
        Run(1),
        With(Jitter(209)),
        Finish,
        Wait(1500),
        Run(1),
        Revert(1),
        Wait(2927),
        Retarget(1, Release),
        Wait(4000),
        Say(1, Writer, Waive(1)),
        Wait(500),
        Retarget(1, Main),
    ]);
}

#[test]
fn a_thread_that_a_killed_run_resolved_is_reopened_when_the_waiver_lapses() {
    holds(&[
        Open(1),
        Push(1, 1, Plant(Disputed)),
        Run(1),
        Finish,
        Say(1, Writer, Waive(1)),
        Run(1),
        At(3, KillAfter),
        Finish,
        Retarget(1, Legacy),
    ]);
}

#[test]
fn a_note_is_delivered_if_the_close_is_read_late_and_the_comments_early() {
    holds(&[
        Toggle(Roles),
        Toggle(Webhook),
        Open(1),
        Watch(1),
        ObjectOnForge(1, Expert),
        Run(1),
        With(Jitter(429)),
        With(Slow),
        Wait(32608),
        Run(1),
        Requests(47),
        Note(1, ReviewBot, NoteKind::Thanks, NotePlace::Top),
        Wait(2115),
        Wait(2207),
        Close(1),
    ]);
}
