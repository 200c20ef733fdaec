//! Commit messages in the style of the repository.

use crate::outward::{closings_in, without_closing};
use crate::reply::WorkReply;
use crate::text::{excerpt, inert, one_line, wrap};

const TYPES: &[&str] =
    &["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test"];
const WIDTH: usize = 72;

/// What the developer has offered for one commit, over all its turns on it.
#[derive(Debug, Clone, Default)]
pub struct Message {
    pub subject: Option<String>,
    pub body: String,
}

impl Message {
    /// Takes in the reply of a turn that has changed the code. Its summary tells of that turn
    /// alone, and so stands in for a body only the first time.
    pub fn update(&mut self, work: &WorkReply) {
        let given = |text: &Option<String>| text.clone().filter(|it| !it.trim().is_empty());
        self.subject = given(&work.subject).or(self.subject.take());
        if let Some(body) = given(&work.body).or(self.body.is_empty().then(|| work.summary.clone()))
        {
            self.body = body;
        }
    }

    /// As the developer is shown it.
    pub fn in_full(&self) -> String {
        format!("{}\n\n{}", self.subject.as_deref().unwrap_or_default(), self.body)
            .trim()
            .to_owned()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `fix(parser): round half up`
    Conventional,
    /// `Round half up`
    Capitalised,
    /// `round half up`, and `parser: round half up`
    Lowercase,
}

impl Style {
    /// What most subjects do. Too few to show a habit mean Conventional Commits.
    pub fn of(subjects: &[String]) -> Self {
        let most = |test: &dyn Fn(&str) -> bool| {
            subjects.iter().filter(|subject| test(subject)).count() * 2 > subjects.len()
        };
        if subjects.len() < 3 || most(&|subject| without_type(subject).is_some()) {
            Self::Conventional
        } else if most(&|subject| subject.starts_with(char::is_lowercase)) {
            Self::Lowercase
        } else {
            Self::Capitalised
        }
    }

    fn apply(self, subject: &str) -> String {
        match (self, without_type(subject)) {
            (Self::Conventional, Some(_)) => subject.to_owned(),
            (Self::Conventional, None) => with_type(subject),
            (Self::Capitalised, bare) => recase(bare.unwrap_or(subject), str::to_uppercase),
            (Self::Lowercase, bare) => recase(bare.unwrap_or(subject), str::to_lowercase),
        }
    }
}

/// The subject is the agent's if it offered one, else the request's first line. It closes no issue.
pub fn compose(style: Style, subject: Option<&str>, request: &str, summary: &str) -> String {
    let lines = subject.into_iter().chain([request]).flat_map(str::lines);
    let mut bare = lines.map(|it| it.trim().trim_start_matches('#').trim_end_matches('.').trim());
    let line = bare.find(|line| !line.is_empty()).unwrap_or("update");
    let subject = one_line(&style.apply(&one_line(line, 200)), WIDTH);
    let body = inert(&excerpt(summary.trim(), 4000));
    let body = wrap(&body, WIDTH).join("\n");
    format!("{}\n", without_closing(format!("{subject}\n\n{body}").trim_end()))
}

/// Puts back the closing words of a request that the user wrote, which are theirs to choose.
pub fn with_closings_of(request: &str, mut message: String) -> String {
    for closing in closings_in(request) {
        let harmless = without_closing(closing);
        let mut places = message.match_indices(&harmless).map(|(at, _)| at..at + harmless.len());
        match places.find(|it| !message[it.end..].starts_with(|c: char| c.is_ascii_digit())) {
            Some(place) => message.replace_range(place, closing),
            None => message += &format!("\n{closing}\n"),
        }
    }
    message
}

fn without_type(subject: &str) -> Option<&str> {
    let (prefix, rest) = subject.split_once(": ")?;
    let kind = prefix.split(['(', '!']).next()?;
    TYPES.contains(&kind).then_some(rest)
}

fn with_type(subject: &str) -> String {
    let subject = recase(subject, str::to_lowercase);
    let (verb, rest) = subject.split_once(' ').unwrap_or((&subject, ""));
    let kind = match verb {
        "fix" | "correct" | "repair" | "handle" | "prevent" => "fix",
        "add" | "implement" | "support" | "create" | "allow" => "feat",
        "document" => "docs",
        "refactor" | "rename" | "move" | "simplify" | "extract" => "refactor",
        "test" => "test",
        _ => "chore",
    };
    if verb == kind && !rest.is_empty() {
        format!("{kind}: {}", rest.strip_prefix("the ").unwrap_or(rest))
    } else {
        format!("{kind}: {subject}")
    }
}

/// Changes the first letter, unless the first word is a name such as `README` or `parse_int`.
fn recase(subject: &str, change: fn(&str) -> String) -> String {
    let (first, rest) = subject.split_at(subject.ceil_char_boundary(1));
    let is_word = rest.chars().take_while(|c| *c != ' ').all(char::is_lowercase);
    if is_word { change(first) + rest } else { subject.to_owned() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn subject(history: &[&str], offered: Option<&str>, request: &str) -> String {
        let history: Vec<String> = history.iter().map(|&s| s.to_owned()).collect();
        compose(Style::of(&history), offered, request, "").trim_end().to_owned()
    }

    #[test]
    fn subjects_follow_the_history() {
        let plain = ["Add a parser", "Speed up lookups", "fix: one stray"];
        let lower = ["parser: add", "lexer: speed up", "tidy"];
        let conventional = ["feat(a)!: b", "fix: c", "Initial commit"];
        assert_eq!(subject(&plain, Some("fix(money): round up."), ""), "Round up");
        assert_eq!(subject(&plain, Some("parse_int takes signs"), ""), "parse_int takes signs");
        assert_eq!(subject(&lower, Some("money: round up"), ""), "money: round up");
        assert_eq!(subject(&conventional, Some("Add VAT"), ""), "feat: add VAT");
        assert_eq!(subject(&["Init"], None, "# Fix the rounding bug\nmore"), "fix: rounding bug");
        assert_eq!(subject(&[], Some(" "), "README needs a title"), "chore: README needs a title");
    }

    #[test]
    fn only_the_users_own_closing_words_reach_the_message() {
        let message = |request, body| {
            with_closings_of(request, compose(Style::Capitalised, Some("Round"), request, body))
        };
        assert_eq!(message("Round up and closes #816", ""), "Round\n\ncloses #816\n");
        assert_eq!(message("Up. Fixes #8", "Fixes #81, fixes #8"), "Round\n\nrefs #81, Fixes #8\n");
        assert_eq!(message("Round up. This does not close #9", ""), "Round\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_makes_a_well_formed_message(offered in "(?s).{0,200}", summary in "(?s).{0,300}") {
            let message = compose(Style::Conventional, Some(&offered), "x", &summary);
            let mut lines = message.lines();
            prop_assert!((1..=WIDTH).contains(&lines.next().unwrap().chars().count()));
            prop_assert!(lines.next().is_none_or(str::is_empty));
            prop_assert!(!message.contains(['\0', '\x1b', '\r']));
        }
    }
}
