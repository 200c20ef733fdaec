use serde_json::json;
use tribunal_testkit::dashboard::Dashboard;
use tribunal_testkit::{Signal, assert_has, assert_lacks, eventually};

use super::{path_of, until_it_is};

#[test]
fn every_route_needs_the_token_the_right_host_and_no_other_origin() {
    let world = crate::world();
    let (run, dashboard) =
        (path_of(&world.json("run fix --effort standard").ended("waiting")), world.dashboard());
    let (host, usual) =
        (format!("Host: localhost:{}\r\n", dashboard.port), dashboard.usual_headers());
    let requests = [
        "GET /",
        "GET /page.js",
        "GET /api/events",
        "GET /api/projects",
        "GET /nothing",
        "POST /api/questions/q1",
    ];
    for request in requests
        .map(str::to_owned)
        .into_iter()
        .chain([format!("GET {run}"), format!("POST /api{run}/cancel")])
    {
        let status = |request: &str, headers: &str| {
            dashboard.send(request, headers, r#"{"choice":"approve"}"#).status
        };
        let statuses = [
            status(&request, &host),
            status(&format!("{request}?token=wrong"), &host),
            status(&request, &usual.replace("127.0.0.1", "rebound.example")),
            status(&request, &usual.replace("127.0.0.1:", "127.0.0.1:1@rebound.example:")),
            status(&request, &format!("{usual}Origin: http://127.0.0.1:1\r\n")),
            status(&request, &format!("{usual}Origin: null\r\n")),
        ];
        assert_eq!(statuses, [401, 401, 403, 403, 403, 403], "{request}");
    }
    assert_eq!(dashboard.get(&format!("/api{run}")).json()["questions"][0]["id"], "q1");
    let home = dashboard.send(&format!("GET /?token={}", dashboard.token), &host, "");
    assert_has(&home.head, "content-security-policy: default-src 'none'");
    assert_lacks(&home.head, "unsafe");
    assert_has(home.expect(200), "Needs you");
}

#[test]
fn a_second_start_points_to_the_first_and_a_link_outlasts_a_restart() {
    let world = crate::world();
    let mut first = world.dashboard();
    assert_eq!(
        world.tribunal(&["dashboard", "--no-open"]).expect(0).stdout,
        format!("{}\n", first.url)
    );
    let process = first.process.take().unwrap();
    process.signal(Signal::TERM);
    process.wait().expect(0);
    let again = world.dashboard();
    Dashboard { port: again.port, ..first }.get("/").expect(200);
    // Agents can read every file.
    assert_lacks(world.stored() + &world.sh("ls -R ../state"), &again.token);
    let other = crate::world();
    assert_has(
        other.tribunal(&["dashboard", "--port", &again.port.to_string()]).expect(2).stderr,
        "or 0 for any",
    );
}

#[test]
fn the_browser_gets_a_link_that_works_once() {
    let world = crate::world();
    let (dashboard, opened) = (world.dashboard(), world.path("opened"));
    let opener = if cfg!(target_os = "macos") { "bin/open" } else { "bin/xdg-open" };
    world.program(opener, &format!("echo $1 >{opened:?}.new; mv {opened:?}.new {opened:?}"));
    world.tribunal(&["dashboard"]).expect(0);
    eventually("the browser is started", || opened.exists());
    let link = Dashboard::at(world.read(&opened).trim());
    assert_has(link.get("/").head, &format!("location: /?token={}", dashboard.token));
    link.get("/").expect(401);
}

#[test]
fn an_editor_starts_it_and_its_link_cannot_waive_evidence_or_raise_limits() {
    let world = crate::suite_world();
    world.on("implement", &["rm -f tests/name; solve"]);
    let (run, mut editor) = (world.run(&[]).ended("waiting"), world.mcp());
    assert_eq!(editor.call("get_run", json!({})).get("dashboard"), None);
    let link =
        Dashboard::at(editor.call("open_dashboard", json!({}))["dashboard"].as_str().unwrap());
    assert_eq!(
        editor.call("get_run", json!({}))["dashboard"],
        link.url.replace("/?", &format!("{}?", path_of(&run)))
    );
    assert_has(
        link.post("/api/questions/q1", json!({"choice": "1"})).expect(403),
        "terminal of your own",
    );
    link.post(&format!("/api{}/resume", path_of(&run)), json!({"budget_usd": 99})).expect(403);

    let own = Dashboard::at(world.tribunal(&["dashboard", "--no-open"]).expect(0).stdout.trim());
    own.post("/api/questions/q1", json!({"choice": "allow"})).expect(200);
    assert_has(&until_it_is(&own, &run, "verified")["allowances"], "in the dashboard");
}
