//! Text on its way to a forge, where words have effects: they close issues, ping people and tick boxes.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{inert, one_line};

const MARKUP: &str = "\\`*_[]<>&|~$";
/// Shows as nothing, and ends a mention or a reference.
const BREAK: char = '\u{200b}';

/// In each form that GitHub or GitLab acts on: what comes before, the verb, and the issue.
static CLOSING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let verb = r"clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?";
    let issue = r"(?:[\w./-]+)?#\d+|gh-\d+|https?://\S+/(?:issues|pull)/\d+";
    let pattern = format!(r"(?i)(^|[^a-z0-9])({verb})([\s:*_`\[(<]+(?:issues?\s+)?(?:{issue}))");
    Regex::new(&pattern).ok()
});

/// Without those that are denied, as in "does not close #9".
pub fn closings_in(text: &str) -> Vec<&str> {
    let regex = text.contains(['#', '-', '/']).then(|| CLOSING.as_ref()).flatten();
    let places = regex.into_iter().flat_map(|it| it.captures_iter(text));
    let places = places.filter_map(|it| Some(it.get(2)?.start()..it.get(3)?.end()));
    let is_denied = |at: usize| {
        let clause = text[..at].rsplit(['\n', ',', '.', ';', '(']).next().unwrap_or_default();
        clause.to_lowercase().split_whitespace().any(|word| {
            ["not", "never", "cannot", "without", "partly", "partially"].contains(&word)
                || word.ends_with("n't")
                || word.ends_with("n’t")
        })
    };
    places.filter(|it| !is_denied(it.start)).map(|it| &text[it]).collect()
}

/// "Fixes #12" becomes "refs #12".
pub fn without_closing(text: &str) -> String {
    let may_close =
        text.contains('#') || text.contains("://") || text.to_lowercase().contains("gh-");
    match may_close.then(|| CLOSING.as_ref()).flatten() {
        Some(closing) => closing.replace_all(text, "${1}refs${3}").into_owned(),
        None => text.to_owned(),
    }
}

/// For a title or a commit message, which have no markup. An e-mail address stays as it is.
pub fn plain(text: &str) -> String {
    let mut safe = String::new();
    for c in without_closing(text).chars() {
        let is_mention = c == '@' && !safe.ends_with(|before: char| before.is_ascii_alphanumeric());
        safe.extend([c].into_iter().chain(is_mention.then_some(BREAK)));
    }
    safe
}

fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '@' | '#' => format!("{c}&#8203;"),
        _ if MARKUP.contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// One line of Markdown in which no markup, mention or reference takes effect.
pub fn escaped(text: &str) -> String {
    escape(&without_closing(&one_line(text, 100_000)))
}

/// The same over several lines, which keep their lists and their `code`.
pub fn prose(text: &str) -> String {
    let line = |line: &str| {
        let parts: Vec<&str> = line.split('`').collect();
        if !line.trim().is_empty() && line.trim().chars().all(|c| "-= >".contains(c)) {
            // It would make a heading of the line above.
            return format!("{BREAK}{line}").replace('>', "\\>");
        } else if parts.len().is_multiple_of(2) || line.contains("``") {
            return escape(line);
        }
        let code = |code: &str| plain(code).replace("<!--", &format!("<{BREAK}!--"));
        let part = |(at, part): (usize, &&str)| if at % 2 == 0 { escape(part) } else { code(part) };
        parts.iter().enumerate().map(part).collect::<Vec<_>>().join("`")
    };
    without_closing(&inert(text.trim())).lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Takes back what [`escaped`] and [`prose`] have added.
pub fn unescaped(text: &str) -> String {
    let text = text.replace("&#8203;", "").replace(BREAK, "");
    let (mut bare, mut rest, mut in_code) = (String::new(), text.chars().peekable(), false);
    while let Some(c) = rest.next() {
        in_code = (in_code != (c == '`')) && c != '\n';
        bare.push(
            rest.next_if(|next| c == '\\' && !in_code && MARKUP.contains(*next)).unwrap_or(c),
        );
    }
    bare
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_form_of_closing_survives_and_other_words_stay() {
        for text in [
            "Closes #12",
            "fix: #12",
            "**resolved** a/b#12",
            "FIXES gh-12",
            "fixes https://h.invalid/a/b/issues/12",
            "closing issue #12",
        ] {
            assert!(without_closing(text).contains("refs"), "{text}");
        }
        let harmless = "fix the prefix #12, and mail a@b.invalid";
        assert_eq!(plain(harmless), harmless);
        assert_eq!(plain("ask @team"), "ask @\u{200b}team");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn prose_has_no_effect_and_reads_back(text in r"a([ab@#<!`*\\\[\]&=\n -]|<!--){0,30}b") {
            let safe = prose(&text);
            prop_assert!(!safe.contains(" @a") && !safe.contains("\n# "));
            prop_assert!(safe.match_indices("<!--").all(|(at, _)| safe[..at].ends_with('\\')));
            prop_assert_eq!(unescaped(&safe), text);
        }
    }
}
