//! Where the user's configuration and Tribunal's state live.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tribunal_core::{Error, Result};

#[derive(Debug, Clone)]
pub struct Places {
    pub user_config: PathBuf,
    pub state: PathBuf,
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
        Self { user_config: home.join("config.toml"), state: home.to_owned() }
    }

    /// The nearest `.tribunal/config.toml` at or above `dir`.
    pub fn project_config(&self, dir: &Path) -> Option<PathBuf> {
        let candidates = dir.ancestors().map(|dir| dir.join(".tribunal/config.toml"));
        candidates.into_iter().find(|path| path.is_file() && *path != self.user_config)
    }
}
