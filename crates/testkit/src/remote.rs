//! The git data of a mock forge's one repository.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::World;

#[derive(Default)]
pub struct Remote(PathBuf);

impl Remote {
    /// A bare repository that stands in for `url`, as the world's `origin`, with `main` pushed.
    pub fn create(world: &World, url: &str) -> Self {
        let bare = world.path("remote.git");
        world.git(&format!("config --global url.{}.insteadOf {url}", bare.display()));
        world.git("config --global protocol.https.allow never");
        world.git(&format!("init -q --bare {}", bare.display()));
        world.sh(&format!("git remote add origin {url} && git push -qu origin main"));
        Self(bare)
    }

    /// Empty if it fails.
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new(which::which("git").unwrap());
        git.env_clear().env("GIT_CONFIG_NOSYSTEM", "1").arg("--git-dir").arg(&self.0);
        String::from_utf8_lossy(&git.args(arguments).output().unwrap().stdout).trim().to_owned()
    }

    pub fn tip(&self, branch: &Value) -> String {
        let name = format!("refs/heads/{}", branch.as_str().unwrap_or_default());
        self.git(&["rev-parse", "--verify", "--quiet", &name])
    }
}
