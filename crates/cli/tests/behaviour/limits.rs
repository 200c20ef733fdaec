//! Each stated limit holds just under and refuses just over, in bounded memory.

use serde_json::json;
use tribunal_testkit::{Ran, World, assert_has};

const MIB: usize = 1 << 20;

/// Every process may have 512 MiB of data.
fn capped() -> World {
    let mut world = crate::world();
    let script = format!("ulimit -d 524288 && exec {:?} \"$@\"", world.binary);
    world.binary = world.program("capped", &script).path("capped");
    world
}

/// `start`, and then lines of words up to the size.
fn of_size(start: &str, line: &str, bytes: usize) -> String {
    (start.to_owned() + &line.repeat(bytes / line.len() + 1))[..bytes].to_owned()
}

fn holds_at(limit: usize, refusal: &str, try_with: impl Fn(&World, usize) -> Ran) {
    try_with(&capped(), limit).expect(0);
    let over = try_with(&capped(), limit + 1);
    assert!(matches!(over.code, Some(1 | 2)), "{}", over.stderr);
    assert_has(over.stdout + &over.stderr, refusal);
}

#[test]
fn a_request() {
    holds_at(MIB, "limit of 1 MiB", |world, bytes| {
        world.write("../request.md", of_size("fix the answer\n", "and so on\n", bytes));
        world.json("run --file ../request.md --effort quick")
    });
}

#[test]
fn an_issue() {
    holds_at(MIB, "limit of 1 MiB", |world, bytes| {
        world.write(
            ".claude/.idd/issues/1.md",
            of_size("---\ntitle: Fix\n---\n", "and so on\n", bytes),
        );
        world.json("issue show 1 -R local")
    });
}

#[test]
fn a_config_a_role_and_a_skill() {
    let entry = "---\nname: large\ndescription: A large one.\n---\n";
    for (path, start, command) in [
        (".tribunal/config.toml", "", "config"),
        (".tribunal/roles/large.md", entry, "roles large"),
        (".tribunal/skills/large/SKILL.md", entry, "skills large"),
    ] {
        holds_at(MIB, "limit of 1 MiB", |world, bytes| {
            world.write(path, of_size(start, "# and so on\n", bytes)).json(command)
        });
    }
}

#[test]
fn a_reply() {
    holds_at(16 * MIB, "limit of 16 MiB", |world, bytes| {
        let start = r#"{"reply":{"status":"reviewed","findings":[],"more":""#;
        world.write("../agent/reply.json", of_size(start, "and so on ", bytes - 3) + "\"}}");
        world.on("review", &["cat $here/reply.json"]).run(&[])
    });
}

#[test]
fn the_tasks_of_a_plan() {
    holds_at(2000, "limit of 2,000 tasks", |world, tasks| {
        let task = |at: usize| {
            let before = Vec::from_iter(at.checked_sub(1).map(|at| format!("t{at}")));
            json!({"id": format!("t{at}"), "title": "Add", "instructions": "", "files": [format!("{at}.txt")], "depends_on": before})
        };
        let plan =
            json!({"summary": "", "size": "medium", "tasks": Vec::from_iter((0..tasks).map(task))});
        world.write("../agent/plan.json", json!({"reply": plan}).to_string());
        world
            .on("plan", &["cat $here/plan.json"])
            .json("plan it --effort standard --max-turns 9000")
    });
}

#[test]
fn a_batch() {
    let start =
        |world: &World| world.json("batch ../batch.txt --effort quick --max-turns 2 --jobs 1");
    holds_at(16 * MIB, "limit of 16 MiB", |world, bytes| {
        start(world.write("../batch.txt", of_size("fix the answer\n# ", "and so on ", bytes)))
    });
    let world = capped();
    let lines = |count| String::from_iter((0..count).map(|n| format!("fix item {n}\n")));
    let batch = start(world.write("../batch.txt", lines(10_000))).ended("paused");
    assert_eq!(batch["items"][9999]["outcome"], "not_started");
    assert_has(
        start(world.write("../batch.txt", lines(10_001))).expect(2).stderr,
        "limit of 10000",
    );
}

#[test]
fn attachments() {
    let attach = |world: &World, files: &[String]| {
        world.json(&format!("run fix --effort quick --attach {}", files.join(" --attach ")))
    };
    holds_at(10, "at most 10", |world, count| {
        let files = Vec::from_iter((0..count).map(|at| format!("../{at}.txt")));
        files.iter().for_each(|file| _ = world.write(file, file));
        attach(world, &files)
    });
    holds_at(16 * MIB, "16 MiB", |world, bytes| {
        attach(world.write("../log.txt", of_size("", "and so on\n", bytes)), &["../log.txt".into()])
    });
    holds_at(3_750_000, "3.75 MB", |world, bytes| {
        let mut image = b"\x89PNG\r\n\x1a\n".to_vec();
        image.resize(bytes, 0);
        attach(world.write("../shot.png", image), &["../shot.png".into()])
    });
}

#[test]
fn ignored_files_of_which_the_smallest_folders_are_saved_first() {
    for (built, is_whole) in [(4999, true), (5000, false)] {
        let world = capped();
        world.write(".gitignore", "built/\nlocal/\n").commit("Ignore");
        let build = format!("n=0; while [ $n -lt {built} ]; do n=$((n+1)); : >built/$n; done");
        world.on(
            "implement",
            &[&format!("mkdir built local; {build}; echo x >local/own.py; solve")],
        );
        let run = world.run(&[]).json();
        let saved = world
            .git(&format!("ls-tree -r --name-only refs/tribunal/{}/saved/1/left-out", run["run"]));
        assert_eq!((saved.lines().count(), saved.lines().last()), (5000, Some("local/own.py")));
        assert_eq!(run["notes"].to_string().contains("too large: built/"), !is_whole);
    }
}

#[test]
fn the_part_of_a_prompt_that_is_routed() {
    for (bytes, is_heard) in [(16 * 1024, true), (16 * 1024 + 1, false)] {
        let word = " zebra-keeper";
        let prompt = format!("ACT {}{word}", of_size("", "and so on ", bytes - word.len()));
        let world = capped();
        world.write(
            ".tribunal/roles/zebra-keeper.md",
            "---\ndescription: Keeps.\naccess: write\n---\nKeep.",
        );
        let route = world.tribunal(&["route", &prompt, "--json"]).expect(0).json();
        assert_eq!(route["delegates_to"] == "zebra-keeper", is_heard);
    }
}

#[test]
fn an_mcp_message() {
    let world = capped();
    let mut client = world.mcp();
    let of = |bytes: usize| json!({"name": "x".repeat(bytes - r#"{"name":""}"#.len())});
    assert!(!client.refusal("get_skill", of(16 * MIB)).contains("16 MiB"));
    assert_has(client.refusal("get_skill", of(16 * MIB + 1)), "limit of 16 MiB");
    assert!(client.request("ping", json!({}))["result"].is_object());
}

#[test]
fn an_added_file_which_is_refused_before_it_enters_the_repository() {
    holds_at(1_000_000, "(limits.max_file_mb is 1) at data.bin", |world, bytes| {
        world.configure_user("[limits]\nmax_file_mb = 1").write("../agent/data", vec![0; bytes]);
        world.write("old.bin", vec![1; 2_000_000]).commit("Add a large file");
        let add = "cp $here/data data.bin; mv old.bin moved.bin; git add -A; git commit -qm Mine";
        let ran = world.on("implement", &[&format!("{add}; solve"), "finish"]).run(&[]);
        let stored = world.try_sh("git cat-file -e $(git hash-object ../agent/data)");
        assert_eq!(stored.code == Some(0), ran.code == Some(0));
        ran
    });
}

#[test]
fn a_file_of_one_long_line() {
    let world = capped();
    world.write("../agent/data", "abcdefghi ".repeat(2_000_000));
    let run = world.on("implement", &["cp $here/data data.txt; solve"]).run(&[]).ended("failed");
    assert_has(&run["reason"], "a file of 20 MB (limits.max_file_mb is 10) at data.txt");
}
