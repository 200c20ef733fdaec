//! What the routes share.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequestParts, Query};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use tribunal_catalog::places::Places;
use tribunal_core::text::one_line;
use tribunal_core::{Error, ErrorKind, RunId};
use tribunal_engine::{Engine, ProjectLine, RunLine};

use crate::tokens::{Holder, Tokens};

pub type Routes = axum::Router<Arc<AppState>>;
pub type Result<T, E = HttpError> = std::result::Result<T, E>;

pub struct AppState {
    pub places: Places,
    /// The project that the server was started in.
    pub here: Option<ProjectLine>,
    pub tokens: Tokens,
    pub port: u16,
    pub token: String,
}

#[derive(Clone)]
pub struct Visitor {
    pub token: String,
    pub holder: Holder,
}

pub struct HttpError(pub StatusCode, pub Error);

impl HttpError {
    pub fn unknown(what: &str, name: &str) -> Self {
        let error = Error::usage(format!("there is no {what} `{}`", one_line(name, 60)));
        Self(StatusCode::NOT_FOUND, error)
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Usage => Self(StatusCode::BAD_REQUEST, error),
            ErrorKind::Failed => Self(StatusCode::CONFLICT, error),
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

/// A query, whose faults are reported as all others are.
pub struct QueryParams<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryParams<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let Query(asked) =
            Query::try_from_uri(&parts.uri).map_err(|fault| Error::usage(fault.body_text()))?;
        Ok(Self(asked))
    }
}

impl AppState {
    /// It belongs to no project.
    pub fn engine(&self) -> Result<Engine> {
        Ok(Engine::open(self.places.clone(), &self.places.state)?)
    }

    pub async fn on_a_thread<T: Send + 'static>(
        self: Arc<Self>,
        work: impl AsyncFnOnce(&Self, Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tribunal_engine::on_a_thread(async move || {
            Ok(async { work(&self, self.engine()?).await }.await)
        })
        .await?
    }

    pub fn projects(&self, engine: &Engine) -> Result<Vec<ProjectLine>> {
        let mut projects = engine.projects()?;
        let is_new = |here: &ProjectLine| projects.iter().all(|known| known.id != here.id);
        projects.extend(self.here.clone().filter(is_new));
        Ok(projects)
    }

    pub fn project(&self, engine: &Engine, id: &str) -> Result<ProjectLine> {
        let found = self.projects(engine)?.into_iter().find(|project| project.id == id);
        found.ok_or_else(|| HttpError::unknown("project", id))
    }

    pub fn engine_in(&self, root: &std::path::Path) -> Result<Engine> {
        if !root.is_dir() {
            let error = Error::failed(format!("{} is no longer there", root.display()));
            return Err(error.hint("a run in its new place makes that known here").into());
        }
        Ok(Engine::open(self.places.clone(), root)?)
    }
}

/// By its whole id.
pub fn run_named(engine: &Engine, id: &str) -> Result<RunLine> {
    engine.run_line(&RunId::new(id))?.ok_or_else(|| HttpError::unknown("run", id))
}
