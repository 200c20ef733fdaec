//! Jira Cloud and Data Center, through version 2 of the API, whose texts are plain.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tribunal_core::forge::TicketLink;
use tribunal_core::{Error, Result};

use super::{MOST_TICKETS, Ticket, Tracker};
use crate::api::{Api, Direct, encoded, items, text};
use crate::{ForgeContext, host_in, variable};

const LOG_IN: &str = "set JIRA_API_TOKEN, and for Jira Cloud also JIRA_EMAIL";

struct Jira {
    api: Api,
    url: String,
    is_cloud: bool,
}

pub fn open(context: &ForgeContext) -> Result<Option<Box<dyn Tracker>>> {
    let first =
        |names: [&str; 2]| names.into_iter().find_map(variable).map(|it| it.trim().to_owned());
    let Some(url) = first(["JIRA_URL", "JIRA_BASE_URL"]) else { return Ok(None) };
    let token = first(["JIRA_API_TOKEN", "JIRA_PERSONAL_TOKEN"]);
    let token = token.ok_or_else(|| Error::usage("Jira has no token").hint(LOG_IN))?;
    let user = first(["JIRA_EMAIL", "JIRA_USERNAME"]);
    let basic = |user| format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{token}")));
    let authorization = user.as_ref().map_or(format!("Bearer {token}"), basic);
    let url = url.trim_end_matches('/');
    let url = if url.contains("://") { url.to_owned() } else { format!("https://{url}") };
    let transport = Box::new(Direct::new(format!("{url}/rest/api/2/"), authorization, LOG_IN)?);
    let is_cloud = variable("JIRA_EMAIL").is_some() || host_in(&url).ends_with(".atlassian.net");
    let api = Api { host: host_in(&url), context: context.clone(), transport, page_size: "" };
    Ok(Some(Box::new(Jira { api, url, is_cloud })))
}

impl Jira {
    fn link(&self, issue: &Value) -> TicketLink {
        let (key, title) = (text(&issue["key"]), text(&issue["fields"]["summary"]));
        TicketLink { url: format!("{}/browse/{key}", self.url), key, title }
    }

    /// Its lists go on from a count, except for Cloud's search, which has a token.
    async fn all(&self, path: &str, field: &str) -> Result<Vec<Value>> {
        let (mut all, mut from) = (Vec::new(), String::new());
        while all.len() <= MOST_TICKETS {
            let page = self.api.get(&format!("{path}&maxResults=100{from}")).await?;
            all.extend_from_slice(items(&page[field]));
            from = match (page["nextPageToken"].as_str(), page["total"].as_u64()) {
                _ if items(&page[field]).is_empty() => break,
                (Some(token), _) => format!("&nextPageToken={}", encoded(token)),
                (None, Some(total)) if total > all.len() as u64 => {
                    format!("&startAt={}", all.len())
                }
                _ => break,
            };
        }
        Ok(all)
    }
}

#[async_trait]
impl Tracker for Jira {
    fn host(&self) -> String {
        self.api.host.clone()
    }

    async fn ticket(&self, key: &str) -> Result<Option<Ticket>> {
        let Some(response) = self.api.get_if_allowed(&format!("issue/{key}?expand=names")).await?
        else {
            // Cloud takes a wrong token for no login, and then hides the ticket.
            return self.api.get("myself").await.map(|_| None);
        };
        let (issue, mut words) = (&response.body, text(&response.body["fields"]["description"]));
        for (field, name) in issue["names"].as_object().into_iter().flatten() {
            let criteria = text(&issue["fields"][field]);
            if text(name).to_lowercase().contains("acceptance") && !criteria.trim().is_empty() {
                words += &format!("\n\nAcceptance criteria:\n\n{criteria}");
            }
        }
        let comments =
            self.all(&format!("issue/{key}/comment?orderBy=created"), "comments").await?;
        // One that only some may read could be repeated in a pull request.
        let open =
            comments.iter().filter(|it| it["visibility"].is_null() && it["jsdPublic"] != false);
        let comments =
            open.map(|it| (text(&it["author"]["displayName"]), text(&it["body"]))).collect();
        Ok(Some(Ticket { link: self.link(issue), text: words, comments }))
    }

    async fn search(&self, query: &str) -> Result<Vec<TicketLink>> {
        self.api.get("myself").await?;
        let path = if self.is_cloud { "search/jql" } else { "search" };
        let found =
            self.all(&format!("{path}?fields=summary&jql={}", encoded(query)), "issues").await?;
        Ok(found.iter().map(|issue| self.link(issue)).collect())
    }

    async fn comment(&self, key: &str, line: &str, rest: &str) -> Result<()> {
        let body =
            format!("{line}\n{{noformat}}\n{}\n{{noformat}}", rest.replace('{', "{\u{200b}"));
        let path = format!("issue/{key}/comment");
        self.api.send("POST", &path, Some(&json!({"body": body}))).await.map(drop)
    }
}
