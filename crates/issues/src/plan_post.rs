//! A plan as a comment on an issue, and back.

use tribunal_core::forge::Stage;
use tribunal_core::outward::{prose, unescaped};
use tribunal_core::plan::Plan;
use tribunal_forge::Issue;

/// What starts a line in a plan, and in its comment. All other markup is text.
const MARKUP: [(&str, &str); 2] = [("## ", "### "), ("- [ ] ", "- [ ] ")];

pub fn comment(plan: &Plan) -> String {
    let text = prose(plan.to_markdown().trim_start_matches("# Plan"));
    let starts = MARKUP.map(|(own, posted)| (prose(own) + " ", posted));
    let line = |line: &str| {
        starts
            .iter()
            .find_map(|(own, posted)| Some(format!("{posted}{}", line.strip_prefix(own)?)))
            .unwrap_or(line.to_owned())
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn read(comment: &str) -> Option<Plan> {
    let line = |line: &str| {
        line.strip_prefix("### ")
            .map_or(line.to_owned(), |title| format!("## {title}"))
            .replace("- [x] ", "- [ ] ")
    };
    Plan::from_markdown(&format!(
        "# Plan\n\n{}",
        unescaped(&comment.lines().map(line).collect::<Vec<_>>().join("\n"))
    ))
    .ok()
}

/// Only one that Tribunal has posted whole is known to have been approved.
pub fn posted_plan(issue: &Issue) -> Option<Plan> {
    let post =
        issue.latest(Stage::Plan).filter(|post| post.marker().is_some_and(|marker| !marker.cut))?;
    read(post.words().split_once('\n')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_reads_back_and_pings_nobody() {
        let text = "# Plan\n\nAsk @team about <b>.\n\n## Task a_1: Fix `x_y`\n\n- Files: src/a_b.rs\n\nUse a[0] * 2.\n\n- [ ] #12 holds\n\n## Task b: More\n\n- Depends on: a_1\n";
        let plan = Plan::from_markdown(text).unwrap();
        let posted = comment(&plan);
        assert!(
            posted.contains("\n### Task b")
                && posted.contains("\n- [ ] #&")
                && !posted.contains("@team"),
            "{posted}"
        );
        assert_eq!(read(&posted), Some(plan));
    }
}
