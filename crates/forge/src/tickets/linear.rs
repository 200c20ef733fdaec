//! Linear, through its GraphQL API.

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_catalog::prompts::fenced;
use tribunal_core::forge::TicketLink;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use super::{MOST_TICKETS, Ticket, Tracker};
use crate::api::{Api, Direct, items, text, turn_the_page};
use crate::{ForgeContext, host_in, variable};

const ISSUE: &str = "query($id: String!, $after: String) { issue(id: $id) { id identifier title description url
  comments(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { body createdAt user { name } } } } }";
const SEARCH: &str = "query($filter: IssueFilter, $after: String) { issues(filter: $filter, first: 100, after: $after) {
  pageInfo { hasNextPage endCursor } nodes { identifier title url } } }";
const COMMENT: &str = "mutation($id: String!, $body: String!) { commentCreate(input: {issueId: $id, body: $body}) { success } }";

struct Linear(Api);

pub fn open(context: &ForgeContext) -> Result<Option<Box<dyn Tracker>>> {
    let Some(key) = variable("LINEAR_API_KEY") else { return Ok(None) };
    let url = variable("LINEAR_API_URL").unwrap_or("https://api.linear.app/graphql".to_owned());
    let host = host_in(&url);
    let transport = Box::new(Direct::new(url, key.trim().to_owned(), "correct LINEAR_API_KEY")?);
    Ok(Some(Box::new(Linear(Api { host, context: context.clone(), transport, page_size: "" }))))
}

fn link(issue: &Value) -> TicketLink {
    let [key, title, url] = ["identifier", "title", "url"].map(|field| text(&issue[field]));
    TicketLink { key, title, url }
}

impl Linear {
    /// Null for what is not there.
    async fn ask(&self, query: &str, variables: &Value) -> Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let response = self.0.call("POST", "", Some(&request)).await?;
        match response.body["errors"][0]["message"].as_str() {
            Some(why) if why.starts_with("Entity not found") => Ok(Value::Null),
            Some(why) if response.status != 401 => {
                Err(Error::failed(format!("Linear refused: {}", one_line(why, 300))))
            }
            _ => Ok(self.0.accepted(response, "graphql")?.body["data"].take()),
        }
    }
}

/// Words such as `team:ENG label:bug`. Any other must be in the title. With no `state`, open ones.
fn filter(query: &str) -> Value {
    let words = query.split_whitespace().map(|word| (word, word.split_once(':')));
    let conditions =
        words.map(|(word, parts)| match parts.map(|(by, it)| (by, it.replace('_', " "))) {
            Some(("team", key)) => json!({"team": {"key": {"eqIgnoreCase": key}}}),
            Some(("label", name)) => json!({"labels": {"name": {"eqIgnoreCase": name}}}),
            Some((by @ ("state" | "project"), name)) => {
                json!({by: {"name": {"eqIgnoreCase": name}}})
            }
            _ => json!({"title": {"containsIgnoreCase": word}}),
        });
    let open = json!({"state": {"type": {"nin": ["completed", "canceled"]}}});
    json!({"and": Value::from_iter(conditions.chain((!query.contains("state:")).then_some(open)))})
}

#[async_trait]
impl Tracker for Linear {
    fn host(&self) -> String {
        "linear.app".to_owned()
    }

    async fn ticket(&self, key: &str) -> Result<Option<Ticket>> {
        let (mut variables, mut comments) = (json!({"id": key}), Vec::new());
        loop {
            let issue = &self.ask(ISSUE, &variables).await?["issue"];
            comments.extend_from_slice(items(&issue["comments"]["nodes"]));
            if !turn_the_page(&issue["comments"], &mut variables) {
                comments.sort_by_key(|it| text(&it["createdAt"]));
                let said = |it: &Value| (text(&it["user"]["name"]), text(&it["body"]));
                let (text, comments) =
                    (text(&issue["description"]), comments.iter().map(said).collect());
                return Ok(issue.is_object().then(|| Ticket { link: link(issue), text, comments }));
            }
        }
    }

    async fn search(&self, query: &str) -> Result<Vec<TicketLink>> {
        let (mut variables, mut found) = (json!({"filter": filter(query)}), Vec::new());
        loop {
            let page = &self.ask(SEARCH, &variables).await?["issues"];
            found.extend(items(&page["nodes"]).iter().map(link));
            if !turn_the_page(page, &mut variables) || found.len() > MOST_TICKETS {
                return Ok(found);
            }
        }
    }

    async fn comment(&self, key: &str, line: &str, rest: &str) -> Result<()> {
        let id = &self.ask(ISSUE, &json!({"id": key})).await?["issue"]["id"];
        let variables = json!({"id": id, "body": format!("{line}\n\n{}", fenced(rest))});
        match self.ask(COMMENT, &variables).await?["commentCreate"]["success"] == true {
            true => Ok(()),
            false => Err(Error::failed(format!("Linear did not take the comment on {key}"))),
        }
    }
}
