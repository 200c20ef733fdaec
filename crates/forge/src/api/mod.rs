//! Calling a server's JSON API: its pages, its rate limits and its refusals.

mod direct;
mod program;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Context, Error, Result};

use crate::{BodyEdit, ForgeContext};
pub use direct::Direct;
pub use program::run_program;

const DEADLINE: Duration = Duration::from_secs(120);
const MOST_WAITS: u32 = 6;
const MOST_PAGES: usize = 1000;

/// The way to a server, with the user's login.
#[async_trait]
pub trait Transport: Send + Sync {
    /// Whatever its status.
    async fn request(&self, request: Request<'_>, context: &ForgeContext) -> Result<Response>;

    /// With the way to log in.
    fn no_login(&self) -> Error;
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub body: Option<&'a Value>,
}

pub struct Response {
    pub status: u16,
    /// With their names in lower case.
    headers: Vec<(String, String)>,
    pub text: String,
    /// Null unless the text is JSON.
    pub body: Value,
}

pub struct Api {
    pub host: String,
    pub context: ForgeContext,
    pub transport: Box<dyn Transport>,
    /// The query that asks for full pages.
    pub page_size: &'static str,
}

impl Api {
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, None).await
    }

    /// Nothing if the login may not see it, or it is not there.
    pub async fn get_if_allowed(&self, path: &str) -> Result<Option<Response>> {
        let response = self.call("GET", path, None).await?;
        match response.status {
            403 | 404 | 410 => Ok(None),
            _ => self.accepted(response, path).map(Some),
        }
    }

    pub async fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let response = self.accepted(self.call(method, path, body).await?, path)?;
        // Half an answer must not pass for an empty one.
        match response.body {
            Value::Null if method == "GET" || !response.text.trim().is_empty() => {
                Err(Error::failed(format!("{} gave no JSON for {path}", self.host)).hint(LATER))
            }
            body => Ok(body),
        }
    }

    /// Every page's items: the body itself, or its `field`.
    pub async fn pages(&self, path: &str, query: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let (mut items, mut query) = (Vec::new(), format!("{}{query}", self.page_size));
        for _ in 0..MOST_PAGES {
            let page =
                self.accepted(self.call("GET", &format!("{path}?{query}"), None).await?, path)?;
            let list = field.map_or(&page.body, |field| &page.body[field]).as_array();
            let list = list.ok_or("it is no list").could_not(format_args!("read {path}"))?;
            items.extend_from_slice(list);
            // Only the link's query is taken, so that no answer can lead the token elsewhere.
            let mut links = page.header("link").unwrap_or_default().split('<');
            let next = links.find(|link| link.contains("rel=\"next\""));
            match next.and_then(|link| link.split('>').next()?.split_once('?')) {
                Some((_, next)) => query = next.to_owned(),
                None => return Ok(items),
            }
        }
        Err(Error::failed(format!("{path} has over {MOST_PAGES} pages")))
    }

    /// Changes one text field of an item by `method`. It is read again after any wait, since an edit
    /// that was made before could undo what a person wrote meanwhile.
    pub async fn edit(
        &self,
        method: &str,
        path: &str,
        field: &str,
        edit: BodyEdit<'_>,
    ) -> Result<()> {
        for _ in 0..MOST_WAITS {
            let old = text(&self.get(path).await?[field]);
            let new = json!({field: edit(&old)});
            if new[field] == old {
                return Ok(());
            } else if let Some(response) = self.call_or_wait(method, path, Some(&new)).await? {
                return self.accepted(response, path).map(drop);
            }
        }
        Err(self.stays_limited())
    }

    pub fn accepted(&self, response: Response, path: &str) -> Result<Response> {
        let (host, status, said) = (&self.host, response.status, response.complaint());
        let refused = || Error::failed(format!("{host} answered {status} for {path}: {said}"));
        match status {
            200..300 => Ok(response),
            401 => Err(self.transport.no_login()),
            403 => Err(refused().hint(RIGHTS)),
            404 | 410 => Err(Error::usage(format!("{host} has no {path}"))
                .hint("check the number, and name the repository with --repo")),
            500.. => Err(refused().hint(LATER)),
            _ => Err(refused()),
        }
    }

    /// Whatever the status, once any rate limit has passed.
    pub async fn call(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response> {
        for _ in 0..MOST_WAITS {
            if let Some(response) = self.call_or_wait(method, path, body).await? {
                return Ok(response);
            }
        }
        Err(self.stays_limited())
    }

    fn stays_limited(&self) -> Error {
        Error::failed(format!("{} stays limited; go on later", self.host))
    }

    /// Nothing if the call was turned away, and its rate limit has been waited out.
    async fn call_or_wait(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Option<Response>> {
        let (host, context) = (&self.host, &self.context);
        let response = self.transport.request(Request { method, path, body }, context).await?;
        let Some(wait) = response.wait() else { return Ok(Some(response)) };
        let until = Timestamp::now().plus(wait);
        if wait > context.max_wait {
            let message = format!("{host} is limited until {until}; go on after that");
            return Err(Error::failed(message));
        }
        (context.notice)(format!("{host} is limited; waiting {}s, until {until}", wait.as_secs()));
        while Timestamp::now() < until {
            // In short sleeps, because the timer stands still while a laptop sleeps.
            let nap = until.since(Timestamp::now()).min(Duration::from_secs(5));
            if tokio::time::timeout(nap, context.stop.requested()).await.is_ok() {
                return Err(Error::failed("it was interrupted"));
            }
        }
        Ok(None)
    }
}

const LATER: &str = "try again once the server is back; `tribunal resume` goes on with a run";
const RIGHTS: &str = "give your token the right to read and write this repository's code, issues and pull requests; `tribunal resume` then goes on with a run";

impl Response {
    fn new(status: u16, headers: Vec<(String, String)>, text: String) -> Self {
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn complaint(&self) -> String {
        let parts = ["message", "error", "errorMessages", "errors"].map(|field| &self.body[field]);
        let words = |it: &Value| it.as_str().map_or(it.to_string(), str::to_owned);
        let parts = Vec::from_iter(parts.into_iter().filter(|it| !it.is_null()).map(words));
        one_line(&parts.join(" "), 400)
    }

    /// How long a rate limit lasts. One that names no time lasts a minute.
    fn wait(&self) -> Option<Duration> {
        let seconds = |name| self.header(name)?.parse().ok().map(Duration::from_secs);
        let reset = seconds("x-ratelimit-reset")
            .filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let reset = reset.map(|at| {
            Timestamp(0).plus(at).since(Timestamp::now()).saturating_add(Duration::from_secs(1))
        });
        let said = self.complaint().to_lowercase().replace(' ', "");
        let is_limit = self.status == 429 || said.contains("ratelimit");
        let wait = seconds("retry-after").or(reset).or(is_limit.then_some(Duration::from_secs(60)));
        // Linear answers 400.
        wait.filter(|_| matches!(self.status, 403 | 429) || (self.status == 400 && is_limit))
    }
}

/// A field's text; empty if it is absent or no string.
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Those of a list; none if it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// As one part of a path or a query.
pub fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Sets `after` among a GraphQL query's variables. False if `page` was the last.
pub fn turn_the_page(page: &Value, variables: &mut Value) -> bool {
    let (has_next, cursor) = (&page["pageInfo"]["hasNextPage"], &page["pageInfo"]["endCursor"]);
    *has_next == true && std::mem::replace(&mut variables["after"], cursor.clone()) != *cursor
}
