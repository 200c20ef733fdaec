//! Jira and Linear, against mocks that are written from their API descriptions.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tribunal_testkit::http::{Message, Served, refusal};
use tribunal_testkit::{World, assert_has, assert_lacks};

type Comments = Arc<Mutex<Vec<Value>>>;

/// Jira Cloud, with SHOP-1 and SHOP-2, and one item on each page.
fn jira(world: &mut World) -> (Served, Comments) {
    let said = |body: &str| json!({"author": {"displayName": "teammate"}, "body": body});
    let mut hidden = said("For staff only.");
    hidden["visibility"] = json!({"type": "role", "value": "Staff"});
    let comments = Arc::new(Mutex::new(vec![hidden, said("Not 43.")]));
    let shared = comments.clone();
    let answer = move |request: Message| {
        let (line, mut comments) =
            (request.line.replace("/rest/api/2/", ""), shared.lock().unwrap());
        let issue = |key: &str| {
            let fields = json!({"summary": "Wrong answer", "description": "It is 41.\nFixes #9", "customfield_7": "It holds 42."});
            json!({"key": key, "fields": fields, "names": {"customfield_7": "Acceptance Criteria"}})
        };
        let from = line.split_once("startAt=").map_or(0, |(_, at)| at.parse().unwrap());
        let body = match Vec::from_iter(line.split('?').next()?.split([' ', '/']))[..] {
            _ if request.header("authorization") != "Basic dXNlcjpkdW1teS0wMDA1" => {
                return line.contains("myself").then(|| refusal(401, "Unauthorized"));
            }
            ["GET", "myself"] => json!({}),
            ["GET", "issue", key @ ("SHOP-1" | "SHOP-2")] => issue(key),
            ["GET", "issue", _, "comment"] => {
                json!({"total": comments.len(), "comments": [comments[from]]})
            }
            ["POST", "issue", _, "comment"] => {
                comments.push(said(request.json()["body"].as_str()?));
                json!({})
            }
            ["GET", "search", "jql"] if line.contains("nextPageToken=next") => {
                json!({"issues": [issue("SHOP-2")]})
            }
            ["GET", "search", "jql"] if line.contains("jql=project%20%3D%20SHOP") => {
                json!({"issues": [issue("SHOP-1")], "nextPageToken": "next"})
            }
            _ => return None,
        };
        Some((200, Vec::new(), body))
    };
    let server =
        Served::start(move |request| answer(request).unwrap_or(refusal(404, "Not found")).into());
    world.set_env("JIRA_URL", format!("http://{}", server.address()));
    world.set_env("JIRA_EMAIL", "user").set_env("JIRA_API_TOKEN", "dummy-0005");
    (server, comments)
}

/// With ENG-1.
fn linear(world: &mut World) -> (Served, Comments) {
    let comments =
        Arc::new(Mutex::new(vec![json!({"body": "Not 43.", "user": {"name": "teammate"}})]));
    let shared = comments.clone();
    let server = Served::start(move |request| {
        let (body, mut comments) = (request.json(), shared.lock().unwrap());
        let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
        let issue = json!({
            "id": "uuid-1", "identifier": "ENG-1", "title": "Wrong answer", "description": "It holds 42.",
            "url": "https://linear.app/acme/issue/ENG-1/wrong-answer", "comments": {"nodes": *comments},
        });
        let answer = match variables["id"].as_str() {
            _ if request.header("authorization") != "dummy-0006" => {
                return refusal(401, "No").into();
            }
            Some("uuid-1") if query.contains("commentCreate") => {
                comments.push(json!({"body": variables["body"]}));
                json!({"data": {"commentCreate": {"success": true}}})
            }
            Some("ENG-1") => json!({"data": {"issue": issue}}),
            None if variables["filter"]["and"][0]
                == json!({"team": {"key": {"eqIgnoreCase": "ENG"}}}) =>
            {
                json!({"data": {"issues": {"nodes": [issue]}}})
            }
            _ => json!({"errors": [{"message": "Entity not found: Issue"}]}),
        };
        (200, Vec::new(), answer).into()
    });
    world.set_env("LINEAR_API_URL", format!("http://{}/graphql", server.address()));
    world.set_env("LINEAR_API_KEY", "dummy-0006");
    (server, comments)
}

#[test]
fn a_ticket_is_read_and_linked_and_gets_a_comment_only_with_post() {
    let mut world = crate::world();
    let (of_jira, of_linear) = (jira(&mut world), linear(&mut world));
    let url = "https://linear.app/acme/issue/ENG-1/wrong-answer";
    for (key, item, (_, comments), call) in
        [("SHOP-1", "SHOP-1", &of_jira, 1), ("ENG-1", url, &of_linear, 3)]
    {
        let before = comments.lock().unwrap().len();
        let run = world.json(&format!("run {item} --effort quick")).ended("verified");
        ["Wrong answer", "It holds 42.", "teammate: Not 43."]
            .iter()
            .for_each(|part| assert_has(world.prompt("implement", call), part));
        assert_lacks(world.prompt("implement", call), "For staff only.");
        let message = world.git(&format!("log -1 --format=%B {}", run["head"]));
        assert!(message.ends_with(&format!("Refs {key}")) && !message.contains("#9"), "{message}");
        assert_eq!(comments.lock().unwrap().len(), before);

        let run = world.json(&format!("run {item} --effort quick --pr --post")).ended("verified");
        assert_has(&comments.lock().unwrap()[before]["body"], "ended verified: ");
        assert_has(
            world.read(run["pull_request"]["url"].as_str().unwrap()),
            &format!("Refs [{key}](<http"),
        );
    }
}

#[test]
fn a_batch_takes_the_tickets_of_a_query() {
    let mut world = crate::world();
    let _servers = (jira(&mut world), linear(&mut world));
    for (query, tickets) in [("--jira 'project = SHOP'", 2), ("--linear team:ENG", 1)] {
        let batch = world.json(&format!("batch {query} --effort quick")).expect(0).json();
        assert_eq!(batch["items"].as_array().unwrap().len(), tickets);
    }
    assert_eq!(world.call_count("implement"), 3);
}

#[test]
fn a_ticket_that_cannot_be_read_is_refused_before_any_turn() {
    let mut world = crate::world();
    let refusal = |world: &World, item: &str| world.json(&format!("run {item}")).expect(2).stderr;
    assert_has(refusal(&world, "SHOP-1"), "set JIRA_URL");
    let _server = jira(&mut world);
    assert_has(refusal(&world, "SHOP-9"), "no ticket SHOP-9");
    assert_has(
        refusal(&world, "https://other.invalid/browse/SHOP-1"),
        "no tracker at other.invalid",
    );
    assert_has(refusal(world.set_env("JIRA_API_TOKEN", "expired"), "SHOP-1"), "refuses the token");
    assert_eq!(world.call_count("implement"), 0);
}
