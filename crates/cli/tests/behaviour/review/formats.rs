//! The report's forms, and their exit codes.

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::{edited, finds, review, stopped, strings};

#[test]
fn headless_fails_only_on_an_error_and_the_other_forms_on_a_blocking_finding() {
    let world = edited();
    world.on("review", &["report \"$(finding app.txt 3 high security Title Detail)\""]);
    let ran =
        world.tribunal(&["review", "--uncommitted", "--all", "--headless", "--fail-on", "MINOR"]);
    let (report, meta) = (
        stopped(&ran, "reviewed", 0),
        json!({"reviewed_files": ["app.txt"], "total_changed": 1, "skipped": [], "capped": false, "max_files": 100}),
    );
    assert_eq!(
        (&report["meta"], &report["error"], &report["noFiles"]),
        (&meta, &json!(null), &json!(false))
    );
    let issue =
        ["issue_content", "relevant_file", "start_line", "label", "id", "severity", "status"]
            .map(|field| &report["issues"][0][field]);
    assert_eq!(
        json!(issue),
        json!(["Title\n\nDetail", "app.txt", 3, "Security", "f1", "high", "open"])
    );
    assert!(
        ran.stderr
            .lines()
            .all(|line| line.starts_with("[progress] ") || line.starts_with("[files] ")),
        "{}",
        ran.stderr
    );

    assert_eq!(stopped(&review(&world, &[]), "reviewed", 1)["issues"], report["issues"]);
    for format in ["text", "markdown", "sarif", "github"] {
        world.tribunal(&["eval", "--format", format]).expect(1);
        world.tribunal(&["review", "--format", format, "--fail-on", "critical"]).expect(0);
    }
    for flags in [["--base", "nowhere"], ["--max-files", "many"]] {
        let report =
            stopped(&world.tribunal(&[&["review", "--headless"], &flags[..]].concat()), "error", 1);
        assert_eq!(
            (&report["meta"], &report["issues"], report["error"].is_string()),
            (&json!(null), &json!([]), true)
        );
    }
    world.on("review", &["refuse auth"]);
    assert_eq!(stopped(&review(&world, &["--headless"]), "error", 1)["meta"]["total_changed"], 1);
}

/// CodeAnt's loop, in which the caller validates and fixes, with its own commands.
#[test]
fn a_loop_written_for_codeant_runs_on_tribunal() {
    let world = edited();
    world.git("checkout -qb topic");
    world.write("b.txt", "b\n").commit("Work").write("bin.png", [0; 99]).commit("Logo");
    world.on(
        "review",
        &[&format!(
            "if grep -qx 'line 3' app.txt; then {}; else approve; fi",
            finds(3, "bug", "Three")
        )],
    );
    let pass = |flags: &str| {
        world.try_sh(&format!("$TRIBUNAL review {flags} --headless")).expect(0).json()
    };
    assert_eq!(pass("--uncommitted")["noFiles"], true);

    let scope = format!("--base-commit {} --exclude '*.md'", world.git("merge-base main HEAD"));
    world.sh("$TRIBUNAL set-review-max-files 1");
    assert_eq!(pass(&scope)["meta"]["capped"], true);
    let first = pass(&format!("{scope} --max-files 150"));
    assert_eq!(
        (&first["meta"]["capped"], strings(&first["meta"]["skipped"], "file")),
        (&json!(false), vec!["bin.png".to_owned()])
    );
    let (file, line) =
        (first["issues"][0]["relevant_file"].as_str().unwrap(), &first["issues"][0]["start_line"]);
    world.sh(&format!("sed {line}d {file} >../new && mv ../new {file} && sh run-tests.sh"));
    let second = pass(&format!("{scope} --max-files 150"));
    assert_eq!(
        (&second["issues"], &second["error"], &second["meta"]["reviewed_files"]),
        (&json!([]), &json!(null), &json!(["app.txt", "b.txt"]))
    );
    assert_eq!(
        pass("--uncommitted --include app.txt,b.txt")["meta"]["reviewed_files"],
        json!(["app.txt"])
    );
}

#[test]
fn a_finding_comes_with_its_source_and_stays_text_in_every_form() {
    let world = edited();
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    world.write("a, b.txt", format!("one\n```\ntoken = \"{key}\"\n\u{1b}[2J\n"));
    let detail = r"50%\n::error::forged @sam <img src=x>";
    world.on(
        "review",
        &[&format!("report \"$(finding 'a, b.txt' 3 medium bug 'Odd: a,b' '{detail}')\"")],
    );
    let print = |format| {
        world.tribunal(&["review", "--effort", "quick", "--format", format]).expect(0).stdout
    };
    let [text, markdown, github, sarif] = ["text", "markdown", "github", "sarif"].map(print);
    assert_has(
        &text,
        "f1 medium: Odd: a,b\n  a, b.txt:3  bug, by reviewer\n    1 │ one\n    2 │ ```\n  > 3 │ token = ",
    );
    assert_has(&markdown, "````\n    1 one\n");
    assert_has(&markdown, r"@&#8203;sam \<img");
    assert_eq!(
        github.lines().next(),
        Some(
            "::warning file=a%2C b.txt,line=3,title=f1 medium%3A Odd%3A a%2Cb::Odd: a,b%0A50%25%0A::error::forged @sam <img src=x>"
        )
    );
    assert_eq!(github.lines().count(), 2);
    assert_has(&sarif, "\"uri\": \"a%2C%20b.txt\"");
    for output in [text, markdown, github, sarif] {
        assert_lacks(&output, &key);
        assert_lacks(&output, "\u{1b}");
    }
}
