use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::{path_of, project_of};

#[test]
fn the_diff_has_findings_at_their_lines_and_marks_what_no_test_notices() {
    let world = crate::suite_world();
    world.on("implement", &["printf 'extra\\nmore\\n' >>name.txt; ln -sf answer.txt link; solve"]);
    world.write("link", "was a file\n").commit("Add");
    world.on("review", &[r#"report "$(finding name.txt 2 low quality Needless)""#]);
    let run = path_of(&world.run(&["--probe"]).ended("verified"));
    let page = world.dashboard().get(&format!("{run}/result")).expect(200);
    let (others, file) = page.split_once("<code>name.txt</code>").unwrap();
    let places = ["No test notices when", ">extra<", "Needless", ">more<"]
        .map(|text| file.find(text).expect(text));
    assert!(places.is_sorted(), "{file}");
    assert_lacks(others.split_once("<code>link</code>").unwrap().0, "No test notices when");
}

#[test]
fn a_saved_page_has_every_section_and_neither_a_script_nor_an_address() {
    let world = crate::plans::planning("a b:a");
    world.json("run 'build <script>it</script>' --yes").ended("verified");
    world.tribunal(&["show", "--html", "../run.html"]).expect(0);
    let page = world.read("../run.html");
    for part in [
        "data-task=\"b\"",
        "Scripted plan.",
        "Shown by running it",
        "test -f b.txt",
        "System prompt",
        "&lt;script&gt;it",
        "default-src",
    ] {
        assert_has(&page, part);
    }
    for part in ["<script", "<form", "token=", " src="] {
        assert_lacks(&page, part);
    }
    for target in page.split("href=\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert_has(&page, &format!("id=\"{target}\""));
    }
    assert_has(
        world.tribunal(&["show", "--html", "../none/run.html"]).expect(2).stderr,
        "could not write",
    );
}

#[test]
fn every_section_of_every_kind_of_run_is_drawn() {
    let world = crate::plans::planning("a b:a");
    world.write("draft.md", "draft\n").on("judge", &["prefer merged"]);
    world.on("revise", &["give_text revised"]).on("synthesize", &["give_text merged"]);
    let commands = [
        "plan it",
        "meet storage",
        "refine draft.md",
        "review",
        "issue new --title Title --body text",
        "run it --max-turns 3 --yes",
        "run it",
        "run it",
        "cancel",
    ];
    let runs = commands.map(|command| {
        let run = world.json(command).json();
        assert!(run["run"].is_string(), "{command}: {run}");
        path_of(&run)
    });
    let dashboard = world.dashboard();
    for run in &runs {
        for section in
            ["", "/plan", "/meetings", "/tournaments", "/result", "/steps", "/steps/1", "/events"]
        {
            dashboard.get(&format!("{run}{section}")).expect(200);
        }
        assert_has(world.sh(&format!("$TRIBUNAL show {} --html -", &run[6..])), "</html>");
    }
    let tournament = dashboard.get(&format!("{}/tournaments", runs[2])).body;
    [">revised<", ">merged<", "AB wins", "9 points", "AB ›"]
        .iter()
        .for_each(|part| assert_has(&tournament, part));
    let project = project_of(&dashboard);
    assert_has(dashboard.get(&project).expect(200), "storage");
    assert_has(
        dashboard.get(&format!("{project}/minutes/{}", &runs[1][6..])).expect(200),
        "Scripted decision 1.",
    );
    let older =
        dashboard.get(&format!("/api{project}/runs?limit=1&before={}", &runs[1][6..])).json();
    assert_eq!(path_of(&older[0]), runs[0]);
}

#[test]
fn what_an_editor_announces_is_on_its_projects_page() {
    let world = crate::world();
    let mut editor = world.mcp();
    let meeting =
        editor.call("start-meeting", json!({"topic": "Store", "agenda": ["Which"]}))["meetingId"]
            .take();
    let mvps = json!([{"id": "a", "title": "First cut", "goal": "Works", "status": "in-progress", "orderIndex": 0}]);
    editor.call("update-mvps", json!({"kickoffMeetingId": meeting, "mvps": mvps}));
    editor.call("announce-plan-state", json!({"phase": "clarify-asked", "questions": [{"id": "1", "question": "Which store?", "options": ["a", "b"]}]}));
    editor.call(
        "announce-plan-state",
        json!({"phase": "clarify-answered", "answers": [{"id": "1", "picked": "SQLite"}]}),
    );
    let dashboard = world.dashboard();
    for path in [project_of(&dashboard), format!("/runs/{}", meeting.as_str().unwrap())] {
        let page = dashboard.get(&path).expect(200);
        ["Which store? → SQLite", "First cut"].iter().for_each(|part| assert_has(&page, part));
    }
}

#[test]
fn a_key_in_an_agents_output_is_on_no_page() {
    let (world, key) = (crate::world(), ["AKIA", "QWERTYUIOPASDFGH"].concat());
    world.on("implement", &[&format!("echo using {key}; await go; solve")]);
    let owner = world.start_run(&[]);
    owner.until_it_says("using");
    world.release("go");
    owner.wait().ended("verified");
    let page = world.sh("$TRIBUNAL show --html -");
    assert_has(&page, "using [redacted");
    assert_lacks(page, &key);
}
