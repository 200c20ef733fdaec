//! The settings that may judge a change which the user's checkout may hold.

use tribunal_catalog::Project;
use tribunal_core::ids::Revision;
use tribunal_core::{Context, Result};
use tribunal_git::Repo;

use crate::Engine;

/// A project, with the folder that it was read from if that is not the user's checkout.
pub struct BaseSettings {
    pub project: Project,
    pub exported: Option<tempfile::TempDir>,
}

impl Engine {
    /// A change cannot pick its judge, so a checkout that may hold any of it supplies no settings.
    pub(crate) async fn base_settings(
        &self,
        repo: &Repo,
        base: &Revision,
        head: &Revision,
    ) -> Result<BaseSettings> {
        let shared = repo.merge_base(&repo.head_or_nothing().await?.commit, &head.commit).await?;
        if let Some(shared) = shared
            && repo.is_ancestor(&shared.commit, base.commit.as_str()).await?
        {
            return Ok(BaseSettings {
                project: Project::load(&self.places, &self.dir)?,
                exported: None,
            });
        }
        let folder = tempfile::tempdir().could_not("create a temporary folder")?;
        repo.export(&base.tree, folder.path()).await?;
        let root = folder.path().canonicalize().could_not("find a temporary folder")?;
        let dir = root.join(repo.subfolder().as_path());
        let mut project =
            Project::load(&self.places, dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(&root))?;
        let loaded = &mut project.loaded;
        for dir in [Some(&mut project.root), loaded.gates_dir.as_mut(), loaded.setup_dir.as_mut()]
            .into_iter()
            .flatten()
        {
            *dir = dir.strip_prefix(&root).map_or(dir.clone(), |inner| repo.root().join(inner));
        }
        loaded.remarks.warnings.push(format!(
            "your checkout may hold the change, so the settings come from {}",
            base.commit.short()
        ));
        Ok(BaseSettings { project, exported: Some(folder) })
    }
}
