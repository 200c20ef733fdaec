//! Requests that Tribunal sends itself, with a token.

use async_trait::async_trait;
use tribunal_core::{Context, Error, Result};
use tribunal_process::http::{client, innermost};

use super::{DEADLINE, LATER, Request, Response, Transport};
use crate::ForgeContext;

pub struct Direct {
    /// Paths are added to it as they are.
    base: String,
    authorization: String,
    login_hint: String,
    client: reqwest::Client,
}

impl Direct {
    pub fn new(base: String, authorization: String, login_hint: &str) -> Result<Self> {
        let client = client(&base).could_not("set up a connection")?;
        Ok(Self { base, authorization, login_hint: login_hint.to_owned(), client })
    }
}

#[async_trait]
impl Transport for Direct {
    async fn request(&self, request: Request<'_>, _: &ForgeContext) -> Result<Response> {
        let method = request.method.parse().could_not("make a request")?;
        let mut call = self.client.request(method, format!("{}{}", self.base, request.path));
        call = call.header("authorization", &self.authorization).timeout(DEADLINE);
        if let Some(body) = request.body {
            call = call.header("content-type", "application/json").body(body.to_string());
        }
        let unreachable = |cause| {
            Error::failed(format!("{} cannot be reached: {}", self.base, innermost(&cause)))
                .hint(LATER)
        };
        let response = call.send().await.map_err(unreachable)?;
        let headers = response.headers().iter();
        let headers =
            headers.filter_map(|(name, it)| Some((name.to_string(), it.to_str().ok()?.into())));
        let (status, headers) = (response.status().as_u16(), headers.collect());
        Ok(Response::new(status, headers, response.text().await.map_err(unreachable)?))
    }

    fn no_login(&self) -> Error {
        Error::usage(format!("{} refuses the token", self.base)).hint(&self.login_hint)
    }
}
