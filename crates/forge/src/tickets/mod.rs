//! Jira and Linear, as sources of work. Only the user's environment says where they are.

mod jira;
mod linear;

use async_trait::async_trait;
use tribunal_core::forge::TicketLink;
use tribunal_core::{Error, Result};
use url::Url;

use crate::{ForgeContext, host_in};

/// Of one query.
const MOST_TICKETS: usize = 10_000;
const SET_UP: &str = "set JIRA_URL and JIRA_API_TOKEN, or LINEAR_API_KEY";

pub struct Ticket {
    pub link: TicketLink,
    /// With its acceptance criteria.
    pub text: String,
    /// Each author with their words, oldest first.
    pub comments: Vec<(String, String)>,
}

#[async_trait]
pub trait Tracker: Send + Sync {
    /// That of its pages.
    fn host(&self) -> String;
    /// Nothing if it has no such key.
    async fn ticket(&self, key: &str) -> Result<Option<Ticket>>;
    async fn search(&self, query: &str) -> Result<Vec<TicketLink>>;
    /// The first line is Tribunal's own words. The rest may be a model's, and is posted as code.
    async fn comment(&self, key: &str, line: &str, rest: &str) -> Result<()>;
}

/// As in `PROJ-12`.
pub fn is_a_key(word: &str) -> bool {
    word.split_once('-').is_some_and(|(project, number)| {
        project.starts_with(|c: char| c.is_ascii_uppercase())
            && project.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            && !number.is_empty()
            && number.bytes().all(|it| it.is_ascii_digit())
    })
}

/// Of a key, or of a ticket's URL.
pub fn key_in(item: &str) -> Option<String> {
    let item = item.trim();
    if !item.starts_with("http") || item.contains(char::is_whitespace) {
        return is_a_key(item).then(|| item.to_owned());
    }
    let url = Url::parse(item).ok()?;
    let parts = Vec::from_iter(url.path_segments()?);
    let after = parts.windows(2).filter(|it| ["browse", "issue", "issues"].contains(&it[0]));
    let selected = url.query_pairs().filter(|(name, _)| name == "selectedIssue");
    let keys = selected.map(|(_, key)| key.into_owned()).chain(after.map(|it| it[1].to_owned()));
    keys.into_iter().find(|key| is_a_key(key))
}

/// Those that the user has set up; with a URL, only the one at its host.
pub fn trackers(item: &str, context: &ForgeContext) -> Result<Vec<Box<dyn Tracker>>> {
    let mut all =
        Vec::from_iter([jira::open(context)?, linear::open(context)?].into_iter().flatten());
    let host = item.trim().starts_with("http").then(|| host_in(item.trim()));
    all.retain(|tracker| host.as_ref().is_none_or(|host| *host == tracker.host()));
    if all.is_empty() {
        let place = host.map(|host| format!(" at {host}")).unwrap_or_default();
        return Err(Error::usage(format!(
            "that names a ticket, and you have set up no tracker{place}"
        ))
        .hint(format!("{SET_UP}; or describe the work in words")));
    }
    Ok(all)
}

/// `tracker` is `jira` or `linear`.
pub async fn search(tracker: &str, query: &str, context: &ForgeContext) -> Result<Vec<TicketLink>> {
    let own = if tracker == "jira" { jira::open(context)? } else { linear::open(context)? };
    own.ok_or_else(|| Error::usage(format!("you have not set up {tracker}")).hint(SET_UP))?
        .search(query)
        .await
}

/// `item` is a key or a URL.
pub async fn read(item: &str, context: &ForgeContext) -> Result<Ticket> {
    let (key, mut found) = (key_in(item).unwrap_or_default(), Vec::new());
    for tracker in trackers(item, context)? {
        found.extend(tracker.ticket(&key).await?);
    }
    match (found.pop(), found.is_empty()) {
        (Some(ticket), true) => Ok(ticket),
        (Some(_), false) => {
            Err(Error::usage(format!("both Jira and Linear have {key}"))
                .hint("give the ticket's URL"))
        }
        (None, _) => Err(Error::usage(format!("there is no ticket {key} that your token can see"))
            .hint("check the key, and the token")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_in_each_form_of_address_and_in_no_sentence() {
        for item in [
            " A2-12\n",
            "https://a.invalid/jira/browse/A2-12?x=1",
            "https://a.invalid/jira/software/projects/A2/boards/1?selectedIssue=A2-12",
            "https://linear.app/team/issue/A2-12/a-title",
        ] {
            assert_eq!(key_in(item).as_deref(), Some("A2-12"), "{item}");
        }
        for other in ["fix A2-12", "a-12", "CVE-2026-12", "https://a.invalid/o/r/issues/12"] {
            assert_eq!(key_in(other), None, "{other}");
        }
    }
}
