//! The real `gh` against a mock GitHub, with a bare repository as the remote. The agent is scripted.

mod action;
mod faults;
mod reviews;

use serde_json::{Value, json};
use tribunal_testkit::github::{GitHub, LOGIN};
use tribunal_testkit::{World, assert_has};

use crate::{bare, tool};

const BODY: &str = "The answer is 41.\n\n## Acceptance Criteria\n\n- [ ] answer.txt holds 42\n";

fn at(host: &str) -> (World, GitHub) {
    let mut world = bare().with_project().with_agent();
    world.link("gh", &tool("bin/gh"));
    let github = GitHub::start(&mut world, host);
    github.state().check_runs =
        vec![json!({"name": "tests", "status": "completed", "conclusion": "success"})];
    (world, github)
}

/// With the issue #1.
fn world() -> (World, GitHub) {
    let (world, github) = at("github.com");
    github.state().add_issue(LOGIN, "Wrong answer", BODY);
    (world, github)
}

fn phase(world: &World) -> Value {
    world.json("issue show 1").expect(0).json()["phase"].take()
}

#[test]
fn an_issue_goes_from_its_report_to_its_closing() {
    let (world, github) = at("github.com");
    world.write("../body.md", BODY);
    let filed = world
        .json("issue new --title 'Wrong answer' --body-file ../body.md --label bug")
        .ended("done");
    assert_eq!((&filed["number"], &filed["forge"]), (&json!(1), &json!("acme/shop")));
    world.on("reproduce", &["give_up 'the test exists'"]);
    for (stage, outcome, reached) in [
        ("diagnose 1", "planned", "diagnosed"),
        ("plan 1 --yes", "planned", "planning"),
        ("implement 1 --yes", "verified", "implemented"),
    ] {
        world.json(&format!("issue {stage}")).ended(outcome);
        assert_eq!(phase(&world), reached);
    }
    assert_eq!(
        github.state().git(&["branch", "--list", "idd/*"]),
        "",
        "nothing has asked for a push"
    );

    let verified = world.json("issue verify 1 --pr").ended("verified");
    assert_eq!(
        (&verified["pull_request"]["number"], &verified["pull_request"]["draft"]),
        (&json!(2), &json!(false))
    );
    assert_eq!(github.state().git(&["show", "idd/1-wrong-answer:answer.txt"]), "42");
    assert_has(&github.item(2)["body"], "Tribunal receipt: verified");
    assert_eq!(world.json("issue list").expect(0).json()[0]["phase"], "verified");
    assert_has(
        &world.json("issue close 1").ended("failed")["reason"],
        "pull request #2 is not merged",
    );

    let review = world.json("review --pr 2 --issue 1 --post").ended("reviewed");
    assert_eq!(review["pull_request"]["recommendation"], "APPROVE");
    let posted = github.state().reviews[&2][0].clone();
    assert_eq!(posted["state"], "COMMENTED", "nobody approves their own pull request");
    assert_has(&posted["body"], "- [x] answer.txt holds 42");

    github.state().merge(2);
    world.json("issue close 1").ended("done");
    let headings: Vec<String> = github
        .comments(1)
        .iter()
        .map(|comment| comment.lines().next().unwrap().to_owned())
        .collect();
    assert_eq!(
        headings,
        [
            "## Diagnosis",
            "## Implementation Plan",
            "## Implementation Complete",
            "## Verify",
            "## Closing Summary"
        ]
    );
    assert_eq!(github.item(1)["state"], "closed");
    assert!(github.item(1)["body"].as_str().unwrap().starts_with(BODY));
}

#[test]
fn a_run_on_an_issue_changes_nothing_on_the_forge_unless_it_is_asked_to() {
    let (world, github) = world();
    world
        .write(".claude/.idd/local.json", r#"{"github_repo": "acme/shop", "pr_policy": "always"}"#)
        .commit("Add settings");
    let (refs, files) = (github.state().git(&["for-each-ref"]), world.checkout_state());
    for request in ["'#1'", "https://github.com/acme/shop/issues/1"] {
        world.json(&format!("run {request} --yes")).ended("verified");
    }
    assert_has(world.prompt("implement", 1), "The answer is 41.");
    assert_eq!((github.writes(), world.checkout_state()), (Vec::new(), files));

    world.json("issue all 1 --yes").ended("verified");
    assert_eq!(
        github.state().git(&["for-each-ref"]),
        refs,
        "neither the settings nor --yes may push"
    );
    assert_eq!(github.state().items.len(), 1);
    world.json("run '#1' --post --effort quick").ended("verified");
    assert_has(github.comments(1).last().unwrap(), "Its run ended verified.");
}

#[test]
fn work_that_is_not_verified_goes_out_as_a_draft() {
    let (world, github) = world();
    world.on("review", &["exit 1"]);
    world.json("run 'fix the answer' --effort quick --pr").ended("unverified");
    assert_eq!(github.item(2)["draft"], true);
    assert_has(&github.item(2)["body"], "the reviewer gave no reply");

    github.state().items[1]["draft"] = json!(false);
    world.on("implement", &["echo 1 >more.c; finish"]);
    world.json("run --continue 'add more' --pr").ended("unverified");
    assert_eq!(github.item(2)["draft"], true);
}

#[test]
fn a_teammate_carries_on_from_the_issue_alone() {
    let (mut world, github) = world();
    world.json("issue implement 1 --pr --effort quick").ended("verified");
    world.git("clone -q --single-branch https://github.com/acme/shop.git ../clone");
    world.cwd = world.path("clone");
    let verified = world.json("issue all 1").ended("verified");
    assert_eq!(verified["head"], github.state().git(&["rev-parse", "idd/1-wrong-answer"]));
    assert_eq!((world.call_count("implement"), phase(&world)), (1, json!("verified")));
}

#[test]
fn pr_updates_only_its_own_part_and_never_forces_a_push() {
    let (world, github) = world();
    world.sh("git switch -qc fix/1-answer && echo 42 >answer.txt");
    world.on("pull_request", &[r#"describe "$(group 'fix the answer' answer.txt)""#, "describe"]);
    world.json("pr --yes").ended("done");
    assert_has(&github.item(2)["body"], "Refs #1");

    let edited =
        format!("Mine, above.\r\n\r\n{}\nMine, below.", github.item(2)["body"].as_str().unwrap());
    github.state().items[1]["body"] = json!(edited);
    world.commit("Add the settings");
    assert_eq!(world.json("pr").ended("done")["actions"][1], "update pull request #2");
    let body = github.item(2)["body"].as_str().unwrap().to_owned();
    assert!(
        body.starts_with("Mine, above.\r\n")
            && body.ends_with("\nMine, below.")
            && body.contains("summary 2"),
        "{body}"
    );

    let pushed = world.git("rev-parse HEAD");
    world.git("commit -q --amend -m Rewritten");
    assert_has(&world.json("pr").ended("paused")["reason"], "never forces a push");
    assert_eq!(github.state().git(&["rev-parse", "fix/1-answer"]), pushed);
}

#[test]
fn enterprise_is_reached_only_if_gh_knows_its_host() {
    let (mut world, github) = at("git.example.invalid");
    github.state().add_issue(LOGIN, "Wrong answer", BODY);
    assert_eq!(world.json("issue list").expect(0).json(), json!([]), "that is the local tracker");
    assert_has(
        world.json("issue show https://git.example.invalid/acme/shop/issues/1").expect(2).stderr,
        "not known as a GitHub host",
    );
    assert!(github.state().requests.is_empty());
    world.set_env("GH_HOST", "git.example.invalid");
    assert_eq!(phase(&world), "created");
    assert!(github.state().hosts.iter().all(|host| host == "git.example.invalid"));
}

#[test]
fn two_repositories_are_a_question_that_yes_does_not_answer() {
    let (world, github) = world();
    world.git("remote add upstream https://github.com/other/shop.git");
    world.json("issue diagnose 1 --yes").ended("cancelled");
    assert_has(world.json("issue list").expect(2).stderr, "acme/shop or other/shop");
    let waiting = world.json("issue diagnose 1").ended("waiting");
    assert!(github.state().requests.is_empty());
    world.json(&format!("answer {} acme/shop", waiting["questions"][0]["id"])).expect(0);
    let run = world.json("resume").ended("planned");
    assert_eq!(
        (&run["run"], &run["answered"][0]["answer"]["choice"]),
        (&waiting["run"], &json!("acme/shop"))
    );

    let candidates = json!({"github_repo": "other/shop", "candidates": [{"label": "Bugs", "github_repo": "acme/shop", "when": {"label_in": ["bug"]}}]});
    world.write(".claude/.idd/local.json", candidates.to_string());
    assert_eq!(world.json("issue new -t Another -l bug").ended("done")["forge"], "acme/shop");
    assert_has(world.json("issue new -t Another").expect(2).stderr, "no repos/other/shop");
}
