use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::{ask, each, refusal};
use crate::{bare, world};

#[test]
fn every_role_of_the_replaced_systems_resolves_with_its_tools() {
    let world = bare();
    let table = [
        ("architect solution-architect", "read", "Glob Grep Read Task WebFetch WebSearch"),
        ("domain_expert", "read", "Glob Grep Read WebFetch WebSearch"),
        ("researcher", "read", "Glob Grep Read WebSearch"),
        ("designer", "read", "Glob Grep Read WebFetch"),
        ("verifier", "read", "Bash Glob Grep Read"),
        ("planner product-manager", "read", "Read"),
        ("docs", "write", "Edit Glob Grep Read Write"),
        ("critic_t architect_b synthesizer judge", "none", ""),
        (
            "developer engineer worker test_engineer tooling-engineer frontend-developer backend-developer devops-engineer agent-architect",
            "write",
            "Bash Edit Glob Grep Read Write",
        ),
        (
            "explorer reviewer code-reviewer critic_sounding_board critic_drift_verifier technical-planner security-specialist accessibility-specialist performance-specialist test-strategy-specialist documentation-specialist architecture-specialist code-quality-specialist seo-specialist design-system-specialist",
            "read",
            "Glob Grep Read",
        ),
    ];
    for (names, access, tools) in table {
        for name in names.split(' ') {
            let role = ask(&world, &["roles", name]);
            let mut own: Vec<String> = serde_json::from_value(role["tools"].clone()).unwrap();
            own.sort();
            assert_eq!(
                (role["access"].as_str(), own.join(" ").as_str()),
                (Some(access), tools),
                "{name}"
            );
            assert!((300..2000).contains(&role["prompt"].as_str().unwrap().len()), "{name}");
            assert_eq!(
                (&role["settings"]["model"], role["enabled"] == true),
                (&json!(null), name != "designer")
            );
        }
    }
    assert_eq!(ask(&world, &["roles", "show", "Test-Engineer"])["name"], "test_engineer");
    assert_has(refusal(&world, &["roles", "reviwer"]), "did you mean `reviewer`?");
    let skills = ask(&world, &["skills", "list"]);
    assert_eq!(
        each(&skills, "name").join(" "),
        "systematic-debugging executing-plans writing-plans frontend-design pr-all-in-one test-driven-development dispatching-parallel-agents subagent-driven-development brainstorming"
    );
}

#[test]
fn layers_lie_in_order_and_keep_what_a_higher_one_leaves_out() {
    let world = bare();
    let reviewer = || ask(&world, &["roles", "reviewer"]);
    world
        .write("vendor/pack/roles/code-reviewer.md", "---\ntier: deep\n---\nFrom the pack.\n")
        .configure("packs = ['vendor/pack']");
    assert_eq!(reviewer()["prompt"], "From the pack.");
    world.write("../state/roles/reviewer.md", "From the user.\n");
    assert_eq!(reviewer()["prompt"], "From the user.");
    world.write(
        ".claude/agents/any.md",
        "---\nname: code-reviewer\ntools: Read, Write\n---\nFrom Claude's file.\n",
    );
    assert_eq!(
        (&reviewer()["prompt"], &reviewer()["access"]),
        (&json!("From Claude's file."), &json!("read"))
    );
    world.write(".tribunal/roles/reviewer.md", "---\nicon: x\n---\n");
    let role = reviewer();
    assert_eq!(
        [&role["prompt"], &role["tier"], &role["source"]],
        ["From Claude's file.", "deep", ".tribunal/roles/reviewer.md"]
    );

    world.write(".tribunal/roles/developer.md", "House style first.\n");
    assert_has(
        ask(&world, &["roles", "backend-developer"])["prompt"].as_str().unwrap(),
        "House style first.\n\nFor services",
    );
    world.configure("packs = ['gone']");
    assert_has(refusal(&world, &["roles"]), "gone is not a folder");
}

#[test]
fn roles_may_extend_each_other_in_any_order_but_not_in_a_circle() {
    let world = bare();
    world
        .write(".tribunal/roles/a.md", "---\nextends: z\n---\nA.\n")
        .write(".tribunal/roles/z.md", "---\naccess: write\n---\nZ.\n");
    let role = ask(&world, &["roles", "a"]);
    assert_eq!([&role["prompt"], &role["access"]], ["Z.\n\nA.", "write"]);
    world.write(".tribunal/roles/z.md", "---\nextends: a\n---\nZ.\n");
    assert_has(
        refusal(&world, &["roles"]),
        "in a circle: .tribunal/roles/a.md, .tribunal/roles/z.md",
    );
    world.sh("rm .tribunal/roles/*");
    world.write(".tribunal/roles/developer.md", "---\nextends: backend-developer\n---\n");
    assert_has(refusal(&world, &["roles"]), "in a circle");
}

#[test]
fn a_prompt_is_a_template_that_fails_on_a_missing_variable() {
    let world = bare();
    let role = |text: &str| {
        _ = world.write(
            ".tribunal/roles/mine.md",
            format!("---\ndescription: Mine.\n---\n\nFirst.\n{text}\n"),
        )
    };
    role("You get {{ retries }} retries. {% raw %}style={{a}}{% endraw %}");
    assert_eq!(ask(&world, &["roles", "mine"])["prompt"], "First.\nYou get 3 retries. style={{a}}");
    role("{{ swarm_id }}");
    assert_has(
        refusal(&world, &["roles"]),
        ".tribunal/roles/mine.md:6: undefined value `swarm_id`",
    );
    role("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}");
    assert_has(refusal(&world, &["roles"]), "mine.md");
}

#[test]
fn a_model_comes_from_the_role_then_from_its_parent_then_from_its_tier() {
    let world = world();
    let models = |config: &str, number| {
        world.configure(&format!("primary_agent = 'backend-developer'\n{config}\n[[gates]]\nname = 'test'\ncommand = 'sh test.sh'"));
        world.run(&[]).ended("verified");
        ["implement", "review"].map(|kind| world.call(kind, number)["model"].take())
    };
    assert_eq!(
        models("[tiers.claude]\nstandard = 'not-for-this-backend'", 1),
        [json!(null), json!(null)]
    );
    assert_eq!(
        models(
            "[tiers.scripted]\nstandard = 'mid'\n[agents.worker]\nmodel = 'own'\nmax_turns = 9",
            2
        ),
        ["own", "mid"]
    );
    let call = world.call("implement", 2);
    assert_eq!((&call["role"], &call["max_turns"]), (&json!("backend-developer"), &json!(9)));
    assert_eq!(
        models(
            "[agents.developer]\nmodel = 'a'\n[agents.backend-developer]\nmodel = 'b'\n[agents.code-reviewer]\nmodel = 'c'",
            3
        ),
        ["b", "c"]
    );
}

#[test]
fn init_writes_one_small_file_once_and_tiers_only_when_asked() {
    let world = bare();
    world.write("Makefile", "test:\n\ttrue\n");
    let before = world.checkout_state();
    assert_has(world.tribunal(&["init", "--dry-run"]).expect(0).stderr, "Gates    test: make");
    assert_eq!(world.checkout_state(), before);

    assert_has(world.tribunal(&["init"]).expect(0).stderr, "To add to .tribunal/config.toml");
    assert_eq!(world.git("status --porcelain -uall"), "?? .tribunal/config.toml\n?? Makefile");
    assert_lacks(world.read(".tribunal/config.toml"), "opus");
    assert_eq!(ask(&world, &["init"])["files"], json!([]));

    world.write(".tribunal/config.toml", "# Mine.\r\nlanguage = 'ko'");
    assert_eq!(ask(&world, &["init", "--tiered"])["written"], true);
    assert_eq!(ask(&world, &["init", "--tiered"])["written"], false);
    assert!(
        world
            .read(".tribunal/config.toml")
            .starts_with("# Mine.\r\nlanguage = 'ko'\r\n\r\n[tiers.claude]\r\n")
    );
    world.tribunal(&["sync"]).expect(0);
    for (role, model) in [("architect", "opus"), ("explorer", "haiku"), ("judge", "sonnet")] {
        assert_has(world.read(format!(".claude/agents/{role}.md")), &format!("model: {model}\n"));
    }
}
