//! Claude Code's hooks. They start no git and no agent, since each delays the editor.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tribunal_catalog::Catalog;
use tribunal_catalog::places::{Places, repository_root};
use tribunal_catalog::route::split_keyword;
use tribunal_core::ids::digest;
use tribunal_core::text::{count, one_line};
use tribunal_core::turn::Access;
use tribunal_core::{Context, Error, Result};
use tribunal_engine::{Engine, OpenRun, real_path};

use crate::resources::how_to_start;

const ORIENTATION: &str = "Tribunal is installed. It turns a request into a git branch that is shown to work: its own code runs the tests and decides. Use its skills (run, plan, review, ralf, meet, issue, pr) when the user asks for one, or starts a prompt with PLAN, ACT, EVAL or AUTO.";
const EDITING: [&str; 4] = ["Edit", "MultiEdit", "NotebookEdit", "Write"];

/// What to print for a hook's input. A fault is said to the user, and blocks nothing.
pub fn answer(input: Result<String>) -> Option<Value> {
    let event = || serde_json::from_str::<Value>(&input?).could_not("read the hook's input");
    event().and_then(|event| decide(&event)).unwrap_or_else(|error| Some(json!({"systemMessage": format!("Tribunal's hook failed, and was skipped: {}", one_line(&error.to_string(), 300))})))
}

fn decide(event: &Value) -> Result<Option<Value>> {
    if std::env::var_os("TRIBUNAL_TURN").is_some() {
        return Ok(None);
    }
    let text = |key: &str| event[key].as_str().unwrap_or_default();
    let name = event["hook_event_name"]
        .as_str()
        .ok_or_else(|| Error::usage("its input names no event"))?;
    // The session's folder may be a turn's worktree by now.
    let dir =
        std::env::var_os("CLAUDE_PROJECT_DIR").map_or(PathBuf::from(text("cwd")), PathBuf::from);
    let (root, places) = (root_of(&dir), Places::find()?);
    let runs = if places.state.exists() {
        Engine::open_at_once(places, &root)?.open_runs(&root)?
    } else {
        Vec::new()
    };
    let context = |lines: Vec<String>| {
        (!lines.is_empty()).then(|| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": lines.join("\n")}}))
    };
    Ok(match name {
        "SessionStart" => context(orientation(&runs)),
        "UserPromptSubmit" => context(on_a_prompt(text("prompt"), &runs)?),
        "PreToolUse" => permission(event, &root, &runs).map(|(decision, reason)| json!({"hookSpecificOutput": {"hookEventName": name, "permissionDecision": decision, "permissionDecisionReason": reason}})),
        "Stop" => at_a_stop(event, &root, &runs)?,
        _ => None,
    })
}

fn root_of(dir: &Path) -> PathBuf {
    let dir = real_path(dir);
    repository_root(&dir).unwrap_or(&dir).to_owned()
}

/// Under 2 KB, however many runs there are.
fn orientation(runs: &[OpenRun]) -> Vec<String> {
    let (mut lines, mut room) = (vec![ORIENTATION.to_owned()], 1400_usize);
    for (at, OpenRun { report, turns, .. }) in runs.iter().enumerate() {
        let title = json!(one_line(&report.title, 60));
        let mut line = format!("Run {} is {}: {title}", report.run, report.outcome.name());
        if let Some(it) = report.questions.first() {
            line += &format!(" It asks {}: {}", it.id, json!(one_line(&it.choice.text, 100)));
        }
        if !turns.is_empty() {
            line += &format!(" It has {} for you.", count(turns.len(), "turn"));
        }
        let Some(left) = room.checked_sub(json!(line).to_string().len()) else {
            lines.push(format!("`tribunal status` lists {} more.", runs.len() - at));
            break;
        };
        room = left;
        lines.push(line);
    }
    lines.extend((!runs.is_empty()).then(|| "get_run follows a run.".to_owned()));
    lines
}

fn on_a_prompt(prompt: &str, runs: &[OpenRun]) -> Result<Vec<String>> {
    let keyword =
        split_keyword(&Catalog::built_in(tribunal_catalog::entries::Kind::Mode)?, prompt).0;
    let mode = keyword.map(|mode| {
        format!(
            "The prompt starts with Tribunal's keyword {}. If it is meant as one, {}.",
            mode.name().to_uppercase(),
            how_to_start(mode)
        )
    });
    let comments = runs.iter().flat_map(|OpenRun { report, comments, .. }| {
        comments.iter().map(|text| {
            let (run, text) = (&report.run, json!(one_line(text, 300)));
            format!("The user has told run {run} this, which no turn has heard yet: {text}")
        })
    });
    Ok(mode.into_iter().chain(comments.take(5)).collect())
}

fn permission(event: &Value, root: &Path, runs: &[OpenRun]) -> Option<(&'static str, String)> {
    let (input, tool) = (&event["tool_input"], event["tool_name"].as_str()?);
    let given =
        ["file_path", "notebook_path", "path"].iter().find_map(|key| input[key].as_str())?;
    let (path, writes) =
        (real_path(&Path::new(event["cwd"].as_str()?).join(given)), EDITING.contains(&tool));
    // A link in a worktree may lead anywhere.
    let path = path.canonicalize().ok().or((!path.is_symlink()).then_some(path))?;
    // What is in `.git` can make git run commands.
    let is_plain = path.iter().all(|part| !part.eq_ignore_ascii_case(".git"));
    let is_in = |place: &str| is_plain && path.starts_with(real_path(place.as_ref()));
    let uses_files = writes || ["Read", "Grep", "Glob"].contains(&tool);
    for turn in runs.iter().flat_map(|run| &run.turns).filter(|_| uses_files) {
        match (writes, turn.access) {
            (true, Access::Read | Access::None) if is_in(&turn.worktree) => {
                return Some(("deny", format!("The {} turn may not write.", turn.kind)));
            }
            _ if is_in(&turn.worktree) || (!writes && is_in(&turn.brief)) => {
                return Some(("allow", "It belongs to a pending Tribunal turn.".to_owned()));
            }
            _ => {}
        }
    }
    let run =
        &runs.iter().find(|run| run.is_planning && writes && path.starts_with(root))?.report.run;
    Some((
        "deny",
        format!(
            "Tribunal run {run} is planning, and nothing is built before its plan stands. Go on with get_run, or end it with cancel_run."
        ),
    ))
}

fn at_a_stop(event: &Value, root: &Path, runs: &[OpenRun]) -> Result<Option<Value>> {
    if let Some(run) =
        runs.iter().find(|run| !run.turns.is_empty()).filter(|_| event["stop_hook_active"] != true)
    {
        let turns: Vec<&str> = run.turns.iter().map(|turn| turn.token.as_str()).collect();
        let reminded =
            mark(root, &format!("reminded-{}", digest(event["session_id"].to_string())))?;
        let now = digest(turns.concat());
        if std::fs::read_to_string(&reminded).ok().as_ref() != Some(&now) {
            std::fs::write(reminded, now).could_not("note a reminder")?;
            let reason = format!(
                "Tribunal run {} has {} with no reply, and one that expires is a gap. Go on with get_run, or tell the user that you are leaving it.",
                run.report.run,
                count(turns.len(), "turn")
            );
            return Ok(Some(json!({"decision": "block", "reason": reason})));
        }
    }
    if std::fs::remove_file(mark(root, "ended")?).is_err() {
        return Ok(None);
    }
    let window = std::env::var("TRIBUNAL_CONTEXT_WINDOW").unwrap_or_default();
    let window = window.parse().unwrap_or(200_000_u64);
    let used = tokens_in_use(event["transcript_path"].as_str().unwrap_or_default().as_ref());
    let percent = used.unwrap_or(0).saturating_mul(100) / window.max(1);
    Ok((percent >= 30).then(|| json!({"systemMessage": format!("The Tribunal run has ended, and this conversation fills {percent}% of its context. Its results are kept, so this is a good time for /compact.")})))
}

fn mark(root: &Path, what: &str) -> Result<PathBuf> {
    let folder = Places::find()?.state.join("editor");
    let _ = std::fs::create_dir(&folder);
    Ok(folder.join(format!("{}-{what}", digest(root.as_os_str().as_encoded_bytes()))))
}

pub(crate) fn mark_end_of_cycle(dir: &Path) -> Result<()> {
    std::fs::write(mark(&root_of(dir), "ended")?, "").could_not("note the end of a run")
}

/// By the last model call of the main conversation.
fn tokens_in_use(transcript: &Path) -> Option<u64> {
    let (mut file, mut tail) =
        (std::fs::File::open(Some(transcript).filter(|path| path.is_file())?).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(1 << 20))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let mut entries = tail
        .rsplit(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let entry = entries
        .find(|entry| entry["isSidechain"] != true && entry["message"]["usage"].is_object())?;
    let keys = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let tokens = keys.iter().filter_map(|key| entry["message"]["usage"][key].as_u64());
    Some(tokens.fold(0, u64::saturating_add))
}
