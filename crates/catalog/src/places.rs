//! Where the user's configuration and Tribunal's state live.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tribunal_core::{Error, Result};

#[derive(Debug, Clone)]
pub struct Places {
    pub user_config: PathBuf,
    pub state: PathBuf,
    pub(crate) has_user_layer: bool,
}

impl Places {
    pub fn find() -> Result<Self> {
        let way_out = "set TRIBUNAL_HOME to a folder for Tribunal's files";
        let unknown = |cause: &dyn std::fmt::Display| Error::usage(cause.to_string()).hint(way_out);
        let places = match std::env::var_os("TRIBUNAL_HOME").filter(|home| !home.is_empty()) {
            Some(home) => {
                Self::all_in(&std::path::absolute(home).map_err(|cause| unknown(&cause))?)
            }
            None => {
                let xdg = etcetera::base_strategy::Xdg::new().map_err(|cause| unknown(&cause))?;
                Self {
                    user_config: xdg.config_dir().join("tribunal/config.toml"),
                    state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("tribunal"),
                    has_user_layer: true,
                }
            }
        };
        // Paths below it are handed to agents inside JSON and TOML.
        match places.state.to_str() {
            Some(_) => Ok(places),
            None => Err(unknown(&format_args!("the path {} is not UTF-8", places.state.display()))),
        }
    }

    pub fn all_in(home: &Path) -> Self {
        Self { user_config: home.join("config.toml"), state: home.to_owned(), has_user_layer: true }
    }

    /// It holds the user's own roles and skills too.
    pub fn user_folder(&self) -> &Path {
        self.user_config.parent().unwrap_or(&self.state)
    }

    /// The folders whose roles and settings apply in `dir`, outermost first. The last one is the
    /// project's root: the nearest with a `.tribunal`, or else the repository's.
    pub fn project_folders(&self, dir: &Path) -> Vec<PathBuf> {
        let is_set_up = |folder: &&Path| {
            folder.join(".tribunal").is_dir() && folder.join(".tribunal") != self.user_folder()
        };
        let repository = repository_root(dir);
        let within = dir
            .ancestors()
            .take_while(|folder| repository.is_none_or(|root| folder.starts_with(root)));
        let mut folders: Vec<&Path> = within.filter(is_set_up).collect();
        folders.extend(repository.or(folders.is_empty().then_some(dir)));
        let config = self.project_config(dir);
        folders.extend(config.as_deref().and_then(|file| file.ancestors().nth(2)));
        folders.sort();
        folders.dedup();
        folders.into_iter().map(Path::to_owned).collect()
    }

    /// The nearest `.tribunal/config.toml` at or above `dir`.
    pub fn project_config(&self, dir: &Path) -> Option<PathBuf> {
        let candidates = dir.ancestors().map(|dir| dir.join(".tribunal/config.toml"));
        candidates.into_iter().find(|path| path.is_file() && *path != self.user_config)
    }
}

/// Without starting git, which would cost more than all of `route`.
pub fn repository_root(path: &Path) -> Option<&Path> {
    // Codex's sandbox can leave an empty `.git` folder behind, even in /tmp.
    path.ancestors()
        .find(|folder| folder.join(".git").is_file() || folder.join(".git/HEAD").exists())
}
