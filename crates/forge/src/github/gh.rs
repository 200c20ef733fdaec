//! Calling GitHub's REST API through the user's `gh`, which has their login.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;
use tribunal_core::forge::GITHUB;
use tribunal_core::text::one_line;
use tribunal_core::time::Timestamp;
use tribunal_core::{Context, Error, Result};

use crate::ForgeContext;

const DEADLINE: Duration = Duration::from_secs(120);
pub const MOST_WAITS: u32 = 6;
const MOST_PAGES: usize = 1000;
const NEEDS_LOGIN: i32 = 4;

pub struct Gh {
    pub host: String,
    pub context: ForgeContext,
}

pub struct Response {
    pub status: u16,
    /// With their names in lower case.
    headers: Vec<(String, String)>,
    pub body: Value,
}

impl Gh {
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, None).await
    }

    pub async fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.accepted(self.call(method, path, body).await?, path).map(|response| response.body)
    }

    /// Every page's items: the body itself, or its `field`.
    pub async fn pages(&self, path: &str, query: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let (mut items, mut query) = (Vec::new(), format!("per_page=100{query}"));
        for _ in 0..MOST_PAGES {
            let page =
                self.accepted(self.call("GET", &format!("{path}?{query}"), None).await?, path)?;
            let list = field.map_or(&page.body, |field| &page.body[field]).as_array();
            let list = list.ok_or("it is no list").could_not(format_args!("read {path}"))?;
            items.extend_from_slice(list);
            // Only the link's query is taken, so that no answer can lead `gh` elsewhere.
            let mut links = page.header("link").unwrap_or_default().split('<');
            let next = links.find(|link| link.contains("rel=\"next\""));
            match next.and_then(|link| link.split('>').next()?.split_once('?')) {
                Some((_, next)) => query = next.to_owned(),
                None => return Ok(items),
            }
        }
        Err(Error::failed(format!("{path} has over {MOST_PAGES} pages")))
    }

    pub fn accepted(&self, response: Response, path: &str) -> Result<Response> {
        let (status, said) = (response.status, response.complaint());
        match status {
            200..300 => Ok(response),
            401 => Err(self.no_login()),
            404 | 410 => Err(Error::usage(format!("{} has no {path}", self.host))
                .hint("check the number, and name the repository with --repo")),
            _ => Err(Error::failed(format!("{} answered {status} for {path}: {said}", self.host))),
        }
    }

    fn no_login(&self) -> Error {
        let host =
            if self.host == GITHUB { String::new() } else { format!(" --hostname {}", self.host) };
        Error::usage(format!("gh is not logged in to {}; run `gh auth login{host}`", self.host))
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

    pub fn stays_limited(&self) -> Error {
        Error::failed(format!("{} stays limited; go on later", self.host))
    }

    /// Nothing if the call was turned away, and its rate limit has been waited out.
    pub async fn call_or_wait(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Option<Response>> {
        let (host, context) = (&self.host, &self.context);
        let response = self.call_once(method, path, body).await?;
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

    async fn call_once(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response> {
        let mut command = Command::new("gh");
        command.args(["api", "--include", "--hostname", &self.host, "--method", method, path]);
        let mut input = tempfile::NamedTempFile::new().could_not("create a temporary file")?;
        if let Some(body) = body {
            input.write_all(body.to_string().as_bytes()).could_not("write a temporary file")?;
            command.arg("--input").arg(input.path());
        }
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"] {
            command.env_remove(name);
        }
        command.envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
            ("GH_TELEMETRY", "false"),
        ]);
        // A posting that outlives this process keeps the lock, so whoever resumes sees what it did.
        let lock = self.context.take_lock().await?;
        command.stdin(if body.is_some() { lock.share()?.into() } else { Stdio::null() });
        let held = body.map(|_| lock);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
        let child = command.spawn().map_err(|cause| {
            Error::usage(format!("could not start gh: {cause}"))
                .hint("install GitHub's CLI, or use the local tracker with --repo local")
        })?;
        let output = tokio::time::timeout(DEADLINE, child.wait_with_output()).await;
        let output = output.could_not("hear from gh")?.could_not("hear from gh")?;
        drop(held);
        let said = || one_line(&String::from_utf8_lossy(&output.stderr), 300);
        match Response::read(&String::from_utf8_lossy(&output.stdout)) {
            Some(response) => Ok(response),
            None if output.status.code() == Some(NEEDS_LOGIN) => Err(self.no_login()),
            None => Err(Error::failed(format!("gh failed: {}", said()))),
        }
    }
}

impl Response {
    fn read(output: &str) -> Option<Self> {
        let mut lines = output.lines();
        let status = lines.next()?.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok()?;
        let header = |line: &str| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        };
        let headers = lines.by_ref().map_while(header).collect();
        let body = serde_json::from_str(&lines.collect::<String>());
        // Half an answer must not pass for an empty one.
        let body = if (200..300).contains(&status) { body.ok()? } else { body.unwrap_or_default() };
        Some(Self { status, headers, body })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn complaint(&self) -> String {
        let details = Some(&self.body["errors"]).filter(|errors| !errors.is_null());
        let message = self.body["message"].as_str().unwrap_or_default();
        one_line(&format!("{message} {}", details.map(Value::to_string).unwrap_or_default()), 400)
    }

    /// How long a rate limit lasts. One that names no time lasts a minute.
    fn wait(&self) -> Option<Duration> {
        let seconds = |name| self.header(name)?.parse().ok().map(Duration::from_secs);
        let reset = seconds("x-ratelimit-reset")
            .filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let reset = reset.map(|at| {
            Timestamp(0).plus(at).since(Timestamp::now()).saturating_add(Duration::from_secs(1))
        });
        let is_limit = self.status == 429 || self.complaint().contains("rate limit");
        let wait = seconds("retry-after").or(reset).or(is_limit.then_some(Duration::from_secs(60)));
        wait.filter(|_| matches!(self.status, 403 | 429))
    }
}
