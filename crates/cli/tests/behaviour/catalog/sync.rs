use tribunal_testkit::{World, assert_has, assert_lacks};

use super::{as_people_save, ask};
use crate::bare;

/// The paths for which `sync` reports an action.
fn synced(world: &World, flags: &[&str], action: &str) -> Vec<String> {
    let files = world.tribunal(&[&["sync", "--json"], flags].concat()).json()["files"].take();
    let chosen = files.as_array().unwrap().iter().filter(|file| file["action"] == action);
    chosen.map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn sync_renders_for_every_host_and_a_repeat_changes_nothing() {
    let world = bare();
    world
        .write("../state/roles/private.md", "Mine alone.\n")
        .write(".tribunal/rules/house.md", "No globals.\n");
    let (roles, before) = (ask(&world, &["roles"]), world.checkout_state());
    world.tribunal(&["sync", "--check"]).expect(1);
    assert_eq!(world.checkout_state(), before);

    world.tribunal(&["sync"]).expect(0);
    assert_has(
        world.read(".claude/agents/explorer.md"),
        "\ntools: Read, Glob, Grep\nmodel: inherit\n---\n",
    );
    assert_has(world.read(".claude/agents/verifier.md"), "\ntools: Read, Grep, Glob\n");
    assert_has(world.read(".claude/skills/brainstorming/SKILL.md"), "---\nname: brainstorming\n");
    assert_has(world.read(".cursor/rules/developer.mdc"), "\nalwaysApply: false\n");
    for file in [
        ".claude/rules/tribunal.md",
        ".cursor/rules/tribunal.mdc",
        "AGENTS.md",
        ".tribunal/claude-project.md",
    ] {
        assert_has(world.read(file), "No globals.");
    }
    assert!(!world.repo.join(".claude/agents/private.md").exists());

    let after = world.checkout_state();
    world.tribunal(&["sync", "--check"]).expect(0);
    world.tribunal(&["sync"]).expect(0);
    assert_eq!((world.checkout_state(), ask(&world, &["roles"])), (after, roles));
    assert_eq!(
        synced(&world, &["--user", "--only", "claude"], "created"),
        [".claude/agents/private.md"]
    );
}

#[test]
fn a_change_of_the_catalog_updates_and_removes_what_was_generated() {
    let world = bare();
    world
        .write(".tribunal/skills/old/SKILL.md", "Old.\n")
        .configure("[sync]\ntargets = ['claude']")
        .tribunal(&["sync"])
        .expect(0);
    world.write(".tribunal/roles/judge.md", "Be fair.\n").sh("rm -r .tribunal/skills");
    assert_eq!(synced(&world, &["--check"], "updated"), [".claude/agents/judge.md"]);
    assert_eq!(synced(&world, &[], "removed"), [".claude/skills/old/SKILL.md"]);
    assert_has(world.read(".claude/agents/judge.md"), "Be fair.");
    assert!(
        [".claude/skills/old", ".cursor", "AGENTS.md"]
            .iter()
            .all(|path| !world.repo.join(path).exists())
    );
}

#[test]
fn hand_edits_and_the_users_own_files_are_never_clobbered() {
    let world = bare();
    let own = "---\nname: code-reviewer\n---\nOurs.\n";
    world
        .write(".claude/agents/code-reviewer.md", own)
        .write(".cursor/rules/docs.mdc", "Mine.\n")
        .write(".tribunal/roles/gone.md", "Gone.\n");
    assert_eq!(synced(&world, &[], "own"), [".cursor/rules/docs.mdc"]);
    assert!(!world.repo.join(".claude/agents/reviewer.md").exists());
    world.tribunal(&["sync", "--check"]).expect(0);

    world.sh("rm .tribunal/roles/gone.md; echo 'My line.' >>.claude/agents/judge.md; echo 'My line.' >>.claude/agents/gone.md");
    world.write("AGENTS.md", world.read("AGENTS.md").replace("### tdd", "### My line."));
    let edited = [".claude/agents/judge.md", ".claude/agents/gone.md", "AGENTS.md"];
    assert_has(world.tribunal(&["sync"]).expect(0).stdout, "judge.md: edited by hand");
    assert_eq!(synced(&world, &["--check"], "edited"), edited);
    edited.iter().for_each(|file| assert_has(world.read(file), "My line."));
    world.tribunal(&["sync", "--check"]).expect(1);

    world.sh("cp .claude/agents/judge.md .claude/agents/my-judge.md");
    world.tribunal(&["sync", "--force"]).expect(0);
    assert_has(world.read(".claude/agents/my-judge.md"), "My line.");
    world.sh("rm .claude/agents/my-judge.md");
    world.tribunal(&["sync"]).expect(0);
    assert_lacks(world.read("AGENTS.md") + &world.read(edited[0]), "My line.");
    assert_eq!(
        [world.read(".claude/agents/code-reviewer.md"), world.read(".cursor/rules/docs.mdc")],
        [own, "Mine.\n"]
    );
}

#[test]
fn the_users_part_of_agents_md_keeps_every_byte() {
    for saved in as_people_save("# Ours\n\nÜber alles testen.\n") {
        let world = bare();
        let (sync, bytes) = (
            |flags: &[&str]| world.tribunal(&[&["sync", "--only", "agents-md"], flags].concat()),
            || std::fs::read(world.repo.join("AGENTS.md")).unwrap(),
        );
        world.write("AGENTS.md", &saved);
        sync(&[]).expect(0);
        let first = bytes();
        assert!(first.starts_with(&saved) && first.len() > saved.len() + 1000);
        world.write(".tribunal/rules/zebra.md", "Shows a mark:\n<!-- tribunal:end -->\n");
        sync(&[]).expect(0);
        sync(&["--check"]).expect(0);
        world.sh("rm -r .tribunal");
        sync(&[]).expect(0);
        assert_eq!(bytes(), first);
    }
}

#[test]
fn a_generated_file_that_was_only_saved_differently_is_not_taken_for_edited() {
    let world = bare();
    world.tribunal(&["sync"]).expect(0);
    for path in [".claude/agents/judge.md", "AGENTS.md"] {
        for saved in as_people_save(&world.read(path)) {
            world.write(path, saved).tribunal(&["sync", "--check"]).expect(0);
        }
    }
}

#[test]
fn links_are_kept_within_the_project_and_refused_out_of_it() {
    let world = bare();
    world
        .write("CLAUDE.md", "Ours.\n")
        .sh("ln -s CLAUDE.md AGENTS.md; mkdir ~/elsewhere; ln -s ~/elsewhere .cursor");
    let ran = world.tribunal(&["sync"]).expect(1);
    assert_has(&ran.stdout, "leads out of the project");
    assert_eq!(world.sh("ls ~/elsewhere"), "");
    assert!(world.repo.join("AGENTS.md").is_symlink());
    assert_has(world.read("CLAUDE.md"), "Ours.\n\n<!-- tribunal:begin");

    let damaged = world.read("CLAUDE.md").replace("<!-- tribunal:end -->", "More of ours.");
    world.write("CLAUDE.md", &damaged);
    assert_eq!(synced(&world, &["--only", "agents-md", "--force"], "refused"), ["AGENTS.md"]);
    assert_eq!(world.read("CLAUDE.md"), damaged);
}

#[test]
fn remove_takes_out_all_that_was_generated_and_nothing_else() {
    for ours in [None, Some("# Ours\r\n\r\nTest it.\r\n")] {
        let world = bare();
        world.write(".claude/agents/mine.md", "Mine.\n");
        ours.map(|text| world.write("AGENTS.md", text));
        let tree = || world.sh("find . -name .git -prune -o -print | sort");
        let before = (world.checkout_state(), tree());
        world.tribunal(&["sync"]).expect(0);
        assert_eq!(synced(&world, &["--remove", "--only", "agents-md"], "removed"), ["AGENTS.md"]);
        world.tribunal(&["sync", "--remove"]).expect(0);
        assert_eq!((world.checkout_state(), tree()), before);
        assert_has(world.tribunal(&["sync", "--remove"]).expect(0).stdout, "has written nothing");
    }
}

#[test]
fn remove_leaves_edits_unless_forced_and_breaks_no_link() {
    let world = bare();
    world
        .write("CLAUDE.md", "")
        .sh("ln -s CLAUDE.md AGENTS.md; mkdir shared; ln -s shared .cursor");
    world.tribunal(&["sync"]).expect(0);
    let edited = [".claude/agents/judge.md", "AGENTS.md"];
    let texts = edited.map(|path| world.read(path).replacen(" the ", " THE ", 1));
    world.write(edited[0], &texts[0]).write("CLAUDE.md", &texts[1]);

    world.tribunal(&["sync", "--remove"]).expect(1);
    assert_eq!(edited.map(|path| world.read(path)), texts);
    assert_eq!(synced(&world, &["--remove", "--force"], "removed"), edited);
    assert_eq!((world.read("AGENTS.md"), world.sh("ls .cursor/")), (String::new(), String::new()));
}
