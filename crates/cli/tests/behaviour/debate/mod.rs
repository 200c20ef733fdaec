//! Meetings and tournaments.

mod in_runs;
mod meetings;
mod refine;

use serde_json::Value;
use tribunal_testkit::World;

use crate::crashes::in_turn;

fn inputs(world: &World, kind: &str) -> Vec<Value> {
    world.calls(kind).into_iter().map(|mut call| call["input"].take()).collect()
}

/// Once it begins to reply it cannot be cut short, so the line and the reply go together.
const NOTED: &str = "trap '' TERM; echo $TRIBUNAL_TURN >>$here/finished";

/// Kills a command at every fifth write to the journal, and resumes it.
fn survives_kills(
    world: impl Fn() -> World + Sync,
    command: &str,
    check: impl Fn(&World, Value) + Sync,
) {
    in_turn(125, 5, |chance| {
        let world = world();
        let start =
            |prefix: &str| world.try_sh(&format!("{prefix} exec $TRIBUNAL {command} --json"));
        if start(&format!("TRIBUNAL_CRASH_AT={chance}")).code.is_some() {
            return false;
        }
        let is_recorded = world.tribunal(&["status", "--json"]).json()[0].is_object();
        let ran = if is_recorded { world.tribunal(&["resume", "--json"]) } else { start("") };
        check(&world, ran.ended("planned"));
        true
    });
}
