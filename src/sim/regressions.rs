//! Stories that once broke an invariant.

use super::code::Defect::*;
use super::play::play;
use super::story::Event::{self, *};
use super::story::{
    Agent::*, Ailment::*, Command::*, Edit::*, Knob::*, Mishap::*, Person::*, Quirk::*, Target::*,
};

#[track_caller]
fn holds(story: &[Event]) {
    let ending = play(story, std::convert::identity, true);
    assert!(ending.breach.is_none(), "{}", ending.trace);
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
    let overriding = Say(1, Admin, OverrideHead);
    holds(&[Open(1), Run(1), Finish, Wait(5000), overriding, Wait(5000), Retarget(1, Legacy)]);
}

#[test]
fn with_no_judge_a_fallback_can_close_the_finding_of_its_seat() {
    let (flawed, mended) = (Push(1, 0, Plant(Glaring)), Push(1, 0, Mend));
    holds(&[
        Toggle(NoJudge),
        Open(1),
        flawed,
        Run(1),
        Finish,
        mended,
        Run(1),
        With(Sick(Ada, Down)),
    ]);
}
