//! An issue's stages.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has, assert_lacks};

const FILE: &str = ".claude/.idd/issues/1.md";

fn with_issue(world: World) -> World {
    world.write("../body.md", "It is 41.\n\n## Acceptance Criteria\n\n- [ ] answer.txt holds 42\n- [ ] nothing else changes\n");
    world.json("issue new --title 'Wrong answer' --body-file ../body.md").ended("done");
    world
}

fn shown(world: &World) -> Value {
    world.json("issue show 1").expect(0).json()
}

#[test]
fn the_whole_cycle_runs_offline() {
    let world = with_issue(crate::world());
    assert_has(world.json("issue plan 1").expect(2).stderr, "tribunal issue diagnose 1");
    let said = world.tribunal(&["issue", "diagnose", "1"]).expect(0).stderr;
    assert!(
        said.find("○ post the diagnosis").unwrap() < said.find("> diagnose").unwrap(),
        "{said}"
    );

    let waiting = world.json("issue plan 1").ended("waiting");
    assert_has(world.prompt("plan", 1), "Scripted cause.");
    assert_eq!(shown(&world)["phase"], "diagnosed", "a plan is posted only once it is approved");
    world.json(&format!("answer {} approve", waiting["questions"][0]["id"])).expect(0);
    world.json("resume").ended("planned");

    let built = world.json("issue implement 1 --pr").ended("verified");
    assert_eq!((&built["branch"], world.call_count("plan")), (&json!("idd/1-wrong-answer"), 1));
    assert_has(world.git("log -1 --format=%B idd/1-wrong-answer"), "\nRefs #1");
    let verified = world.json("issue verify 1").ended("verified");
    assert_eq!((world.call_count("requirement"), &verified["phase"]), (2, &json!("verified")));
    let record = world
        .read(format!(".claude/.idd/issue-runs/issue-1-{}.json", waiting["run"].as_str().unwrap()));
    assert_has(record, r#""choice": "approve""#);

    let review = world.json("review --pr 2 --issue 1 --post").ended("reviewed");
    assert_eq!(
        (&review["pull_request"]["ci"], &review["pull_request"]["recommendation"]),
        (&json!("PASS"), &json!("APPROVE"))
    );
    assert_has(world.read(".claude/.idd/pulls/2.md"), "## Review: APPROVE");
    assert_has(
        &world.json("issue close 1").ended("failed")["reason"],
        "pull request #2 is not merged",
    );
    world.sh("git merge -q --squash idd/1-wrong-answer && git commit -qm Squashed");
    world.json("issue close 1").ended("done");
    assert_eq!(
        (world.json("issue list").json(), &shown(&world)["phase"]),
        (json!([]), &json!("closed"))
    );
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn only_a_test_that_tribunal_sees_fail_reproduces_a_bug() {
    let world = with_issue(crate::suite_world());
    world.on("diagnose", &["diagnose bug"]);
    for (script, expected) in [
        ("echo true >tests/new; finish 'It fails.'", "Not reproduced: with the test"),
        ("echo Bob >name.txt; finish 'It fails.'", "Not reproduced: no test was written"),
        ("echo 'test -f missing' >tests/new; finish", "and new fails"),
    ] {
        world.on("reproduce", &[script]);
        let run = world.json("issue diagnose 1").ended("planned");
        assert_has(
            &shown(&world)["comments"].as_array().unwrap().last().unwrap()["body"],
            expected,
        );
        assert_eq!(run["branch"], Value::Null);
    }
}

#[test]
fn the_developer_starts_with_the_test_that_reproduces_the_bug() {
    for effort in ["quick", "standard"] {
        let world = with_issue(crate::suite_world());
        world.on("diagnose", &["diagnose bug"]);
        world.on("reproduce", &["echo 'grep -x 42 answer.txt' >tests/new; finish"]);
        world.on("implement", &["test -e tests/new && solve"]);
        let run = world.json(&format!("issue all 1 --effort {effort} --yes")).ended("verified");
        assert_eq!(world.delivered(&run), ["answer.txt", "tests/new"]);
        assert_eq!(world.git(&format!("rev-list --count {}..{}", run["base"], run["head"])), "1");
    }
}

#[test]
fn the_test_that_reproduced_the_bug_cannot_be_swapped_for_another() {
    let world = with_issue(crate::suite_world());
    world.on("diagnose", &["diagnose bug"]);
    world.on("reproduce", &["echo 'test -f missing' >tests/new; finish"]);
    world.on("implement", &["rm -f tests/new; echo 'grep -x 42 answer.txt' >tests/other; solve"]);
    let run = world.json("issue all 1 --effort quick --yes").ended("failed");
    assert_has(&run["reason"], "reproduced the bug, and does not show the fix");
}

#[test]
fn an_unmet_requirement_sends_the_work_back_to_its_branch() {
    let world = with_issue(crate::world());
    world.json("issue implement 1 --effort quick --yes").ended("verified");
    let first = world.git("rev-parse idd/1-wrong-answer");
    world.on("requirement", &["if given requirement 'nothing else changes' && [ ! -e why.txt ]; then assess unmet; else assess met; fi"]);
    assert_has(
        &world.json("issue verify 1").ended("failed")["reason"],
        "Not met: nothing else changes",
    );
    assert_eq!(shown(&world)["phase"], "needs-fix");
    assert_has(&world.json("issue close 1").ended("failed")["reason"], "[ ] nothing else changes");

    world.on("implement", &["echo why >why.txt; finish"]);
    world.json("issue all 1 --effort quick --yes").ended("verified");
    assert_has(world.prompt("implement", 2), "Verdict: FAIL");
    assert_eq!(world.git("rev-parse idd/1-wrong-answer^"), first);
    assert_eq!(
        (&shown(&world)["open_boxes"], &shown(&world)["state"]),
        (&json!([]), &json!("open"))
    );
    assert_has(&world.json("issue all 1").ended("done")["notes"], "verified already");
}

#[test]
fn a_requirement_that_is_not_shown_is_never_a_pass() {
    for (script, reason) in [
        ("assess cannot_tell", "is not known whether"),
        ("exit 1", "is not known whether"),
        ("assess unmet", "disagree"),
    ] {
        let world = with_issue(crate::world());
        world.on("requirement", &[script]).on("validate", &["rule false_positive"]);
        assert_has(&world.json("issue all 1 --yes").ended("unverified")["reason"], reason);
        let issue = shown(&world);
        assert_eq!(issue["phase"], "needs-fix");
        assert_has(&issue["comments"][3]["body"], "### Gaps");
    }
}

#[test]
fn work_that_stops_is_not_called_complete() {
    let world = with_issue(crate::world());
    world.on("implement", &["echo 40 >answer.txt; give_up 'no idea'"]);
    world.json("issue all 1 --no-pr --yes").ended("failed");
    assert_eq!(
        (&shown(&world)["phase"], world.read("answer.txt")),
        (&json!("planning"), "41\n".to_owned())
    );
    assert_has(world.read(FILE), "## Implementation Stopped");
}

#[test]
fn a_checked_out_branch_does_not_pick_its_own_gates() {
    let world = with_issue(crate::world());
    world.sh("git switch -qc idd/1-mine && echo 40 >answer.txt");
    world.gate("grep 40 answer.txt");
    let run = world.json("issue verify 1").ended("failed");
    assert_has(&run["gates"][0]["command"], "sh test.sh");
}

#[test]
fn the_handover_is_a_question_unless_a_flag_or_the_settings_settle_it() {
    let mut world = with_issue(crate::world());
    let waiting = world.json("issue all 1").ended("waiting");
    assert_eq!(
        (&waiting["questions"][0]["options"], &waiting["usage"]["turns"]),
        (&json!(["pr", "commit", "branch"]), &json!(0))
    );

    world
        .write(
            ".claude/issue-driven-dev.local.json",
            r#"{"pr_policy": "never", "auto_tag": {"enabled": true}}"#,
        )
        .write("deep/er/file", "")
        .commit("Add settings");
    world.cwd = world.repo.join("deep/er");
    world.on("review", &["find_fault low Untidy"]);
    let asked = world.json("issue all 1");
    ["not supported: auto_tag", "is the old place"]
        .iter()
        .for_each(|remark| assert_has(&asked.stderr, remark));
    assert_eq!(world.read("answer.txt"), "42\n");
    world.json(&format!("answer {} file", asked.ended("waiting")["questions"][0]["id"])).expect(0);
    world.json("resume").ended("verified");
    assert_eq!(world.json("issue list").json()[0]["title"], "Untidy");
    assert_eq!(
        world.json("issue verify 1 --no-follow-ups").ended("verified")["files"][0]["path"],
        "answer.txt"
    );
}

#[test]
fn unattended_signals_take_the_recommended_answers_until_they_are_stale() {
    let world = with_issue(crate::world());
    let signal = |at: &str| {
        _ = world.write(
            ".claude/.idd/state/unattended.json",
            json!({"active": true, "started_at": at}).to_string(),
        )
    };
    signal("2020-01-01T00:00:00Z");
    let started = world.json("issue implement 1").ended("waiting")["started_at"].take();
    signal(started.as_str().unwrap());
    assert_eq!(
        world.json("issue implement 1").ended("verified")["answered"][0]["answer"]["choice"],
        "branch"
    );
    signal("corrupt");
    world.sh("IDD_ALL_UNATTENDED=1 $TRIBUNAL issue diagnose 1 && IDD_ALL_UNATTENDED=1 $TRIBUNAL issue plan 1");
}

#[test]
fn close_reads_check_boxes_as_github_renders_them() {
    let world = crate::world();
    let body = "\u{feff}# By hand\r\n\r\n- [X] done\r\n* [ ] star\r\n1. [ ] numbered\r\n   - [ ] nested\r\n\r\n```\r\n- [ ] fenced\r\n```\r\n";
    world.write(FILE, body);
    assert_eq!(
        world.json("issue close 1").ended("failed")["reason"],
        "#1 stays open:\n[ ] star\n[ ] numbered\n[ ] nested"
    );
    assert_eq!(world.read(FILE), body);
    world.write(FILE, body.replacen("[ ]", "[x]", 3));
    world.json("issue close 1").ended("waiting");
    assert_has(&world.json("resume --yes").ended("failed")["reason"], "it was not verified");
    let question = world.json("issue close 1").ended("waiting")["questions"][0]["id"].take();
    assert_eq!(shown(&world)["state"], "open");
    world.json(&format!("answer {question} allow")).expect(0);
    world.json("resume").ended("done");
    assert_eq!(shown(&world)["state"], "closed");
}

#[test]
fn unverified_work_makes_a_pull_request_a_draft_and_keeps_its_issue_open() {
    let world = with_issue(crate::world());
    world.json("issue all 1 --pr --yes").ended("verified");
    world.on("implement", &["echo 1 >untested.c; finish"]);
    let more = world.json("run --continue 'add more' --pr").ended("unverified");
    assert_eq!(
        (&more["pull_request"]["number"], &more["pull_request"]["draft"]),
        (&json!(2), &json!(true))
    );
    world.git("merge -q idd/1-wrong-answer");
    assert_has(&world.json("issue close 1").ended("waiting")["questions"], "which was verified");
}

#[test]
fn attachments_stay_here_and_reach_the_agents() {
    let world = crate::world();
    world.write("../crash.log", "boom");
    world.json("issue new -t Crash --attach ../crash.log").ended("done");
    assert_eq!(world.read(".claude/.idd/attachments/issue-1/crash.log"), "boom");
    world.json("issue diagnose 1").ended("planned");
    assert_has(world.prompt("diagnose", 1), "boom");
}

#[test]
fn bad_input_starts_nothing() {
    let world = crate::world();
    for (command, way_out) in [
        ("issue all 7", "tribunal issue list"),
        ("issue show seven", "number or its URL"),
        ("issue new -t ' '", "1 to 256"),
        ("issue new -t T --attach none.log", "is not a file"),
        ("issue list --repo a/b/c/d", "OWNER/NAME"),
        ("issue list --repo a/b", "--repo local"),
        ("run fix --post", "'#12'"),
        ("pr", "make a change first"),
    ] {
        assert_has(world.json(command).expect(2).stderr, way_out);
    }
    world.write(".claude/.idd/local.json", r#"{"github_repo": "elsewhere.invalid/a/b"}"#);
    assert_has(world.json("issue list").expect(2).stderr, "must be OWNER/NAME");
    assert_lacks(world.json("status").stdout, "run");
}

#[test]
fn a_verification_stands_only_for_what_it_saw_and_is_not_repeated() {
    let world = with_issue(crate::world());
    world.on("review", &["find_fault low Untidy"]);
    world.json("issue all 1 --pr --follow-ups --yes").ended("verified");
    world.json("issue all 1 --pr --follow-ups --yes").ended("done");
    world
        .write(FILE, world.read(FILE).replacen("- [ ] nothing", "- it is quick\n- [ ] nothing", 1));
    world.json("issue all 1 --follow-ups").ended("verified");
    assert_eq!(world.json("issue list").json().as_array().unwrap().len(), 2);
    world.write(
        ".claude/.idd/pulls/2.md",
        world.read(".claude/.idd/pulls/2.md").replace("state: open", "state: closed"),
    );
    assert_has(&world.json("issue close 1").ended("failed")["reason"], "#2 was closed");
    world.sh("git switch -q idd/1-wrong-answer && echo 0 >answer.txt && git commit -qam Break && git switch -q main");
    world.json("issue all 1").ended("failed");
}

#[test]
fn work_that_lacked_only_a_review_needs_no_change() {
    let world = with_issue(crate::world());
    world.on("requirement", &["assess cannot_tell", "assess met"]);
    world.json("issue all 1 --yes").ended("unverified");
    world.json("issue all 1 --yes").ended("verified");
}

#[test]
fn requirements_are_whole_and_a_templates_boxes_are_none() {
    let world = crate::world();
    let body = "- [x] I have searched\n\n## Expected behavior\n\nIt raises.\n\n## Done when\n\n- It ends within\n  5 seconds:\n  - always\n";
    world.write(
        FILE,
        format!("{body}\n<!-- comment by a -->\n## Verify\n\nThe tests do not PASS here.\n"),
    );
    let issue = shown(&world);
    assert_eq!(
        (&issue["requirements"], &issue["phase"]),
        (&json!(["It ends within 5 seconds: - always", "It raises."]), &json!("needs-fix"))
    );
}

#[test]
fn a_remote_on_no_known_forge_is_never_taken_for_local_files() {
    let world = crate::world();
    world.git("remote add origin git@code.invalid:acme/shop.git");
    assert_has(world.json("issue new -t Lost").expect(2).stderr, "--repo local");
    assert_eq!(world.json("issue list --repo local").expect(0).json(), json!([]));
    assert_has(
        world.json("run fix --watch --repo local").expect(2).stderr,
        "no CI or reviewers to watch",
    );

    // It is on GitHub by an alias of SSH, or of git, and so `gh` is asked for.
    world.program("bin/ssh", "echo hostname github.com");
    assert_has(world.json("issue list").stderr, "gh");
    assert_lacks(world.json("issue list").stderr, "no forge");
    world.sh("rm ../bin/ssh; git config url.https://github.com/.insteadOf git@code.invalid:");
    assert_lacks(world.json("issue list").stderr, "no forge");
}
