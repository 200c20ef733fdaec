//! A repository that is moved keeps its runs; a copy does not take them.

use tribunal_testkit::assert_has;

use crate::world;

#[test]
fn runs_and_opened_checkouts_follow_a_repository_that_is_moved_but_not_a_copy() {
    let mut world = world();
    world.write(".gitignore", "*.db\n").commit("Ignore");
    let first = world.run(&[]).ended("verified")["run"].take();
    world.sh("echo rows >$($TRIBUNAL open)/dev.db");
    world.run(&["--max-turns", "1"]).ended("paused");

    let in_a_copy = world.try_sh(&format!("cp -R . ../copy; cd ../copy; $TRIBUNAL apply {first}"));
    assert_has(in_a_copy.expect(2).stderr, "belongs to another repository");

    world.sh("mv ../repo ../moved");
    (world.repo, world.cwd) = (world.path("moved"), world.path("moved"));
    assert_eq!(world.json("status").json().as_array().unwrap().len(), 2);
    world.json("resume --max-turns 2").ended("verified");
    assert_eq!(world.call_count("implement"), 2);
    assert_eq!(
        world.sh(&format!("cd $($TRIBUNAL open {first}); git status -s; cat dev.db")),
        "rows"
    );
    world.json(&format!("apply {first}")).expect(0);
    assert_eq!(world.read("answer.txt"), "42\n");
}
