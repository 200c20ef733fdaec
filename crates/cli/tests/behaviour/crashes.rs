//! Kill Tribunal at any moment: `resume` reaches the same tree and repeats no finished turn.

use std::collections::BTreeSet;

use tribunal_testkit::{Ran, World};

/// Every kind of step: a red attempt, a retry, a finding, its validation, a fix and a second review. A turn's
/// script depends on its request alone, and leaves a line once it has replied.
fn eventful_world() -> World {
    let world = crate::world();
    // Once it begins to reply it cannot be cut short, so the line and the reply go together.
    let replies =
        |name: &str, reply: &str| format!("trap '' TERM; echo {name} >>$here/finished; {reply}");
    let either = |sign: &str, yes: String, no: String| {
        format!("if grep -q '{sign}' $request; then {yes}; else {no}; fi")
    };
    let wrong =
        format!("echo 40 >answer.txt; echo kept >first.txt; {}", replies("attempt-1", "finish"));
    world.on("implement", &[&either("\"attempt\":1", wrong, replies("attempt-2", "solve"))]);
    world.on(
        "review",
        &[&either(
            "note.txt",
            replies("review-2", "approve"),
            replies("review-1", "find_fault high Note"),
        )],
    );
    world.on("validate", &[&replies("validate", "rule confirmed")]);
    world.on("fix", &[&format!("echo why >note.txt; {}", replies("fix", "finish"))]);
    world
}

fn kill_an_eventful_run(
    at_least: usize,
    stride: usize,
    run_until: impl Fn(&World, usize) -> Ran + Sync,
) {
    let expected_tree = {
        let world = eventful_world();
        world.git(&format!("rev-parse {}^{{tree}}", world.run(&[]).ended("verified")["head"]))
    };
    let survives_a_kill_at = |chance: usize| {
        let world = eventful_world();
        let before = world.checkout_state();
        if run_until(&world, chance).code.is_some() {
            return false;
        }
        let is_recorded = world.tribunal(&["status", "--json"]).expect(0).json()[0].is_object();
        let run = if is_recorded { world.tribunal(&["resume", "--json"]) } else { world.run(&[]) }
            .ended("verified");
        assert_eq!(
            world.git(&format!("rev-parse {}^{{tree}}", run["branch"])),
            expected_tree,
            "kill {chance}"
        );
        let finished = std::fs::read_to_string(world.path("agent/finished")).unwrap();
        assert_eq!(
            finished, "attempt-1\nattempt-2\nreview-1\nvalidate\nfix\nreview-2\n",
            "kill {chance}"
        );
        assert_eq!(world.git("branch --list 'tribunal/*'").lines().count(), 1, "kill {chance}");
        assert_eq!(world.checkout_state(), before, "kill {chance}");
        true
    };
    in_turn(at_least, stride, survives_a_kill_at);
}

/// Kills a fresh run at each `stride`th of `at_least` chances, until one gets to its end unharmed.
pub fn in_turn(at_least: usize, stride: usize, survives_a_kill_at: impl Fn(usize) -> bool + Sync) {
    const LANES: usize = 2;
    let stride = if std::env::var_os("TRIBUNAL_EVERY_KILL").is_some() { 1 } else { stride };
    let killed: BTreeSet<usize> = std::thread::scope(|scope| {
        let lane = |first| {
            (first..)
                .step_by(LANES)
                .map(|nth| nth * stride)
                .take_while(|&chance| survives_a_kill_at(chance))
                .collect::<Vec<_>>()
        };
        let lanes: Vec<_> = (1..=LANES).map(|first| scope.spawn(move || lane(first))).collect();
        lanes.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    assert!(killed.len() >= at_least / stride, "only {} kills", killed.len());
}

/// These are the boundaries of every step and every turn, and the events between them.
#[test]
fn a_kill_before_or_after_any_write_to_the_journal_loses_nothing() {
    kill_an_eventful_run(120, 5, |world, chance| {
        world.try_sh(&format!(
            "TRIBUNAL_CRASH_AT={chance} exec $TRIBUNAL run 'fix the answer' --effort quick"
        ))
    });
}

/// These lie inside steps: while checking out, saving work and delivering. The git that was called
/// goes on as an orphan.
#[test]
fn a_kill_during_a_call_of_git_loses_nothing() {
    kill_an_eventful_run(60, 5, |world, chance| {
        let (git, calls) = (world.path("bin/git"), world.path("tmp/git-calls"));
        let count =
            format!("echo >>{calls:?}; [ $(wc -l <{calls:?}) -lt {chance} ] || kill -9 $OWNER");
        world.program("killing/git", &format!("{count}\nexec {git:?} \"$@\""));
        world.try_sh(&format!(
            "OWNER=$$ PATH={:?}:$PATH exec $TRIBUNAL run 'fix the answer' --effort quick",
            world.path("killing")
        ))
    });
}

#[test]
fn a_kill_in_a_review_with_fixes_loses_nothing() {
    in_turn(80, 7, |chance| {
        let world = eventful_world();
        world.write("answer.txt", "42\n");
        let review =
            |prefix: &str| world.try_sh(&format!("{prefix} exec $TRIBUNAL review --fix --json"));
        if review(&format!("TRIBUNAL_CRASH_AT={chance}")).code.is_some() {
            return false;
        }
        let is_recorded = world.tribunal(&["status", "--json"]).expect(0).json()[0].is_object();
        let ran = if is_recorded { world.tribunal(&["resume", "--json"]) } else { review("") };
        assert_eq!(ran.expect(0).json()["stop_reason"], "clean", "kill {chance}");
        assert_eq!(
            world.read("../agent/finished"),
            "review-1\nvalidate\nfix\nfix\nreview-2\n",
            "kill {chance}"
        );
        assert_eq!(world.git("status --short"), " M answer.txt\n?? note.txt", "kill {chance}");
        true
    });
}

/// Two tasks at once, one that depends on them, a red merge, and a question.
#[test]
fn a_kill_in_a_plan_of_several_tasks_loses_nothing() {
    use crate::plans::{WORK, planning};
    in_turn(100, 9, |chance| {
        let world = planning("a b c:a");
        // Once it begins to reply it cannot be cut short, so the line and the reply go together.
        let note = "trap '' TERM; echo $TRIBUNAL_TURN $(grep -o '\"attempt\":[0-9]' $request) $id >>$here/finished";
        let is_first = "[ $id = b ] && grep -q '\"attempt\":1' $request";
        world.on(
            "implement",
            &[&format!("{WORK}; if {is_first}; then echo false >tests/b; fi; {note}; finish")],
        );
        let tribunal = |words: &str| world.try_sh(&format!("{words} --json"));
        // Both processes are killed: the one before the question, and the one after it.
        let crashing = format!("TRIBUNAL_CRASH_AT={chance} exec $TRIBUNAL");
        let was_killed = tribunal(&format!("{crashing} run parts")).code.is_none();
        if was_killed {
            let is_recorded = world.tribunal(&["status", "--json"]).json()[0].is_object();
            tribunal(if is_recorded { "$TRIBUNAL resume" } else { "$TRIBUNAL run parts" })
                .ended("waiting");
        }
        world.tribunal(&["answer", "q1", "approve"]).expect(0);
        let was_killed_again = tribunal(&format!("{crashing} resume")).code.is_none();
        let run = world.tribunal(&["resume", "--json"]).ended("verified");
        assert_eq!(
            world.sh("sort ../agent/finished | tr -d '\"' | cut -d: -f2 | tr '\\n' ,"),
            "1 a,1 b,1 c,2 b,",
            "kill {chance}"
        );
        assert_eq!(
            (
                world.delivered(&run).len(),
                world.git(&format!("rev-list --count main..{}", run["branch"]))
            ),
            (6, "3".to_owned()),
            "kill {chance}"
        );
        was_killed || was_killed_again
    });
}

#[test]
fn a_journal_from_a_newer_version_is_refused_untouched() {
    let world = crate::world();
    world.run(&[]).ended("verified");
    let journal = world.path("state/journal.db");
    rusqlite::Connection::open(&journal).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&journal).unwrap();
    for command in [&["status"][..], &["run", "x"]] {
        tribunal_testkit::assert_has(
            world.tribunal(command).expect(2).stderr,
            "from a newer Tribunal",
        );
    }
    assert_eq!(std::fs::read(&journal).unwrap(), before);
}
