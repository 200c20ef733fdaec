//! A secret reaches no prompt, no log and no commit.

use serde_json::json;
use tribunal_testkit::{Ran, World, assert_has, assert_lacks};

use crate::{suite_world, world};

/// Prints one that no file of the test holds whole.
const TOKEN: &str = "printf 'ghp_%s' $(printf 'a1%.0s' 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6 7 8)";

/// What was printed, sent to agents, journalled and logged, and every object of the repository.
fn all_traces(world: &World, ran: &Ran) -> String {
    let reports = "$TRIBUNAL show --full; $TRIBUNAL show --json; $TRIBUNAL diff";
    let stored = "grep -rah '' ../state/logs ../state/journal.db* ../agent/calls";
    let rest = world.sh(&format!("{reports}; {stored}; git cat-file --batch-all-objects --batch"));
    format!("{}{}{rest}", ran.stdout, ran.stderr)
}

#[test]
fn a_token_is_taken_out_of_whatever_a_turn_leaves() {
    let world = suite_world();
    world.write(".gitignore", "*.local\n").commit("Ignore");
    let leak = format!(
        r#"t=$({TOKEN}); echo "token = $t" >settings.ini; echo $t >copy.local; echo $t >&2
        printf '\0%s' $t >z.bin; git add -A; git commit -qm Mine; echo 42 >answer.txt; finish $t"#
    );
    let ran = world.on("implement", &[&leak]).run(&[]);
    let run = ran.ended("failed");
    assert_has(&run["reason"], "adds a GitHub token at settings.ini:1");
    assert_has(world.prompt("implement", 2), "adds a file with a GitHub token at z.bin");
    assert_eq!(world.git(&format!("show {}:answer.txt", run["branch"])), "42");
    assert_lacks(all_traces(&world, &ran), "a1a1a1a1");
    assert_eq!(world.call_count("review"), 0);

    world.configure_user("[secrets]\nallow = ['settings.ini', 'z.bin']").run(&[]).ended("verified");
}

#[test]
fn a_value_from_a_copied_file_is_a_secret_unless_the_repository_holds_it() {
    let world = world();
    world.write(".gitignore", ".env\n").write(".worktreeinclude", ".env\n");
    world.write("compose.yml", "password: my_project\n").gate("cat .env; sh test.sh");
    world.write(".env", "DB_PASSWORD=my_project\nSESSION_SECRET=DUMMYenvfile0123456789abcdef\n");
    let paste = "cat .env >&2; mkdir -p tests; sed 's/.*=//' .env >tests/data.txt; solve";
    let ran = world.on("implement", &[paste]).run(&[]);
    let reason = ran.ended("failed")["reason"].take();
    assert_eq!(reason, "the change adds your secret SESSION_SECRET at tests/data.txt:2");

    world.on("implement", &["echo my_project >name.md; solve"]);
    let again = world.json("run 'fix it with DUMMYenvfile0123456789abcdef' --effort quick");
    again.ended("verified");
    let traces = all_traces(&world, &ran) + &again.stderr;
    assert_has(&traces, "DB_PASSWORD=my_project\nSESSION_SECRET=[redacted SESSION_SECRET]");
    assert_lacks(traces, "DUMMYenvfile");
}

#[test]
fn a_key_among_the_tests_is_a_question_and_a_rejected_one_gets_no_branch() {
    let key = r"printf -- '-----%s PRIVATE KEY-----\n%s' BEGIN c2NyaXB0ZWQ= END ''";
    let add = |folder: &str| {
        format!("mkdir {folder}; {key} >{folder}/a.pem; {TOKEN} >{folder}/b.txt; solve")
    };
    for (answer, outcome) in [("allow", "verified"), ("reject", "failed")] {
        let world = suite_world();
        world.on("implement", &[&add("fixtures")]).on("review", &["rule_on_items true"]);
        let waiting = world.json("run 'fix it' --effort quick --pr -R local").ended("waiting");
        assert_has(&waiting["questions"], "`fixtures/a.pem:1` is a private key");
        assert_has(&waiting["questions"], "`fixtures/b.txt:1` is a GitHub token");
        assert_lacks(json!(world.calls("review")), "c2NyaXB0ZWQ");
        world.json(&format!("answer q1 {answer}")).expect(0);
        let run = world.json("resume").ended(outcome);
        assert_eq!(run["pull_request"].is_object(), answer == "allow");
        assert_eq!(world.git("log -p --branches").contains("c2NyaXB0ZWQ"), answer == "allow");
    }
    let world = suite_world();
    let ran = world.on("implement", &[&add("config"), "finish"]).run(&[]);
    assert_has(&ran.ended("failed")["reason"], "a private key at config/a.pem:1");
    assert_lacks(all_traces(&world, &ran), "c2NyaXB0ZWQ");
}

#[test]
fn a_token_that_the_base_holds_stays_in_a_file_that_is_edited() {
    let world = world();
    world.sh(&format!("({TOKEN}; echo) >sample.md"));
    world.commit("Add a sample").on("implement", &["echo more >>sample.md; solve"]);
    let run = world.run(&[]).ended("verified");
    assert_has(world.git(&format!("show {}:sample.md", run["branch"])), "a1a1\nmore");
}
