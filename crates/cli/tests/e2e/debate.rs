//! Meetings and tournaments through the real CLIs.

use serde_json::json;
use tribunal_testkit::assert_has;
use tribunal_testkit::model::Move;

use crate::{Cli, sent, with_cli};

#[test]
fn each_real_cli_plays_a_round_with_no_tool_that_reads_or_writes() {
    for cli in [Cli::Claude, Cli::Codex] {
        let (world, model) = with_cli(cli);
        let authors = [json!({"problems": ["Vague"]}), json!({"text": "B"}), json!({"text": "AB"})];
        let ballots = [(); 3].map(|()| json!({"ranking": ["1", "2", "3"]}));
        model.play(authors.into_iter().chain(ballots).map(Move::Reply).collect::<Vec<_>>());
        let run = world
            .tribunal(&["refine", "answer.txt", "--max-rounds", "1", "--jobs", "1", "--json"])
            .ended("planned");
        assert_eq!(run["rounds"][0]["scores"], json!({"A": 6, "B": 6, "AB": 6}));
        let requests = model.requests();
        let tools = requests.iter().filter_map(|request| request["tools"].as_array()).flatten();
        let names: Vec<&str> =
            tools.map(|tool| tool["name"].as_str().unwrap_or("unnamed")).collect();
        let is_harmless = |name: &&str| {
            ["StructuredOutput", "DeferredToolPlaceholder", "update_plan", "request_user_input"]
                .contains(name)
        };
        assert!(requests.len() >= 6 && names.iter().all(is_harmless), "{names:?}");
    }
}

#[test]
fn each_real_cli_holds_a_meeting() {
    for cli in [Cli::Claude, Cli::Codex] {
        let (world, model) = with_cli(cli);
        let said = json!({"stance": "concern", "message": "Scripted worry."});
        let proposal = json!({"decisions": ["Scripted decision."], "rationale": "Scripted."});
        let replies = [vec![said.clone(); 4], vec![proposal], vec![said; 2]].concat();
        model.play(replies.into_iter().map(Move::Reply).collect::<Vec<_>>());
        let run = world
            .tribunal(&["meet", "orders", "--type", "kickoff", "--jobs", "1", "--json"])
            .ended("planned");
        assert_eq!(run["consensus"], true);
        assert_has(sent(&model), "Scripted decision.");
    }
}
