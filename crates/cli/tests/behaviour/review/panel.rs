//! Who reviews, and what becomes of what they say.

use serde_json::json;
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{edited, finds, review, stopped, strings};
use crate::world;

fn panel(world: &World, flags: &[&str]) -> String {
    strings(&review(world, flags).json()["panel"], "").join(" ").replace("-specialist", "")
}

#[test]
fn the_panel_follows_the_files_the_size_and_the_effort() {
    let world = edited();
    world.commit("App").write("sum.py", "total = 1\n");
    assert_eq!(panel(&world, &[]), "reviewer");
    assert_eq!(panel(&world, &["--effort", "thorough"]), "reviewer code-quality");
    assert_eq!(panel(&world, &["with", "the", "seo-specialist"]), "reviewer seo");
    world.write("login.py", "check(password)\n").write("Form.tsx", "<input />\n");
    assert_eq!(panel(&world, &[]), "reviewer security accessibility");
    assert_eq!(panel(&world, &["--effort", "quick"]), "reviewer");
    world
        .write("test_sum.py", "db.query(x)\n".repeat(60))
        .write(".tribunal/roles/dba.md", "---\ntriggers:\n  patterns: db.\n---\nIndexes.\n");
    assert_eq!(
        panel(&world, &[]),
        "reviewer dba security accessibility performance code-quality documentation test-strategy"
    );
    world.configure_user("[agents.security-specialist]\ndisabled = true");
    assert_lacks(panel(&world, &[]), "security");
}

#[test]
fn specialists_work_at_once_and_apart_and_their_findings_are_pooled() {
    let world = edited();
    world
        .write(".editorconfig", "[*.py]\nindent_size = 3\n")
        .commit("App")
        .write("login.py", "log(password)\n")
        .write("note.txt", "n\n");
    let script = "mark $number; await 1; await 2
        if playing reviewer; then report \"$(finding login.py 1 medium Security 'The password is written to the log'),$(finding note.txt 1 low docs Terse)\"
        else report \"$(finding login.py 1 critical vulnerability 'Logging leaks the plain password')\"; fi";
    let report = stopped(&review(world.on("review", &[script]), &[]), "reviewed", 1);
    let pooled = &report["issues"][0];
    assert_eq!(
        (&pooled["severity"], &pooled["by"]),
        (&json!("critical"), &json!(["reviewer", "security-specialist"]))
    );
    assert_eq!(pooled["also"][0]["title"], "The password is written to the log");
    assert_eq!(strings(&report["issues"], "id"), ["f1", "f2"]);

    let calls = world.calls("review");
    let of = |role: &str| calls.iter().find(|call| call["role"] == role).unwrap();
    assert_eq!(of("security-specialist")["input"]["files"], json!(["login.py"]));
    ["salted hash", "indent_size=3"]
        .iter()
        .for_each(|part| assert_has(&of("security-specialist")["prompt"], part));
    assert_lacks(&of("reviewer")["prompt"], "salted hash");
}

#[test]
fn a_reviewer_that_fails_is_an_error_and_its_files_are_not_reviewed() {
    for failure in ["exit 1", r#"reply '{"status":"could_not_review","findings":[]}'"#] {
        let world = edited();
        world.write("login.py", "x\n").on(
            "review",
            &[&format!(
                "if playing reviewer; then {}; else {failure}; fi",
                finds(1, "bug", "Kept")
            )],
        );
        for flags in [&[][..], &["--headless"], &["--fix", "--fail-on", "none"]] {
            let report = stopped(&review(&world, flags), "error", 1);
            assert_has(&report["error"], "security-specialist");
            assert_eq!(report["meta"]["reviewed_files"], json!(["app.txt"]));
            assert_eq!(
                report["meta"]["skipped"],
                json!([{"file": "login.py", "reason": "review did not finish"}])
            );
            assert_eq!(
                (&report["gaps"][0]["step"], &report["issues"][0]["title"]),
                (&json!("review/1/by/security-specialist"), &json!("Kept"))
            );
        }
        assert_eq!(world.call_count("fix"), 0);
    }
}

#[test]
fn a_place_that_does_not_exist_is_moved_or_marked_and_never_opened() {
    let world = edited();
    world.write("../secret.txt", "private words\n").sh("ln -s ../secret.txt link");
    let secret = world.path("secret.txt").display().to_string();
    let places = [
        ("./app.txt", 2),
        ("$PWD/app.txt", 3),
        ("src/app.txt:4", 0),
        ("app.txt", 999),
        ("gone.txt", 1),
        ("../secret.txt", 1),
        (&secret, 1),
        ("link", 1),
    ];
    let findings: Vec<String> = places
        .iter()
        .map(|(file, line)| {
            format!(
                "$(finding {file} {} high c{line} {})",
                if *line == 0 { "null".into() } else { line.to_string() },
                file.len()
            )
        })
        .collect();
    world.on("review", &[&format!("report \"{}\"", findings.join(","))]).on("fix", &["finish"]);
    let ran = review(&world, &["--fix"]);
    let issues = ran.json()["issues"].take();
    let placed: Vec<String> = issues
        .as_array()
        .unwrap()
        .iter()
        .map(|issue| {
            format!(
                "{}:{} {}",
                issue["relevant_file"].as_str().unwrap(),
                issue["start_line"],
                issue["claimed_place"].is_string()
            )
        })
        .collect();
    assert_eq!(
        placed,
        [
            "app.txt:2 false",
            "app.txt:3 false",
            "app.txt:4 false",
            "app.txt:0 true",
            "Unknown:0 true",
            "Unknown:0 true",
            "Unknown:0 true",
            "link:1 false"
        ]
    );
    assert_lacks(&ran.stdout, "private words");
    assert_has(world.prompt("fix", 1), "gone.txt:1, which does not exist");
}

#[test]
fn separate_reviews_of_one_change_share_their_ids() {
    let world = edited();
    let (first, second) = (
        "$(finding app.txt 1 high bug 'The counter overflows at midnight')",
        "$(finding app.txt 9 low docs Typo)",
    );
    world.on("review", &[&format!("report \"{second},{first}\""), "approve", "report \"$(finding app.txt 30 high bug 'At midnight the counter will overflow'),$(finding app.txt 2 low tests None)\""]);
    assert_eq!(strings(&review(&world, &[]).json()["issues"], "id"), ["f2", "f1"]);
    assert_eq!(stopped(&review(&world, &[]), "clean", 0)["issues"], json!([]));
    assert_eq!(strings(&review(&world, &[]).json()["issues"], "id"), ["f2", "f3"]);
}

#[test]
fn an_outside_reviewer_joins_with_sarif_or_codeants_json_and_its_failure_is_a_gap() {
    let world = edited();
    let result = |uri: &str, more| json!({"ruleId": "r1", "message": {"text": format!("In {uri}")}, "suppressions": more, "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 2}}}]});
    let rules = json!([{"id": "r1", "properties": {"security-severity": "9.1"}}]);
    let results = [
        result("file://HERE/a%70p.txt", json!([])),
        result("name.txt", json!([])),
        result("app.txt", json!([{"kind": "inSource"}])),
    ];
    let sarif = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "t", "rules": rules}}, "results": results}]});
    let codeant = json!({"issues": [{"issue_content": "Slow", "relevant_file": "app.txt", "start_line": 7, "label": "Performance"}], "error": null});
    world.configure_user(&format!("[[review.outside]]\nname = 'scan'\ncommand = '''echo banner; echo noise >&2; git diff --quiet $TRIBUNAL_BASE || echo '{sarif}' | sed s,HERE,$PWD,; exit 1'''"));
    let report =
        stopped(&review(&world, &["--reviewer", &format!("echo '{codeant}'")]), "reviewed", 1);
    assert_eq!(report["panel"], json!(["reviewer", "scan", "outside-1"]));
    assert_eq!(
        [strings(&report["issues"], "severity"), strings(&report["issues"], "relevant_file")],
        [["critical", "high"], ["app.txt", "app.txt"]]
    );
    assert_has(&report["notes"], "1 finding of scan in files outside the review");

    let failures = [
        "true",
        "no-such-program",
        r#"echo '{"issues": [], "error": "outage"}'"#,
        r#"echo '{"issues": []}'; exit 2"#,
        r#"echo '{"issues": [], "noFiles": true}'"#,
        r#"echo '{"issues": []}'; echo '{"issues": [], "error": "the second"}'"#,
        r#"echo '{"runs": [{"invocations": [{"executionSuccessful": false}], "results": []}]}'"#,
    ];
    for command in failures {
        let report = stopped(&review(&world, &["--reviewer", command]), "error", 1);
        assert_has(&report["error"], "`outside-1` failed");
        assert_eq!(report["meta"]["reviewed_files"], json!([]));
    }
}

#[test]
fn where_two_vendors_are_set_up_the_reviewer_is_not_the_authors() {
    let world = world();
    let second = format!(
        "[backends.second]\nkind = 'command'\ncommand = ['sh', {:?}]",
        world.path("agent/agent.sh")
    );
    world.configure_user(&second);
    let backends = |config: &str, flags: &[&str]| {
        world
            .configure(&format!(
                "backend = 'scripted'\n{config}\n[[gates]]\nname = 'test'\ncommand = 'sh test.sh'"
            ))
            .run(flags)
            .ended("verified");
        strings(&world.tribunal(&["cost", "--json"]).json()["by_backend"], "name").join(" ")
    };
    assert_eq!(backends("", &[]), "scripted second");
    assert_eq!(backends("", &["--backend", "second"]), "second");
    assert_eq!(backends("[review]\nother_vendor = false", &[]), "scripted");
    assert_eq!(backends("[agents.reviewer]\nmodel = 'of-the-default'", &[]), "scripted");
    world.configure_user("vendor = 'scripted'");
    assert_eq!(backends("", &[]), "scripted");
}

#[test]
fn a_review_is_a_run_that_pauses_resumes_and_has_a_cost() {
    let world = edited();
    world.write("login.py", "x\n").on("review", &[&finds(1, "bug", "Wrong")]);
    let paused = stopped(&review(&world, &["--max-turns", "1", "--jobs", "1"]), "error", 4);
    assert_eq!(paused["unresolved"], json!(["f1"]));
    assert_has(&paused["meta"]["skipped"], "login.py");
    world.write("app.txt", "changed meanwhile\n");
    let run = world.tribunal(&["resume", "--json", "--max-turns", "9"]).ended("failed");
    assert_eq!(
        (&run["stop_reason"], &run["branch"], world.call_count("review")),
        (&json!("reviewed"), &json!(null), 2)
    );
    assert_eq!(
        world.tribunal(&["status", "--json"]).json()[0]["title"],
        "review uncommitted changes"
    );
    assert_eq!(
        strings(&world.tribunal(&["cost", "--json"]).json()["by_role"], "name"),
        ["reviewer", "security-specialist"]
    );
    assert_has(world.tribunal(&["diff"]).expect(0).stdout, "+line 40");
    assert_eq!(world.tribunal(&["show", "--format", "json"]).json()["error"], json!(null));
    world.tribunal(&["verify"]).expect(2);
}

#[test]
fn a_mode_keyword_never_lets_run_write_where_it_was_asked_to_look() {
    let world = edited();
    assert_eq!(
        world.tribunal(&["run", "EVAL the numbering", "--json"]).expect(0).json()["outcome"],
        "reviewed"
    );
    assert_has(world.prompt("review", 1), "the numbering");
    assert_eq!(
        world.tribunal(&["run", "PLAN the numbering", "--json"]).expect(0).json()["outcome"],
        "planned"
    );
    assert_eq!(world.call_count("implement"), 0);
}

#[test]
fn a_scanners_finding_in_a_lock_file_counts_with_the_severity_of_its_rule_pack() {
    let world = edited();
    world
        .write("Cargo.lock", "x\n")
        .sh("git init -q lib && git -C lib commit -q --allow-empty -m Lib");
    let result = json!({"ruleId": "c", "rule": {"index": 0, "toolComponent": {"index": 0}}, "message": {"text": "Known hole"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "Cargo.lock"}}}]});
    let sarif = json!({"runs": [{"tool": {"driver": {}, "extensions": [{"rules": [{"id": "c", "properties": {"security-severity": 9.8}}]}]}, "results": [result]}]});
    let report =
        stopped(&review(&world, &["--reviewer", &format!("echo '{sarif}'")]), "reviewed", 1);
    assert_eq!(report["issues"][0]["severity"], "critical");
    assert_eq!(
        strings(&report["meta"]["skipped"], "reason"),
        ["binary/generated", "nested repository"]
    );
}
