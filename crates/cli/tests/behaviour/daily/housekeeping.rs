//! The pools' cap, and `init --remove`.

use tribunal_testkit::assert_has;

use crate::{bare, world};

#[test]
fn idle_checkouts_go_once_the_pools_are_over_their_cap() {
    let world = world();
    world.write("large.txt", "x".repeat(3_000_000)).commit("Add a large file");
    let checkouts =
        || world.sh("ls -d ../state/projects/*/*/*/tree | wc -l").trim().parse::<u32>().unwrap();
    world.run(&[]).ended("verified");
    assert!(checkouts() >= 2);
    world.configure_user("[limits]\nmax_disk_mb = 4");
    world.run(&[]).ended("verified");
    assert_eq!(checkouts(), 1);
}

#[test]
fn init_takes_back_exactly_what_it_wrote() {
    let world = bare();
    world.commit("Start");
    let before = world.checkout_state();
    world.sh("$TRIBUNAL init && $TRIBUNAL init --tiered && $TRIBUNAL init --remove --dry-run && test -f .tribunal/config.toml");
    world.json("init --remove").expect(0);
    assert_eq!((world.checkout_state(), world.repo.join(".tribunal").exists()), (before, false));

    world.write(".tribunal/config.toml", "language = 'ko'\r\n[limits]\r\njobs = 2");
    world.sh("$TRIBUNAL init --tiered && printf '\\n[auto]\\n' >>.tribunal/config.toml && $TRIBUNAL init --remove");
    assert_eq!(
        world.read(".tribunal/config.toml"),
        "language = 'ko'\r\n[limits]\r\njobs = 2\n[auto]\n"
    );

    world.sh("$TRIBUNAL init --tiered");
    let edited = world.read(".tribunal/config.toml").replace("haiku", "sonnet");
    world.write(".tribunal/config.toml", &edited);
    assert_has(world.tribunal(&["init", "--remove"]).expect(1).stdout, "has been edited since");
    assert_eq!(world.read(".tribunal/config.toml"), edited);
}

#[test]
fn an_opened_checkout_stays_while_it_holds_a_file_of_the_users() {
    let world = world();
    world.write(".gitignore", ".env\n*.db\ndata/\n").write(".worktreeinclude", ".env\n");
    world.write(".env", "A=b\n");
    world.configure("setup = 'mkdir -p data; touch data/seed'\n[[gates]]\nname = 'test'\ncommand = 'sh test.sh'");
    world.run(&[]).ended("verified");
    let path = world.sh("$TRIBUNAL open");
    let own = [".env", "data/mine", "dev.db"];
    world.sh(&format!(
        "cd {path}; for f in {}; do echo mine >>$f; touch -t 200001010000 $f; done",
        own.join(" ")
    ));
    // Setting it up again must not take them for the set-up's.
    world.on("implement", &["echo more >more.md; finish"]).json("run --continue 'add more'");
    world.sh("$TRIBUNAL open && $TRIBUNAL apply");
    world.write(format!("{path}/draft.txt"), "mine\n");
    let kept = world.json("clean").expect(0).json()["not_removed"].take();
    for file in own.into_iter().chain(["draft.txt"]) {
        assert_has(&kept, file);
        assert_has(world.sh(&format!("cd {path}; cat {file}; rm {file}")), "mine");
    }
    world.json("clean").expect(0);
    assert!(!std::path::Path::new(&path).exists());
}
