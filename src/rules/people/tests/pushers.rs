//! An independent role takes no approval from someone who pushed code.

use crate::domain::facts::{Stance, State};
use crate::domain::people::Push;
use crate::rules::people::Lapse;
use crate::rules::testing::{FIXED, PATH, Scene};

const ROLE: &str = "[roles.security]\nusers = [\"carol\", \"dave\"]\nrequired = true\n";

fn lapses(scene: &Scene) -> Vec<Lapse> {
    scene.gate().tally.stale.into_iter().map(|it| it.why).collect()
}

#[test]
fn whose_approval_an_independent_role_takes() {
    type Story = fn(&mut Scene) -> &mut Scene;
    let rows: [(&str, Story, &[Lapse]); 7] = [
        ("the author pushes", |it| it.push(&[(PATH, FIXED)]), &[]),
        ("she pushes", |it| it.push(&[(PATH, FIXED)]).pushed_by(Some("carol")), &[Lapse::Pusher]),
        (
            "the author pushes after her",
            |it| it.push(&[(PATH, FIXED)]).pushed_by(Some("carol")).push(&[("a.rs", "a\n")]),
            &[Lapse::Pusher],
        ),
        ("she rebases", |it| it.on_main(&[("a.rs", "a\n")]).pushed_by(Some("carol")), &[]),
        (
            "the forge forgets her push",
            |it| {
                it.push(&[(PATH, FIXED)]).pushed_by(Some("carol")).run();
                it.snapshot.lookups.pushes.clear();
                it.push(&[("a.rs", "a\n")])
            },
            &[Lapse::Pusher],
        ),
        (
            "her retarget is noted as a push",
            |it| {
                let head = Some(it.snapshot.pull.head.clone());
                it.snapshot.lookups.pushes = vec![Push { by: None, head }];
                it.pushed_by(Some("carol")).retarget("release")
            },
            &[],
        ),
        ("nobody knows", |it| it.push(&[(PATH, FIXED)]).pushed_by(None), &[Lapse::UnknownPusher]),
    ];
    for (name, story, expected) in rows {
        let mut scene = Scene::new(&format!("{ROLE}independent = true"));
        story(scene.run()).run().review("carol", Stance::Approve).run();
        assert_eq!(lapses(&scene), expected, "{name}");
        assert_eq!(scene.state() == State::Approved, expected.is_empty(), "{name}");
    }
}

#[test]
fn a_pusher_is_not_asked_for_an_independent_role_and_counts_for_any_other() {
    for (key, candidates, state) in
        [("independent = true", 1, State::Pending), ("", 2, State::Approved)]
    {
        let mut scene = Scene::new(&format!("{ROLE}{key}"));
        scene.push(&[(PATH, FIXED)]).pushed_by(Some("carol")).run();
        assert_eq!(scene.gate().tally.roles[0].candidates.len(), candidates);
        assert_eq!(scene.review("carol", Stance::Approve).run().state(), state);
        assert_eq!(scene.gate().tally.pushers[0].as_ref(), "carol");
    }
}
