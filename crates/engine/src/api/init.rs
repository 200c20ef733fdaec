//! `init`: what is detected, and the little that is to be written.

use std::path::Path;

use serde::Serialize;
use tribunal_catalog::entries::Kind;
use tribunal_catalog::init::{self, Addition};
use tribunal_catalog::places::Places;
use tribunal_catalog::{Project, Remarks};
use tribunal_core::Result;
use tribunal_core::gate::Checks;
use tribunal_git::Repo;

use super::setup;

#[derive(Serialize)]
pub struct Setup {
    pub root: String,
    /// Those that are installed.
    pub backends: Vec<String>,
    pub checks: Checks,
    /// The project's own files that are read, Tribunal's and other tools'.
    pub reads: Vec<String>,
    #[serde(flatten)]
    pub remarks: Remarks,
    #[serde(skip)]
    pub additions: Vec<Addition>,
}

/// Writes nothing. With no `hosts`, the server is for those that are installed.
pub async fn prepare_init(
    places: &Places,
    dir: &Path,
    tiered: bool,
    hosts: Option<Vec<init::Host>>,
) -> Result<Setup> {
    let (repo, mut project) = (Repo::discover(dir).await?, Project::load(places, dir)?);
    // The working files, since a new project may have no commit yet.
    let checks = setup::checks(&project.loaded, &[], &repo, &repo.working_tree().await?).await?;
    let entries = Kind::ALL.into_iter().flat_map(|kind| project.catalog.list(kind));
    let mut reads: Vec<String> = entries
        .map(|entry| entry.about.source.clone())
        .filter(|source| source.starts_with('.'))
        .collect();
    reads.extend(project.loaded.foreign_files.clone());
    reads.sort();
    reads.dedup();
    let (additions, warnings) = init::additions(
        &project,
        checks.has_tests(),
        tiered,
        &hosts.unwrap_or_else(init::Host::installed),
    )?;
    project.loaded.remarks.warnings.extend(warnings);
    Ok(Setup {
        root: project.root.display().to_string(),
        backends: setup::installed(&project.loaded.config)
            .into_iter()
            .map(|backend| backend.name)
            .collect(),
        additions,
        checks,
        reads,
        remarks: project.loaded.remarks,
    })
}
