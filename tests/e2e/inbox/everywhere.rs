//! A target that watches every pull request, and the events of the gate.

use std::sync::Arc;

use super::receiver::{Receiver, TARGETS};
use super::{SEAT, TRIAGE};
use crate::contract::change::faulty;
use crate::support::forge::{Forge, User};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::world::World;

const WATCH: &str = "watch = [\"gate\", \"override\", \"bypass\", \"merge\"]\n";

#[test]
fn a_target_hears_of_states_overrides_and_bypasses_once_each() {
    for forge in [Gitea::start() as Arc<dyn Forge>, GitHub::start(), GitLab::start()] {
        let (world, receiver) = (World::on(forge), Receiver::start());
        world.set_policy(&format!("{SEAT}{TRIAGE}{TARGETS}{WATCH}"));
        let run =
            |number: u64| receiver.command(&world, &["run", &number.to_string()]).finish().exits(0);
        let pr = faulty(&world);
        run(pr.number);
        pr.approve(User::Carol);
        pr.comment(User::Alice, &format!("/rally override {} Production is down", pr.head()));
        run(pr.number);
        pr.merge().unwrap();
        run(pr.number);
        let unseen = world.open_pr("Add a note", &[("NOTES", "Elsewhere.\n")]);
        unseen.merge().unwrap();
        run(unseen.number);
        run(unseen.number).wrote_nothing();

        let posts = Vec::from_iter(receiver.got("hook").iter().map(|post| post.json()));
        let heard = posts
            .iter()
            .map(|it| format!("{} {}", it["type"], it["data"]["state"]).replace('"', ""));
        let expected = "gate PENDING, gate CHANGES, override null, gate APPROVED, merge null, bypass PENDING, merge null";
        assert_eq!(Vec::from_iter(heard).join(", "), expected);
        assert_eq!(posts[2]["data"]["summary"], "Production is down");
        let pending = posts[4]["data"]["pending"].as_array().unwrap();
        assert!(pending.iter().all(|it| it.as_str().unwrap().starts_with("check_run")));
    }
}
