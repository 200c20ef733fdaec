//! What a person sees, in a real terminal.

use tribunal_testkit::{World, assert_has, assert_lacks, eventually};

use crate::{Cli, approve, done, shell, solve, tool, with_cli};

/// A tmux server of the test's own.
struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    fn running(world: &'a World, command: &str) -> Self {
        world.link("tmux", &tool("bin/tmux"));
        world.sh(&format!("tmux -u -S ../tmp/tmux new -d -x 110 -y 40 \"{command}; sleep 600\""));
        Self(world)
    }

    /// The screen with its colours, once it holds `text`.
    fn showing(&self, text: &str) -> String {
        let screen = |flags| self.0.sh(&format!("tmux -u -S ../tmp/tmux capture-pane {flags}"));
        eventually(&format!("the screen shows {text:?}"), || screen("-p").contains(text));
        screen("-pe")
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.0.try_sh("tmux -S ../tmp/tmux kill-server");
    }
}

#[test]
fn the_live_list_shows_the_role_the_tool_call_and_the_cost_and_obeys_no_color() {
    for no_color in ["", "NO_COLOR=1"] {
        let (world, model) = with_cli(Cli::Claude);
        // In a folder that the agent shares with this test.
        let go = world.allow_writes(&world.path("tmp")).path("tmp/go");
        model.play([
            solve(),
            shell(&format!(": waiting; until [ -e {go:?} ]; do sleep 0.1; done")),
            done(),
            approve(),
        ]);
        let terminal =
            Terminal::running(&world, &format!("{no_color} $TRIBUNAL run fix it --effort quick"));
        let live = terminal.showing("Bash : waiting");
        assert_has(live.lines().find(|line| line.contains("waiting")).unwrap(), "developer");
        std::fs::write(go, "").unwrap();
        let end = terminal.showing("tribunal apply");
        assert_lacks(&end, "waiting");
        assert_has(end.lines().find(|line| line.contains("implement")).unwrap(), "$0.0");
        assert_eq!([live, end].concat().contains('\x1b'), no_color.is_empty());
    }
}

#[test]
fn a_question_is_answered_at_the_terminal_or_from_another() {
    for typed_here in [true, false] {
        let world = crate::bare().with_project().with_agent();
        world.on(
            "implement",
            &["echo 'echo 1..1; echo ok 1 - other' >test.sh; echo 40 >answer.txt; finish"],
        );
        let terminal = Terminal::running(&world, "USER=sam $TRIBUNAL run fix it --effort quick");
        assert_has(
            terminal.showing("allow, reject or put-back"),
            "`the answer is 42` no longer runs",
        );
        if typed_here {
            world.sh("tmux -S ../tmp/tmux send-keys maybe Enter 2 Enter");
        } else {
            world.tribunal(&["answer", "q1", "reject"]).expect(0);
        }
        assert_has(
            terminal.showing("tribunal diff"),
            if typed_here { "reject, by sam, at the terminal" } else { "with `tribunal answer`" },
        );
    }
}

fn with_two_tasks() -> World {
    let world = crate::bare().with_project().with_agent();
    world.on("plan", &["plan medium \"$(task a answer.txt),$(task b b.txt)\""]);
    world
}

#[test]
fn a_plan_is_shown_and_can_be_rejected_and_edited_at_the_terminal() {
    let world = with_two_tasks();
    world.on("implement", &["touch $(task_id).txt; solve"]).program(
        "bin/edit",
        "read name; sed \"s/Task b/Task $name/\" \"$1\" >\"$1.new\"; mv \"$1.new\" \"$1\"",
    );
    let terminal = Terminal::running(&world, "EDITOR=edit $TRIBUNAL run two parts");
    for (prompt, typed) in [
        ("q1: approve, edit", "reject"),
        ("What should change?", "Be brief"),
        ("q2: approve, edit", "edit Enter typed"),
    ] {
        assert_has(terminal.showing(prompt), "Task b: Do b");
        let keys = if typed.contains("Enter") { typed.to_owned() } else { format!("'{typed}'") };
        world.sh(&format!("tmux -S ../tmp/tmux send-keys {keys} Enter"));
    }
    assert_has(terminal.showing("tribunal apply"), "typed.txt");
    assert_has(world.prompt("plan", 2), "Be brief");
}

#[test]
fn tmux_gets_a_pane_for_each_task_with_its_live_output() {
    let world = with_two_tasks();
    world.on(
        "implement",
        &["echo \"at work on $(task_id)\"; await go; touch $(task_id).txt; solve"],
    );
    let terminal = Terminal::running(&world, "$TRIBUNAL run two parts --yes --tmux");
    let panes = || world.sh("tmux -S ../tmp/tmux list-panes -F '#{pane_id}'");
    let shows = |text: &str| {
        panes().lines().skip(1).any(|pane| {
            world.sh(&format!("tmux -S ../tmp/tmux capture-pane -p -t {pane}")).contains(text)
        })
    };
    eventually("each task has its pane", || shows("at work on a") && shows("at work on b"));
    world.release("go");
    terminal.showing("tribunal apply");
    eventually("the panes close", || panes().lines().count() == 1);
}
