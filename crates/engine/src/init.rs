//! `init`: the recipe that works here, and what is to be written.

use serde::Serialize;
use tribunal_catalog::entries::Kind;
use tribunal_catalog::init::{self, Addition};
use tribunal_catalog::{Project, Remarks};
use tribunal_core::Result;
use tribunal_core::gate::Checks;
use tribunal_git::Repo;
use tribunal_verify::recipe;

use crate::scratch::ended;
use crate::{Engine, Session, settings};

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

impl Engine {
    /// Writes nothing. With no `hosts`, the server is for those that are installed.
    pub async fn prepare_init(
        &self,
        tiered: bool,
        hosts: Option<Vec<init::Host>>,
        session: &Session,
    ) -> Result<Setup> {
        let (repo, mut project) =
            (Repo::discover(&self.dir).await?, Project::load(&self.places, &self.dir)?);
        // The working files, since a new project may have no commit yet.
        let head = repo.resolve("HEAD").await?.map(|head| head.commit);
        let working = repo.checkpoint(&repo.working_tree().await?, head.as_ref()).await?;
        let (mut checks, mut fault) =
            (settings::checks(&project.loaded, &[], &repo, &working.tree).await?, None);
        if checks.detected {
            let (scratch, spec) = (
                self.scratch(&repo)?,
                settings::spec_without_model(
                    String::new(),
                    working,
                    checks,
                    &project.loaded.config,
                )?,
            );
            (checks, fault) = ended(
                recipe::search(&scratch.run("init", &spec, &Default::default(), session)?.0).await,
            )?;
        }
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
            checks.detected.then_some(init::Recipe {
                checks: &checks,
                works: fault.is_none(),
                has_setup: project.loaded.config.setup.is_some(),
            }),
            tiered,
            &hosts.unwrap_or_else(init::Host::installed),
        )?;
        project.loaded.remarks.warnings.extend(fault.into_iter().chain(warnings));
        Ok(Setup {
            root: project.root.display().to_string(),
            backends: settings::installed(&project.loaded.config)
                .into_iter()
                .map(|backend| backend.name)
                .collect(),
            additions,
            checks,
            reads,
            remarks: project.loaded.remarks,
        })
    }
}
