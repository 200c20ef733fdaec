//! The JSON routes that read. They are public: add fields, and never rename or remove one.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::routing::{MethodRouter, get};
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_core::RunId;
use tribunal_engine::{Engine, Receipt};

use crate::app::{AppState, HttpError, QueryParams, Result, Routes, run_named};

#[derive(Deserialize)]
struct Range {
    before: Option<String>,
    #[serde(default)]
    after: i64,
    limit: Option<u32>,
}

impl Range {
    fn most(&self) -> u32 {
        self.limit.unwrap_or(100).min(1000)
    }
}

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/projects", reading(async |app, engine, _, _| Ok(json!(app.projects(engine)?))))
        .route(
            "/api/attention",
            reading(async |_, engine, _, range| Ok(json!(engine.attention(range.most())?))),
        )
        .route(
            "/api/projects/{project}/runs",
            reading(async |app, engine, path, range| {
                let (project, before) =
                    (app.project(engine, &path[0])?, range.before.as_deref().map(RunId::new));
                Ok(json!(engine.run_lines(&project.id, before.as_ref(), range.most())?))
            }),
        )
        .route(
            "/api/projects/{project}/meetings",
            reading(async |app, engine, path, _| {
                Ok(json!(app.engine_in(&app.project(engine, &path[0])?.root)?.meetings().await?))
            }),
        )
        .route(
            "/api/projects/{project}/editor",
            reading(async |app, engine, path, _| {
                Ok(json!(engine.editor_state(&app.project(engine, &path[0])?.id)?))
            }),
        )
        .route(
            "/api/runs/{run}",
            of_run(async |engine, run, _| {
                Ok(json!(engine.show(Some(run.as_str()), |_, _| false).await?))
            }),
        )
        .route(
            "/api/runs/{run}/receipt",
            of_run(async |engine, run, _| {
                let details = engine.show(Some(run.as_str()), |_, _| false).await?;
                Ok(json!(Receipt::from(&details.report)))
            }),
        )
        .route(
            "/api/runs/{run}/diff",
            of_run(async |engine, run, _| Ok(engine.diff(Some(run.as_str())).await?.with_patch())),
        )
        .route(
            "/api/runs/{run}/cost",
            of_run(async |engine, run, _| Ok(json!(engine.cost(Some(run.as_str()), false).await?))),
        )
        .route(
            "/api/runs/{run}/events",
            of_run(async |engine, run, range| {
                Ok(json!(engine.next_events(Some(run), range.after, range.most())?))
            }),
        )
        .route(
            "/api/runs/{run}/steps/{number}",
            reading(async |_, engine, path, _| {
                let run = run_named(engine, &path[0])?.run;
                let is_it = |number: usize| number.to_string() == path[1];
                let steps = engine.show(Some(run.as_str()), |number, _| is_it(number)).await?.steps;
                let step = steps.into_iter().find(|step| is_it(step.number));
                Ok(json!(step.ok_or_else(|| HttpError::unknown("step", &path[1]))?))
            }),
        )
}

/// `read` gets the variable parts of the path.
fn reading(
    read: impl AsyncFnOnce(&AppState, &Engine, &[String], &Range) -> Result<Value>
    + Clone
    + Send
    + Sync
    + 'static,
) -> MethodRouter<Arc<AppState>> {
    get(
        move |State(app): State<Arc<AppState>>,
              Path(path): Path<Vec<String>>,
              QueryParams(range): QueryParams<Range>| {
            app.on_a_thread(async move |app, engine| {
                read(app, &engine, &path, &range).await.map(Json)
            })
        },
    )
}

fn of_run(
    read: impl AsyncFnOnce(&Engine, &RunId, &Range) -> Result<Value> + Clone + Send + Sync + 'static,
) -> MethodRouter<Arc<AppState>> {
    reading(async move |_, engine, path, range| {
        read(engine, &run_named(engine, &path[0])?.run, range).await
    })
}
