//! Tribunal's own part of a body. Every byte outside it stays as a person wrote it.

use std::ops::Range;

use crate::markdown::{find_comment, sections};

const START: &str = "<!-- tribunal:start -->";
const END: &str = "<!-- tribunal:end -->";
pub const STATUS: &str = "Current Status";

/// From the last start before an end, so that a start whose end was deleted swallows nothing.
pub fn own_block(body: &str) -> Option<Range<usize>> {
    let mut start = find_comment(body, START, 0)?;
    let end = find_comment(body, END, start)?;
    while let Some(later) = find_comment(body, START, start + 1).filter(|later| *later < end) {
        start = later;
    }
    Some(start..end + END.len())
}

/// Empty if there is none.
pub fn own_text(body: &str) -> &str {
    own_block(body).map_or("", |own| &body[own.start + START.len()..own.end - END.len()])
}

pub fn block(text: &str) -> String {
    format!("{START}\n\n{}\n\n{END}", text.trim())
}

fn styled(body: &str, text: &str) -> String {
    if body.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() }
}

/// With `text` as Tribunal's part, which is added at the end if there is none.
pub fn with_block(body: &str, text: &str) -> String {
    replaced(body, text).unwrap_or_else(|| appended(body, &block(text)))
}

fn replaced(body: &str, text: &str) -> Option<String> {
    let own = own_block(body)?;
    Some(format!("{}{}{}", &body[..own.start], styled(body, &block(text)), &body[own.end..]))
}

fn appended(body: &str, addition: &str) -> String {
    let gap = if body.is_empty() { "" } else { "\n\n" };
    let after =
        |closer: &str| format!("{body}{}", styled(body, &format!("{closer}{gap}{addition}\n")));
    // A fence or a comment that the body leaves open would hide the addition.
    let mut tries = ["", "\n```", "\n~~~", "\n````", "\n-->"].into_iter().map(after);
    tries.find(|whole| own_block(whole).is_some()).unwrap_or_else(|| after(""))
}

/// Under the heading that IDD keeps. Its line for the phase gives way, and the rest of it stays.
pub fn with_status(body: &str, text: &str) -> String {
    replaced(body, text).unwrap_or_else(|| {
        let Some(status) = sections(body).into_iter().rfind(|section| section.is(STATUS)) else {
            return appended(body, &format!("## {STATUS}\n\n{}", block(text)));
        };
        let lines = body[status.content.clone()].split_inclusive('\n');
        let rest: String = lines.filter(|line| stated_phase(line).is_none()).collect();
        let own = styled(body, &format!("\n{}\n", block(text)));
        format!("{}{own}{rest}{}", &body[..status.content.start], &body[status.content.end..])
    })
}

/// From a line such as `**Phase**: diagnosed`.
pub fn stated_phase(line: &str) -> Option<tribunal_core::forge::Phase> {
    let bare = line.replace(['*', '`'], "").to_lowercase();
    let name = bare.trim().trim_start_matches("- ").strip_prefix("phase:")?.trim();
    serde_json::from_value(name.into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_own_block_ever_changes() {
        let quoted = format!("```\n{}\n```\n", block("an example"));
        let unended = format!("{START}\n\nmine\n");
        for body in [
            "",
            "mine",
            "a\r\nb\r\n",
            "```\nopen",
            "<!-- open",
            &quoted,
            &unended,
            "## Current Status\nmine\n## Next",
        ] {
            let (first, is_kept) =
                (with_status(body, "one"), |now: &str| body.lines().all(|line| now.contains(line)));
            let second = with_status(&format!("{first}\nadded later"), "two");
            assert!(is_kept(&first) && first.contains("one"), "{first}");
            assert_eq!(second, format!("{}\nadded later", first.replace("one", "two")));
        }
    }
}
