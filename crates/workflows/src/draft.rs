//! `new --draft`: one turn writes a role or a skill from its description.

use serde_json::json;
use tribunal_catalog::entries::Kind;
use tribunal_catalog::new::{Added, NewEntry};
use tribunal_catalog::places::Places;
use tribunal_core::reply::{Draft, WorkStatus};
use tribunal_core::run::Outcome;
use tribunal_core::text::one_line;
use tribunal_core::turn::Access;
use tribunal_core::verdict::Verdict;
use tribunal_runtime::{Flow, Remark, Run, Step, Turn};

pub const DRAFTER: &str = "agent-architect";

pub async fn draft(run: &Run, mut entry: NewEntry, places: &Places) -> Flow<Verdict> {
    let turn = Turn::new(
        Step::new("draft", "draft").by(&run.spec.worker),
        "draft",
        json!({"what": entry.kind, "name": entry.name, "request": run.spec.request}),
        &run.spec.base,
    );
    let failed = |reason: String| Ok(Verdict::new(Outcome::Failed, reason));
    let remark = |draft: &Draft| Remark::new(draft.status == WorkStatus::Done, &draft.description);
    let draft = match run.turn(turn, remark).await?.reply {
        Ok(draft) if draft.status == WorkStatus::Done => draft,
        Ok(draft) => {
            return failed(format!("the agent is blocked: {}", one_line(&draft.text, 1000)));
        }
        Err(gap) => return failed(gap),
    };
    // Under a heading, the model's text cannot pass for front matter and choose its own tools.
    entry.content = draft.text.trim().to_owned();
    if entry.content.starts_with("---") {
        entry.content.insert_str(0, &format!("# {}\n\n", entry.name));
    }
    if entry.kind == Kind::Role {
        entry.access =
            entry.access.or(Some(if draft.writes { Access::Write } else { Access::Read }));
        // A role is a template, and a draft's braces are only text.
        if entry.content.contains("{{") || entry.content.contains("{%") {
            entry.content = format!(
                "{{% raw %}}\n{}\n{{% endraw %}}",
                entry.content.replace("endraw", "end raw")
            );
        }
    }
    entry.description = Some(one_line(&draft.description, 1000))
        .filter(|text| !text.is_empty())
        .or(entry.description);
    if entry.triggers.is_empty() {
        entry.triggers = draft.triggers.iter().take(20).map(|words| one_line(words, 60)).collect();
    }
    let dir = run.repo.root().join(&run.spec.subfolder);
    let saving = async { Ok(entry.add(places, &dir).map_err(|error| error.to_string())) };
    let remark = Remark::of(|added: &Added| added.path.clone());
    match run.step(&Step::new("save", "save"), &entry, saving, remark).await? {
        Ok(added) => {
            run.note(format!("wrote {}; a model drafted it, so read it before use", added.path));
            added.notes.into_iter().for_each(|note| run.note(note));
            Ok(Verdict::new(Outcome::Planned, ""))
        }
        Err(fault) => {
            failed(format!("the draft was not saved, and `tribunal show --full` has it: {fault}"))
        }
    }
}
