//! Recognising credentials: the user's own by their values, and others by their form. The rules aim
//! at few false alarms, not at every secret.

use std::path::Path;

use regex::Regex;
use tribunal_core::gate::Checks;
use tribunal_core::patch::Hunk;
use tribunal_core::placeholder::taken_out;
use tribunal_core::run::Standards;
use tribunal_process::secrets::Secrets;

use crate::layout::{Layout, Part};
use crate::pattern;

/// Each named group is one kind of secret.
fn forms() -> &'static Regex {
    pattern!(concat!(
        r"(?-u)(?P<a_private_key>-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\\[rn]|\s|[A-Za-z0-9+/=:,]|-[A-Z0-9a-z])*-----END [A-Z ]*-----|(?:\\[rn]|\s|[A-Za-z0-9+/=]){40,}))",
        // In a JSON log, a line starts after an escape.
        r"|(?:\b|\\[nrt])(?:(?P<an_AWS_access_key>(?:AKIA|ASIA)[A-Z0-9]{16})",
        r"|(?P<a_GitHub_token>gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,})",
        r"|(?P<a_GitLab_token>glpat-[\w-]{20,})",
        r"|(?P<a_Google_API_key>AIza[\w-]{35})",
        r"|(?P<a_model_API_key>sk-(?:ant|proj|or|svcacct)-[\w-]{24,}|sk-[A-Za-z0-9]{40,})",
        r"|(?P<an_npm_token>npm_[A-Za-z0-9]{36})",
        r"|(?P<a_PyPI_token>pypi-AgE[\w-]{50,})",
        r"|(?P<a_Slack_token>xox[abprs]-[\w-]{20,})",
        r"|(?P<a_Stripe_key>[sr]k_live_[A-Za-z0-9]{20,}))",
    ))
}

/// Spares most text the cost of compiling the rules.
fn may_hold_one(text: &str) -> bool {
    const SIGNS: &[&str] = &[
        "PRIVATE KEY",
        "AKIA",
        "ASIA",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "github_pat_",
        "glpat-",
        "AIza",
        "sk-",
        "npm_",
        "pypi-",
        "xox",
        "k_live_",
    ];
    SIGNS.iter().any(|sign| text.contains(sign))
}

pub struct Secret<'a> {
    /// Such as "a private key".
    pub kind: String,
    /// Where it starts in the scanned text.
    at: usize,
    /// Never shown.
    pub value: &'a str,
    /// Whether it is one of the user's, rather than only of a known form.
    is_own: bool,
}

pub fn find(text: &str) -> Vec<Secret<'_>> {
    let mut found = Vec::new();
    for (secret, name) in Secrets::of_this_process().named() {
        let kind = format!("your secret {name}");
        let places = text.match_indices(secret);
        found.extend(places.map(|(at, value)| Secret {
            kind: kind.clone(),
            at,
            value,
            is_own: true,
        }));
    }
    for secret in may_hold_one(text).then(|| forms().captures_iter(text)).into_iter().flatten() {
        let kind = forms().capture_names().flatten().find(|name| secret.name(name).is_some());
        let (kind, whole) = (kind.unwrap_or_default().replace('_', " "), without_escape(&secret));
        if !is_an_example(whole.as_str()) {
            found.push(Secret { kind, at: whole.start(), value: whole.as_str(), is_own: false });
        }
    }
    found
}

fn without_escape<'a>(secret: &regex::Captures<'a>) -> regex::Match<'a> {
    secret.iter().skip(1).flatten().next().unwrap_or(secret.get_match())
}

fn is_an_example(secret: &str) -> bool {
    secret.ends_with("EXAMPLE")
}

/// Where a project's files may hold what looks like a secret.
pub struct Rules<'a> {
    allowed: &'a [String],
    layout: Layout,
}

/// A secret that a change adds, or what a placeholder in it stands for.
pub struct Added {
    pub kind: String,
    pub file: String,
    pub line: usize,
    /// One among the tests is usually made for them, which only the person can confirm.
    pub may_be_a_fixture: bool,
    /// Tells it from another in the same place.
    pub digest: String,
}

impl<'a> Rules<'a> {
    pub fn of(standards: &'a Standards) -> Self {
        let layout = Layout::of(&Checks::default(), &standards.paths);
        Self { allowed: &standards.secrets_allowed_in, layout }
    }

    fn find<'t>(&self, file: &str, text: &'t str) -> Vec<Secret<'t>> {
        let is_allowed = self.allowed.iter().any(|allowed| Path::new(file).starts_with(allowed));
        if is_allowed { Vec::new() } else { find(text) }
    }

    fn may_be_a_fixture(&self, file: &str, secret: &Secret) -> bool {
        !secret.is_own && matches!(self.layout.part(file), Part::Test | Part::Snapshot)
    }

    /// The secrets in a file that no ruling could allow.
    pub fn forbidden<'t>(&self, file: &str, text: &'t str) -> Vec<Secret<'t>> {
        let mut found = self.find(file, text);
        found.retain(|secret| !self.may_be_a_fixture(file, secret));
        found
    }

    /// The first few in each file.
    pub fn added_by(&self, files: &[(String, Vec<Hunk>)]) -> Vec<Added> {
        let hunks = files.iter().flat_map(|(_, hunks)| hunks);
        let removed: String =
            hunks.flat_map(|hunk| &hunk.removed).flat_map(|line| [line, "\n"]).collect();
        let mut found = Vec::new();
        for (file, hunks) in files {
            let added = Vec::from_iter(hunks.iter().flat_map(|hunk| hunk.added.iter().copied()));
            let text: String = added.iter().flat_map(|(_, line)| [line, "\n"]).collect();
            let entry = |kind: &str, line| Added {
                kind: kind.to_owned(),
                file: file.clone(),
                line,
                may_be_a_fixture: false,
                digest: tribunal_core::ids::digest(&text),
            };
            let placeholders =
                added.iter().filter_map(|(number, line)| Some(entry(taken_out(line)?, *number)));
            // One that only moved was in the repository already.
            let secrets = self.find(file, &text).into_iter();
            let secrets =
                secrets.filter(|secret| !removed.contains(secret.value)).map(|it| Added {
                    may_be_a_fixture: self.may_be_a_fixture(file, &it),
                    ..entry(&it.kind, added[text[..it.at].matches('\n').count()].0)
                });
            found.extend(placeholders.chain(secrets).take(5));
        }
        found
    }
}

impl std::fmt::Display for Added {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}:{}", self.kind, self.file, self.line)
    }
}

pub fn mask(text: &str) -> String {
    let hidden = |found: &regex::Captures| {
        let secret = without_escape(found).as_str();
        found[0].replace(secret, if is_an_example(secret) { secret } else { "[redacted secret]" })
    };
    if may_hold_one(text) {
        forms().replace_all(text, hidden).into_owned()
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_starts_a_line_of_a_json_log_is_masked() {
        assert_eq!(mask(&format!(r"a\nghp_{}", "b".repeat(36))), r"a\n[redacted secret]");
    }

    #[test]
    fn secrets_are_found_and_masked_whole() {
        let (body, fence) = ("QUJD".repeat(16), "-".repeat(5));
        let key = format!(
            "{fence}BEGIN RSA PRIVATE KEY{fence}\n+{body}\n+{body}\n+{fence}END RSA PRIVATE KEY{fence}"
        );
        let text = format!("a\ntoken = 'ghp_{}'\n{key}\nz", "a1".repeat(18));
        let found = Vec::from_iter(find(&text).into_iter().map(|secret| secret.kind));
        assert_eq!(found, ["a GitHub token", "a private key"]);
        assert_eq!(mask(&text), "a\ntoken = '[redacted secret]'\n[redacted secret]\nz");
    }

    #[test]
    fn talk_of_secrets_is_none() {
        let parser = format!("if line == '{0}BEGIN PRIVATE KEY{0}' {{", "-".repeat(5));
        for text in [
            &parser,
            "AKIAIOSFODNN7EXAMPLE",
            "task-list-of-forty-characters-or-more-than-that",
            "sk-ant-...",
        ] {
            assert!(find(text).is_empty(), "{text}");
        }
    }
}
