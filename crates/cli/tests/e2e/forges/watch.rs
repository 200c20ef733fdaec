//! What `watch` decides, on the mock of GitHub.

use serde_json::json;
use tribunal_testkit::github::{GitHub, refusal};
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::servers::Server;
use super::{PRESERVING, in_a_clone};

const WATCH: &str = "watch 2 --poll 50ms";
const EDIT: &str = r#"echo Asked >>why.txt; reply '{"status":"done","summary":"Scripted.","why_no_test":"Words."}'"#;

/// With a verified draft and its head.
fn opened() -> (World, GitHub, String) {
    let mut world = super::world();
    let github = GitHub::start(&mut world, "github.com");
    github.state().add_issue("user", "Work", "");
    let run = world.json("issue implement 1 --pr --effort quick").ended("verified");
    world.on("implement", &[EDIT]).on("review", &[PRESERVING]).on("respond", &["respond change"]);
    (world, github, run["head"].as_str().unwrap().to_owned())
}

fn head(github: &GitHub) -> String {
    github.state().git(&["rev-parse", "idd/1-work"])
}

fn always_green(github: &GitHub) {
    github.state().check_runs =
        vec![json!({"name": "tests", "status": "completed", "conclusion": "success"})];
}

#[test]
fn a_failure_of_the_target_or_of_chance_costs_no_turn() {
    let (world, github, first) = opened();
    let main = world.git("rev-parse main");
    [&main, &first].iter().for_each(|commit| github.report(commit, Some("broken")));
    github.state().add_job(&first, "tests", "failure", "")["is_flaky"] = json!(true);
    let run = world.json(&format!("{WATCH} --watch-for 8s")).ended("paused");
    assert_has(&run["notes"], "main fails in CI too, so this was left alone: lint");
    assert_eq!((&run["usage"]["turns"], github.pull().unwrap().0), (&json!(0), true));
    assert_has(world.json(WATCH).expect(2).stderr, "has not finished with #2");

    // The target mends it, and so the pull request needs the target.
    in_a_clone(&world, "echo Mended >notes.txt && git commit -qam Mend && git push -q");
    github.report(&in_a_clone(&world, "git rev-parse main"), None);
    github.on_request(move |state, request| {
        let head = state.git(&["rev-parse", "idd/1-work"]);
        if request.ends_with("check-runs") && state.jobs.iter().all(|job| job["head_sha"] != head) {
            state.add_job(&head, "lint", "success", "");
        }
        None
    });
    world.on("review", &["approve"]).json("resume").ended("verified");
    assert_eq!((world.call_count("implement"), github.pull().unwrap().0), (1, false));
    assert_eq!(github.state().git(&["show", "idd/1-work:notes.txt"]), "Mended");
}

#[test]
fn work_that_is_not_verified_is_kept_and_not_pushed() {
    let (world, github, first) = opened();
    github.review("teammate", &first, "Make it 43.");
    world.on("implement", &["echo 43 >answer.txt; finish"]);
    let run = world.json(WATCH).ended("failed");
    assert_eq!((head(&github), github.posts().len()), (first, 1));
    assert_eq!(
        world.git(&format!("show refs/tribunal/{}/saved/unpushed:answer.txt", run["run"])),
        "43"
    );
    assert_has(github.pull().unwrap().1, "receipt: verified");
}

#[test]
fn a_merge_during_a_round_that_fails_reports_the_verified_head() {
    let mut world = super::world();
    let github = GitHub::start(&mut world, "github.com");
    github.state().add_thread("teammate", "answer.txt", "Make it 43.");
    world.on("respond", &["respond change"]);
    world.on("implement", &["solve", "mark working; await merged; echo 43 >answer.txt; finish"]);
    let run = world.start_run(&["--watch", "--poll", "50ms"]);
    world.mark("working");
    github.state().merge(1);
    world.release("merged");
    let run = run.wait().ended("verified");
    assert_eq!(run["head"], github.state().git(&["rev-parse", "main"]));
    assert_eq!(run["gates"][0]["status"], "passed");
}

#[test]
fn a_question_goes_to_the_user_and_a_misreading_is_answered() {
    let (world, github, first) = opened();
    always_green(&github);
    github.comment("teammate", "Make it 42.");
    github.review("teammate", &first, "Why not 43?");
    let both = r#"{"id":"c1","action":"explain","text":"It is, @all."},{"id":"c2","action":"ask","text":"A draft."}"#;
    world.on("respond", &[&format!(r#"reply '{{"responses":[{both}]}}'"#)]);
    let run = world.json(WATCH).ended("waiting");
    assert_has(&run["questions"][0]["text"], "Why not 43?");
    assert_has(&github.comments(2)[1], "> Make it 42.\n\nIt is,");
    assert_lacks(json!(github.posts()), "@all");
    assert_eq!(github.posts().len(), 3);

    world.sh(&format!("$TRIBUNAL answer {} reply The issue says 42.", run["questions"][0]["id"]));
    world.json("resume").ended("done");
    assert!(github.posts()[3].1.starts_with("The issue says 42."));
    world.json(WATCH).ended("done");
    assert_eq!((github.posts().len(), world.call_count("respond"), head(&github)), (4, 1, first));
}

#[test]
fn a_colleagues_commit_is_kept_and_judged() {
    let (world, github, first) = opened();
    always_green(&github);
    github.review("teammate", &first, "Say why.");
    world.on("implement", &[&format!("mark working; await pushed; {EDIT}")]);
    let run = world.start(&["watch", "2", "--poll", "50ms", "--json"]);
    world.mark("working");
    let commit = |edit: &str| {
        let script =
            format!("git checkout -qB work origin/idd/1-work && {edit} && git commit -qam Edit");
        in_a_clone(
            &world,
            &format!("{script} && git push -q origin HEAD:idd/1-work && git rev-parse HEAD"),
        )
    };
    let theirs = commit("echo Theirs >notes.txt");
    world.release("pushed");
    run.wait().ended("verified");
    assert_eq!(github.state().git(&["rev-parse", "idd/1-work^"]), theirs);
    assert_eq!(github.state().git(&["show", "idd/1-work:why.txt"]), "Asked");
    assert_has(&github.posts()[1].1, &head(&github));

    // The verdict on a head that has been mended meanwhile ends nothing.
    commit("echo 40 >answer.txt");
    world.on("review", &["mark judging; await mended; approve"]);
    let run = world.start(&["watch", "2", "--poll", "50ms", "--yes", "--json"]);
    world.mark("judging");
    let mended = commit("echo 42 >answer.txt");
    world.release("mended");
    assert_eq!(run.wait().ended("verified")["head"], mended);

    let broken = commit("echo 40 >answer.txt");
    world.json(&format!("{WATCH} --merge --yes")).ended("failed");
    let body = github.pull().unwrap().1;
    assert_has(&body, "receipt: failed");
    assert_has(&body, &broken[..7]);
    assert_eq!(github.item(2)["state"], "open");
}

#[test]
fn a_commit_that_is_taken_out_meanwhile_is_not_pushed_back() {
    let (world, github, first) = opened();
    always_green(&github);
    github.review("teammate", &first, "Say why.");
    world.on("implement", &[&format!("mark working; await amended; {EDIT}")]);
    world.on("review", &[PRESERVING, "approve"]);
    let run = world.start(&["watch", "2", "--poll", "50ms", "--json"]);
    world.mark("working");
    in_a_clone(
        &world,
        "git checkout -q idd/1-work && git commit -q --amend -m Amended && git push -qf",
    );
    world.release("amended");
    run.wait().ended("verified");
    assert_lacks(github.state().git(&["rev-list", "idd/1-work"]), &first);
    assert_eq!(github.state().git(&["show", "idd/1-work:why.txt"]), "Asked");
}

#[test]
fn a_limit_or_a_refusal_pauses_it_and_loses_nothing() {
    let (world, github, first) = opened();
    always_green(&github);
    github.review("teammate", &first, "Say why.");
    world.program("remote.git/hooks/pre-receive", "echo protected branch; exit 1");
    let run = world.json(&format!("{WATCH} --watch-rounds 1")).ended("paused");
    assert_has(&run["way_out"], "if the branch is protected");
    world.sh("rm ../remote.git/hooks/pre-receive");

    for (status, way_out) in [(503, "once the server is back"), (403, "give your token the right")]
    {
        github.on_request(move |_, _| Some(refusal(status, "No")));
        assert_has(&world.json("resume").ended("paused")["way_out"], way_out);
    }
    github.on_request(|_, _| None);
    github.review("teammate", &first, "Say more.");
    assert_has(&world.json("resume").ended("paused")["reason"], "not ready after 1 round");
    assert_eq!(world.call_count("implement"), 2);
    let run = world.json("resume --max-turns 4").ended("paused");
    assert_has(&run["way_out"], "--max-turns");
    assert_eq!(world.json("cancel").json()["outcome"], "cancelled");
    assert_eq!(github.state().git(&["show", "idd/1-work:why.txt"]), "Asked");
}

#[test]
fn runs_that_wait_leave_their_place_in_a_batch_to_others() {
    let mut world = super::world();
    let github = GitHub::start(&mut world, "github.com");
    github.state().check_runs = vec![json!({"name": "tests", "status": "queued"})];
    github.on_request(|state, _| {
        if state.items.len() == 2 {
            state.check_runs =
                vec![json!({"name": "tests", "status": "completed", "conclusion": "success"})];
        }
        None
    });
    world.write("../list", "fix the answer\nmend the answer\n");
    world
        .json("batch ../list --watch --poll 50ms --watch-for 1m --effort quick --jobs 1")
        .expect(0);
    assert!(github.state().items.iter().all(|pull| pull["draft"] == false));
}

#[test]
fn the_jobs_are_read_where_the_token_may_not_read_checks() {
    let (world, github, first) = opened();
    github.report(&first, Some("superseded"));
    github.report(&first, None);
    github.on_request(|_, request| {
        request.ends_with("check-runs").then(|| refusal(403, "Not accessible"))
    });
    assert_eq!(world.json(WATCH).ended("done")["pull_request"]["ci"], "PASS");
}
