//! The JSON routes that read. They are public: add fields, and never rename or remove one.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::routing::{MethodRouter, get};
use serde::Deserialize;
use serde_json::{Value, json};
use tribunal_core::RunId;
use tribunal_engine::{Engine, Receipt};

use crate::site::{Asked, Refusal, Result, Routes, Site, run_named};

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
        .route(
            "/api/projects",
            reading(async |site, engine, _, _| Ok(json!(site.projects(engine)?))),
        )
        .route(
            "/api/attention",
            reading(async |_, engine, _, range| Ok(json!(engine.attention(range.most())?))),
        )
        .route(
            "/api/projects/{project}/runs",
            reading(async |site, engine, path, range| {
                let (project, before) =
                    (site.project(engine, &path[0])?, range.before.as_deref().map(RunId::new));
                Ok(json!(engine.run_lines(&project.id, before.as_ref(), range.most())?))
            }),
        )
        .route(
            "/api/projects/{project}/meetings",
            reading(async |site, engine, path, _| {
                Ok(json!(site.engine_in(&site.project(engine, &path[0])?.root)?.meetings().await?))
            }),
        )
        .route(
            "/api/projects/{project}/editor",
            reading(async |site, engine, path, _| {
                Ok(json!(engine.editor_state(&site.project(engine, &path[0])?.id)?))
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
                Ok(json!(Receipt::from(
                    &engine.show(Some(run.as_str()), |_, _| false).await?.report
                )))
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
                let (run, is_it) = (run_named(engine, &path[0])?.run, |number: usize| {
                    number.to_string() == path[1]
                });
                let steps = engine.show(Some(run.as_str()), |number, _| is_it(number)).await?.steps;
                let step = steps.into_iter().find(|step| is_it(step.number));
                Ok(json!(step.ok_or_else(|| Refusal::unknown("step", &path[1]))?))
            }),
        )
}

/// `read` gets the variable parts of the path.
fn reading(
    read: impl AsyncFnOnce(&Site, &Engine, &[String], &Range) -> Result<Value>
    + Clone
    + Send
    + Sync
    + 'static,
) -> MethodRouter<Arc<Site>> {
    get(
        move |State(site): State<Arc<Site>>,
              Path(path): Path<Vec<String>>,
              Asked(range): Asked<Range>| {
            site.work(async move |site, engine| read(site, &engine, &path, &range).await.map(Json))
        },
    )
}

fn of_run(
    read: impl AsyncFnOnce(&Engine, &RunId, &Range) -> Result<Value> + Clone + Send + Sync + 'static,
) -> MethodRouter<Arc<Site>> {
    reading(async move |_, engine, path, range| {
        read(engine, &run_named(engine, &path[0])?.run, range).await
    })
}
