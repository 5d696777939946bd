//! What a seat had to do without, as the gate and `doctor` tell it; and how long an outage is borne.

use super::hosted::{CHAT, RESPONSES, Scene, reviewer};
use super::*;
use crate::support::models::strict::{Move, Quirks, Strict};

fn refuses_tools_and_effort(model: &Model) {
    model.reviews_with(|prompt| match prompt {
        _ if prompt.contains("Read a file as it is") => {
            error(400, json!({"message": "no tools here"}))
        }
        _ if prompt.lines().any(|line| line == "low") => {
            error(400, json!({"message": "no effort here"}))
        }
        _ => report(&[]),
    });
}

#[test]
fn a_seat_that_lost_its_tools_and_its_effort_says_so_for_as_long_as_its_answer_counts() {
    let (world, weak) = (World::local(), Model::start("weak", Api::OpenAi));
    seat(&world, &["claude", "weak"], &format!("{}effort = \"low\"\n", weak.policy()));
    refuses_tools_and_effort(&weak);
    let pull = open(&world);
    let lost = ["toolsRefused", "effortRefused"].map(|it| json!({"agent": "weak", "ability": it}));

    let outcome = world.run(&pull);

    assert_eq!(
        (outcome.state().as_str(), &outcome.result()["lostAbilities"]),
        ("APPROVED", &json!(lost))
    );
    let status = world.rallygate(&["status", &pull.target()]).finish().stdout;
    assert!(
        status.contains("weak answered without tools") && status.contains("without the effort")
    );

    weak.finds_nothing();
    pull.push("Add another", &[("other.rs", "fn other() {}\n")]);
    assert_eq!(world.run(&pull).result()["lostAbilities"], json!(lost));
}

#[test]
fn only_an_effort_that_the_policy_sets_asks_for_a_new_review() {
    let (world, model) = (World::local(), Model::start("m", Api::OpenAi));
    let pull = open(&world);
    for (keys, calls) in [("", 1), ("effort = \"auto\"", 1), ("effort = \"max\"", 2)] {
        seat(&world, &["m"], &format!("{}{keys}\n", model.policy()));

        world.run(&pull);

        assert_eq!(model.calls(), calls, "{keys}");
    }
}

#[test]
fn a_long_wait_goes_to_a_fallback_only_if_that_is_ready() {
    let world = World::local();
    let unready = "[agents.unready]\ncommand = [\"absent-program\"]\n";
    let pull = open(&world);
    let later = json!({"code": 503, "details": [{"retryDelay": "600s"}]});
    // An error inside a 200, since the stub's own header would name no delay.
    world.gpt.replies(Reply::Raw(200, json!({"error": later}).to_string()));

    seat(&world, &["gpt"], &format!("fallback = {{ gpt = [\"unready\"] }}\n{unready}"));
    let waiting = world.rallygate(&["run", &pull.target()]).spawn();
    waiting.wait_for_log("trying again in 600");
    drop(waiting);

    let world = World::local();
    world.gpt.replies(Reply::Raw(200, json!({"error": later}).to_string()));
    seat(&world, &["gpt"], "fallback = { gpt = [\"gemini\"] }\n");
    assert_eq!(world.run(&open(&world)).state(), "APPROVED");
    assert_eq!([world.gpt.calls(), world.gemini.calls()], [1, 1]);
}

#[test]
fn cache_writes_have_their_own_price() {
    let server = Strict::start(Quirks::OpenAi, reviewer);
    let price = "price = { input = 0, cache_write = 1000, output = 0 }";

    let cost =
        Scene::at(server.url(), &format!("{RESPONSES}\n{price}")).run().finish().result()["cost"]
            .take();

    assert_eq!((&cost["cacheWriteTokens"], &cost["usd"]), (&json!(400), &json!(0.4)));
}

/// The result and the message of the check of the agent `m`.
fn doctor(scene: &Scene) -> String {
    let json = scene.world.rallygate(&["doctor", "--json"]).finish().json();
    let check =
        json["checks"].as_array().unwrap().iter().find(|it| it["name"] == "agent m").unwrap();
    format!("{} {}", check["result"].as_str().unwrap(), check["message"].as_str().unwrap())
}

#[test]
fn doctor_reports_tools_effort_cost_and_whether_the_defect_was_found() {
    let diligent = |text: &str, may_call| {
        if !text.contains("def move(target, source") {
            return if may_call {
                Move::Call("read", json!({"path": "ledger.py"}))
            } else {
                reviewer("", false)
            };
        }
        let swapped =
            finding("blocker", "refund.py", 6, "move(shop, customer, amount)", "The customer pays");
        Move::Say(json!({"summary": "", "findings": [swapped]}).to_string())
    };
    let server = Strict::start(Quirks::OpenAi, diligent);
    let keys = format!("{CHAT}\nprice = {{ input = 0, output = 1000 }}");
    let said = doctor(&Scene::at(server.url(), &keys));
    assert!(
        said.starts_with(
            "ok m-1 reviewed a one-line change: tools work, effort high, found the defect, "
        ),
        "{said}"
    );
    assert!(said.ends_with(" tokens, $0.20"), "{said}");

    let off =
        doctor(&Scene::at(server.url(), &format!("{CHAT}\ntools = false\neffort = \"auto\"")));
    assert!(
        off.starts_with("ok") && off.contains("tools off, effort left to the model, missed"),
        "{off}"
    );

    let lazy = Model::start("lazy", Api::OpenAi);
    let scene = Scene::at(&lazy.url(), CHAT);
    let unused = doctor(&scene);
    assert!(unused.starts_with("warning") && unused.contains("no tool used"), "{unused}");

    refuses_tools_and_effort(&lazy);
    let lost = doctor(&scene);
    assert!(lost.starts_with("failed") && lost.contains("which its server refused"), "{lost}");
}
