use serde_json::json;
use tribunal_testkit::model::{Model, Move};
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{approve, done, solve};

/// The scripted agent, and behind it a server.
fn chained(top: &str) -> (World, Model) {
    let (world, model) = (crate::world(), Model::for_the_built_in_agent());
    world.write(
        "../state/config.toml",
        format!(
            "backend = 'scripted'\nreview.other_vendor = false\n{top}\n{}",
            world.read("../state/config.toml")
        ),
    );
    world.configure_user(&format!(
        "[backends.spare]\nbase_url = '{}'\nmodel = 'usual'",
        model.url()
    ));
    (world, model)
}

#[test]
fn the_next_link_goes_on_from_the_edits_and_the_receipt_says_so() {
    let (world, model) = chained("fallback = ['codex', 'spare:big:1']");
    world.on("implement", &["echo x >begun.txt; refuse overloaded"]);
    model.play([solve(), done(), approve()]);
    let run = world.run(&["--max-turns", "3"]).ended("verified");
    assert_eq!(world.delivered(&run), ["answer.txt", "begun.txt"]);
    assert_eq!((world.call_count("review"), &model.requests()[0]["model"]), (0, &json!("big:1")));
    let receipt = world.json("show --receipt").json();
    let stood_in = json!({"step": "task/main/attempt/1/implement", "role": "developer", "from": "scripted", "to": "spare:big:1", "reason": "overloaded"});
    assert_eq!(
        (&receipt["fallbacks"][1], &receipt["fallbacks"][0]["role"]),
        (&stood_in, &json!("reviewer"))
    );
    assert_has(world.tribunal(&["show", "--markdown"]).stdout, "for scripted as the developer");
}

#[test]
fn a_chain_is_its_roles_own_and_is_not_for_a_refused_login_or_bad_work() {
    let (world, model) = chained("agents.reviewer.fallback = ['spare']");
    model.play([approve()]);
    world.on("review", &["refuse rate_limit 999999"]);
    assert_eq!(world.run(&[]).ended("verified")["fallbacks"][0]["to"], "spare:usual");
    world.on("review", &["refuse auth"]).run(&[]).ended("paused");
    world.on("review", &["echo nonsense"]).run(&[]).ended("unverified");
    world.on("implement", &["refuse rate_limit 999999"]).run(&[]).ended("paused");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn when_all_links_refuse_it_waits_for_the_first_to_be_free_or_pauses() {
    let (world, model) = chained("fallback = ['spare']");
    world.on("implement", &["refuse rate_limit 1", "solve"]);
    model.play([Move::Fail(402, "no credit")]);
    assert_eq!(world.run(&[]).ended("verified")["fallbacks"], json!([]));

    world.on("implement", &["refuse quota"]);
    assert_has(&world.run(&[]).ended("paused")["reason"], "out of credit");
    world.configure_user("[agents.developer]\nfallback = ['spar']");
    assert_has(world.run(&[]).expect(2).stderr, "`spare`");
}

#[test]
fn cursor_falls_back_to_auto_on_a_rate_limit() {
    let world = crate::world();
    let (log, result) = (
        world.path("agent/flags"),
        r#"echo '{"type":"result","is_error":false,"result":"{\"status\":\"done\",\"summary\":\"\"}"}'"#,
    );
    let script = format!(
        "echo \"$*\" >>{log:?}; case $* in *auto) echo 42 >answer.txt; {result};; *) echo 'Error: 429 Too Many Requests' >&2; exit 1;; esac"
    );
    world
        .program("bin/cursor-agent", &script)
        .configure_user("[agents.developer]\nbackend = 'cursor'\nmodel = 'opus'");
    let ran = world.run(&["--backend", "scripted"]);
    let stood_in = ran.ended("verified")["fallbacks"][0].take();
    assert_eq!(
        json!([stood_in["from"], stood_in["to"], stood_in["reason"]]),
        json!(["cursor:opus", "cursor:auto", "rate_limit"])
    );
    assert_has(world.read(log), "--trust");
    assert_lacks(&ran.stderr, "waiting");
}

#[test]
fn a_key_that_happens_to_be_set_is_no_second_vendor() {
    let (mut world, model) = (crate::world(), Model::start());
    world.set_env("OPENAI_API_KEY", "dummy-key-0001").set_env("OPENAI_BASE_URL", model.url());
    model.play([approve()]);
    world.run(&[]).ended("verified");
    assert_eq!(model.requests().len(), 0);
    world.configure_user("[backends.openai]");
    world.configure_user("[agents.developer]\nbackend = 'scripted'").run(&[]).ended("verified");
    assert_eq!(model.requests().len(), 1);
}
