//! Tokens. Agents can read every file and reach loopback, so only a token's digest is stored. To
//! make a token takes the right to write to the state folder, which the sandbox denies them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tribunal_core::ids::digest;
use tribunal_core::{Context, Result};
use tribunal_process::secrets::random_token;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Person,
    /// The link went through a model, which may be the one whose work is judged.
    Editor,
    /// Good for one redirect to the person's link. It can be put on a command line.
    Ticket,
}

impl Holder {
    fn name(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Editor => "editor",
            Self::Ticket => "ticket",
        }
    }

    fn lifetime(self) -> Duration {
        Duration::from_secs(if self == Self::Ticket { 120 } else { 30 * 24 * 3600 })
    }
}

const HOLDERS: [Holder; 3] = [Holder::Person, Holder::Editor, Holder::Ticket];

#[derive(Clone)]
pub struct Tokens(PathBuf);

impl Tokens {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("keys"))
    }

    pub fn create(&self, holder: Holder) -> Result<String> {
        self.forget_expired();
        let token = random_token()?;
        std::fs::create_dir_all(&self.0)
            .and_then(|()| std::fs::write(self.file(&token, holder), ""))
            .could_not("make a token for the dashboard")?;
        Ok(token)
    }

    /// A ticket is used up by this.
    pub fn holder_of(&self, token: &str) -> Option<Holder> {
        let holder =
            HOLDERS.into_iter().find(|holder| is_fresh(&self.file(token, *holder), *holder))?;
        (holder != Holder::Ticket || std::fs::remove_file(self.file(token, holder)).is_ok())
            .then_some(holder)
    }

    fn file(&self, token: &str, holder: Holder) -> PathBuf {
        self.0.join(digest(token)).with_extension(holder.name())
    }

    fn forget_expired(&self) {
        for file in std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|it| it.path()) {
            let is_its =
                |holder: &Holder| file.extension().is_some_and(|name| name == holder.name());
            if HOLDERS.into_iter().find(is_its).is_some_and(|holder| !is_fresh(&file, holder)) {
                let _ = std::fs::remove_file(file);
            }
        }
    }
}

fn is_fresh(file: &Path, holder: Holder) -> bool {
    let made = file.metadata().and_then(|file| file.modified());
    made.is_ok_and(|made| made.elapsed().unwrap_or_default() < holder.lifetime())
}
