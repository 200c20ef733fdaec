use serde_json::json;

use super::{ask, each, refusal};
use crate::bare;

#[test]
fn the_table_of_prompts_in_five_languages_routes_as_written() {
    let (world, mut wrong) = (bare(), Vec::new());
    let rows: Vec<&str> = include_str!("routes.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    assert!(rows.len() >= 100);
    for row in rows {
        let cells: Vec<&str> = row.split(" | ").collect();
        let reply = ask(&world, &["route", cells[0]]);
        let has_keyword = reply["warnings"] == json!([]);
        let text = |field: &str| reply[field].as_str().unwrap_or("-");
        let got = [
            if has_keyword { text("mode") } else { "?" },
            text("delegates_to"),
            text("primary_agent_source"),
            text("language"),
        ];
        let named = [
            each(&reply["skills"], "skillName"),
            each(&reply["dispatchReady"]["parallelAgents"], "name"),
        ]
        .concat();
        let mut expected = cells.get(5).into_iter().flat_map(|names| names.split(' '));
        if got != cells[1..5]
            || expected.any(|name| named.contains(&&name[1..]) != name.starts_with('+'))
        {
            wrong.push(format!("{row}\n    {got:?} {named:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_reply_has_the_fields_of_parse_mode() {
    let world = bare();
    world.configure("[auto]\nmax_iterations = 7");
    let reply = ask(&world, &["route", "AUTO: design the auth API"]);
    assert_eq!(reply["originalPrompt"], "design the auth API");
    assert_eq!(reply["autoConfig"], json!({"maxIterations": 7}));
    assert_eq!(reply["activation_message"]["formatted"], "🤖 solution-architect [Primary Agent]");
    assert_eq!(reply["activation_message"]["activations"][0]["tier"], "primary");
    assert_eq!(reply["recommended_act_agent"]["agentName"], "backend-developer");
    assert_eq!(reply["parallelAgentsRecommendation"]["specialists"][0], "architecture-specialist");
    assert_eq!(
        reply["dispatchReady"]["parallelAgents"][0]["dispatchParams"]["run_in_background"],
        true
    );
    assert_eq!(
        each(&reply["rules"], "name"),
        ["parallel-work", "project", "severity", "tdd", "workflow"]
    );
    assert!(reply["available_act_agents"].as_array().unwrap().contains(&json!("agent-architect")));
    // Decomposed, as macOS gives them.
    for prompt in ["AUTOMA\u{301}TICO ya", "\u{110c}\u{1161}\u{1103}\u{1169}\u{11bc} ya"] {
        let reply = ask(&world, &["route", prompt]);
        assert_eq!((&reply["mode"], &reply["originalPrompt"]), (&json!("AUTO"), &json!("ya")));
    }
    refusal(&world, &["route", " "]);
}

#[test]
fn each_source_of_the_act_agent_outranks_the_next() {
    let world = bare();
    let lead = |prompt: &str, flags: &[&str]| {
        ask(&world, &[&["route", prompt], flags].concat())["delegates_to"].take()
    };
    assert_eq!(lead("ACT go on", &[]), "developer");
    world.write(
        "package.json",
        r#"{"scripts": {"next": "x"}, "devDependencies": {"eslint-plugin-react": "1"}}"#,
    );
    assert_eq!(lead("ACT go on", &[]), "developer");
    world.write("requirements.txt", "Django==5.0\n");
    assert_eq!(lead("ACT go on", &[]), "backend-developer");
    world.write("package.json", r#"{"dependencies": {"vue": "3"}}"#);
    assert_eq!(lead("ACT go on", &[]), "frontend-developer");
    assert_eq!(lead("ACT go on", &["--file", "main.tf"]), "devops-engineer");
    world.configure("primary_agent = 'agent-architect'");
    assert_eq!(lead("ACT edit main.tf", &[]), "agent-architect");
    assert_eq!(lead("ACT edit main.tf and tsconfig.json", &[]), "tooling-engineer");
    let recommended = ["--recommended-agent", "backend-developer"];
    assert_eq!(lead("ACT edit tsconfig.json", &recommended), "backend-developer");
    assert_eq!(lead("ACT edit tsconfig.json as devops-engineer", &recommended), "devops-engineer");
    assert_eq!(
        lead("ACT edit tsconfig.json, not with backend-developer", &recommended),
        "tooling-engineer"
    );
    world.configure("[agents.tooling-engineer]\ndisabled = true");
    assert_eq!(lead("ACT edit tsconfig.json", &[]), "frontend-developer");
}

#[test]
fn three_concepts_make_a_recommendation_sure() {
    let recommend = |prompt| ask(&bare(), &["skills", "--for", prompt])["recommendations"].take();
    let one = recommend("There is a bug in the login");
    assert_eq!(
        (&one[0]["confidence"], &one[0]["matchedPatterns"]),
        (&json!("medium"), &json!(["bug"]))
    );
    let three = recommend("Build the dashboard; first debug the error that crashes it");
    assert_eq!(each(&three, "skillName"), ["systematic-debugging", "frontend-design"]);
    assert_eq!(each(&three, "confidence"), ["high", "medium"]);
    assert_eq!(recommend("hello"), json!([]));
}
