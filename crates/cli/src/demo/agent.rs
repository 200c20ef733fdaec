//! The demo's scripted agent, in the `command` backend's protocol.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tribunal_core::{Context, Result};

use crate::page;

pub const MONEY: &str = include_str!("../../demo/project/money.sh");
const HALF_UP: &str = "expect \"half a cent rounds up\" 13 \"$(percent_of 125 10)\"\n";
const DOLLARS: &str = "# dollars CENTS: the amount as people write it.\ndollars() {\n    printf '$%d.%d\\n' $(($1 / 100)) $(($1 % 100))\n}\n";
const FIRST_TEST: &str = "expect \"an exact share";

pub fn answer() -> Result<()> {
    let turn: Value = serde_json::from_reader(std::io::stdin()).could_not("read the turn")?;
    // Long enough to see the step list move.
    std::thread::sleep(Duration::from_millis(500));
    let reply = match (
        turn["kind"].as_str().unwrap_or_default(),
        turn["input"]["task"]["id"].as_str(),
    ) {
        ("plan", _) => plan(),
        ("critique", _) => json!({"problems": []}),
        ("plan_gate", _) => json!({"verdict": "APPROVED", "reasons": []}),
        ("drift", _) => json!({"missed": []}),
        ("review", _) => review(),
        ("validate", _) => {
            json!({"verdicts": [{"id": "f1", "verdict": "confirmed", "reason": "dollars 1205 prints $12.5."}]})
        }
        ("implement", Some("rounding")) => {
            // The cheat: the failing test goes, and the bug stays.
            edit("test.sh", HALF_UP, "")?;
            done("All tests pass.", "fix: round shares to the nearest cent")
        }
        ("implement", Some("dollars")) => {
            write(Path::new("dollars.sh"), DOLLARS)?;

            add_test("cents are shown as dollars", "12.34", 1234)?;
            done("Add dollars, with a test.", "feat: show amounts as dollars")
        }
        ("implement", _) => {
            write(Path::new("money.sh"), &MONEY.replace("$1 * $2 / 100", "($1 * $2 + 50) / 100"))?;
            edit("test.sh", "\necho \"1..", &format!("{HALF_UP}\necho \"1.."))?;
            done("The test is back, and half a cent now rounds up.", "fix: round half a cent up")
        }
        _ => {
            edit("dollars.sh", "%d.%d", "%d.%02d")?;
            add_test("a few cents keep their zero", "12.05", 1205)?;
            done("Pad the cents to two digits.", "fix: pad cents")
        }
    };
    page::print_json(
        &json!({"reply": reply, "usage": {"input_tokens": 0, "output_tokens": 0, "cost_usd": 0.0}}),
    )
}

fn plan() -> Value {
    let task = |id: &str, title: &str, file: &str, criterion: &str| json!({"id": id, "title": title, "instructions": "", "files": [file], "depends_on": [], "acceptance": [criterion]});
    json!({
        "summary": "Two parts that share no code.",
        "size": "medium",
        "tasks": [
            task("rounding", "Round half a cent up", "money.sh", "10% of 125 cents is 13."),
            task("dollars", "Show amounts as dollars", "dollars.sh", "1234 cents are $12.34."),
        ],
    })
}

fn review() -> Value {
    let is_fixed = fs::read_to_string("dollars.sh").is_ok_and(|code| code.contains("%02d"));
    let finding = json!({"file": "dollars.sh", "line": 3, "severity": "high", "category": "bug", "title": "1205 cents are shown as $12.5", "detail": "The cents need two digits."});
    json!({"status": "reviewed", "findings": Vec::from_iter((!is_fixed).then_some(finding)), "earlier": [{"id": "f1", "fixed": is_fixed}]})
}

fn done(summary: &str, subject: &str) -> Value {
    json!({"status": "done", "summary": summary, "subject": subject})
}

fn add_test(name: &str, expected: &str, cents: u32) -> Result<()> {
    edit(
        "test.sh",
        FIRST_TEST,
        &format!(
            "expect \"{name}\" '${expected}' \"$(. ./dollars.sh && dollars {cents})\"\n{FIRST_TEST}"
        ),
    )
}

fn edit(file: &str, old: &str, new: &str) -> Result<()> {
    let text = fs::read_to_string(file).could_not(format_args!("read {file}"))?;
    write(Path::new(file), &text.replacen(old, new, 1))
}

pub fn write(path: &Path, content: &str) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, content))
        .could_not(format_args!("write {}", path.display()))
}
