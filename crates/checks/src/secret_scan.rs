//! Recognising credentials by their form. The rules aim at few false alarms, not at every secret.

use std::path::Path;

use regex::Regex;
use tribunal_core::patch::Hunk;
use tribunal_process::secrets::Secrets;

use crate::pattern;

/// Each named group is one kind of secret.
fn forms() -> &'static Regex {
    pattern!(concat!(
        r"(?-u)(?P<a_private_key>-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\\[rn]|\s|[A-Za-z0-9+/=:,]|-[A-Z0-9a-z])*-----END [A-Z ]*-----|(?:\\[rn]|\s|[A-Za-z0-9+/=]){40,}))",
        r"|\b(?:(?P<an_AWS_access_key>(?:AKIA|ASIA)[A-Z0-9]{16})",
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
    /// Counted from 0 in the scanned text.
    pub line: usize,
    /// To tell a moved secret from a new one. Never shown.
    pub value: &'a str,
}

pub fn find(text: &str) -> Vec<Secret<'_>> {
    let from_environment = text
        .lines()
        .enumerate()
        .filter(|(_, line)| Secrets::of_this_process().redact(line) != *line);
    let mut found: Vec<Secret> = from_environment
        .map(|(line, value)| Secret { kind: "a key from your environment".to_owned(), line, value })
        .collect();
    for secret in may_hold_one(text).then(|| forms().captures_iter(text)).into_iter().flatten() {
        let (whole, kind) = (
            secret.get_match(),
            forms().capture_names().flatten().find(|name| secret.name(name).is_some()),
        );
        if !whole.as_str().ends_with("EXAMPLE") {
            let line = text[..whole.start()].matches('\n').count();
            found.push(Secret {
                kind: kind.unwrap_or_default().replace('_', " "),
                line,
                value: whole.as_str(),
            });
        }
    }
    found
}

/// Each secret that a change adds outside the `allowed` paths, as "KIND at FILE:LINE".
pub fn added_by(files: &[(String, Vec<Hunk>)], allowed: &[String]) -> Vec<String> {
    let hunks = files.iter().flat_map(|(_, hunks)| hunks);
    let removed: String =
        hunks.flat_map(|hunk| &hunk.removed).flat_map(|line| [line, "\n"]).collect();
    let mut found = Vec::new();
    for (file, hunks) in files
        .iter()
        .filter(|(file, _)| !allowed.iter().any(|allowed| Path::new(file).starts_with(allowed)))
    {
        let added: Vec<(usize, &str)> =
            hunks.iter().flat_map(|hunk| hunk.added.iter().copied()).collect();
        let text: String = added.iter().flat_map(|(_, line)| [line, "\n"]).collect();
        // One that only moved was in the repository already.
        let secrets = find(&text).into_iter().filter(|secret| !removed.contains(secret.value));
        found.extend(
            secrets
                .take(5)
                .map(|secret| format!("{} at {file}:{}", secret.kind, added[secret.line].0)),
        );
    }
    found
}

pub fn mask(text: &str) -> String {
    if may_hold_one(text) {
        forms().replace_all(text, "[redacted secret]").into_owned()
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_and_masked_whole() {
        let (body, fence) = ("QUJD".repeat(16), "-".repeat(5));
        let key = format!(
            "{fence}BEGIN RSA PRIVATE KEY{fence}\n+{body}\n+{body}\n+{fence}END RSA PRIVATE KEY{fence}"
        );
        let text = format!("a\ntoken = 'ghp_{}'\n{key}\nz", "a1".repeat(18));
        let found: Vec<_> =
            find(&text).into_iter().map(|secret| (secret.line, secret.kind)).collect();
        assert_eq!(found, [(1, "a GitHub token".to_owned()), (2, "a private key".to_owned())]);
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
