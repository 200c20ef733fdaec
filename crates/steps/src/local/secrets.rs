//! Keeping secrets out of what a turn leaves: its files, its reply and its logs.

use std::collections::HashMap;
use std::path::Path;

use tribunal_agents::Answer;
use tribunal_checks::secret_files::secrets_in;
use tribunal_checks::secret_scan::{Rules, mask};
use tribunal_core::Result;
use tribunal_core::ids::Revision;
use tribunal_core::run::Standards;
use tribunal_git::{Captured, Repo, RepoPath, SaveTo, Screen, Slot};
use tribunal_process::Spool;
use tribunal_process::secrets::{Secrets, change_strings};

use super::{ARTIFACTS, Local};

/// A larger file is data, not settings.
const LARGEST_SETTINGS: u64 = 256 * 1024;

/// Makes the secrets in the files that `.worktreeinclude` names those of this process.
pub async fn learn_secrets(repo: &Repo) -> Result<()> {
    let (files, mut found) = (repo.included_files().await?, Vec::new());
    let mut is_installed = HashMap::<&Path, bool>::new();
    for file in files.iter().map(RepoPath::as_path) {
        let folders = Vec::from_iter(file.ancestors().skip(1));
        let is_a_dependency = folders.into_iter().rev().skip(1).any(|dir| {
            *is_installed
                .entry(dir)
                .or_insert_with(|| (ARTIFACTS.is_folder)(&repo.root().join(dir)))
        });
        let place = repo.root().join(file);
        if !is_a_dependency
            && place.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SETTINGS)
            && let Some(content) = std::fs::read(&place).ok().filter(|it| !it.contains(&0))
        {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            found.extend(secrets_in(&name, &String::from_utf8_lossy(&content)));
        }
    }
    // Such as the project's name for a password: to hide it would garble every path.
    let doubtful = Vec::from_iter(found.iter().filter(|it| !it.is_certain).map(|it| &*it.value));
    if !doubtful.is_empty() {
        let public = repo.held_by(&repo.head_or_nothing().await?.tree, &doubtful).await?;
        found.retain(|it| it.is_certain || !public.contains(&it.value));
    }
    Secrets::learn(found.iter().map(|it| (&*it.name, &*it.value)));
    Ok(())
}

impl Local {
    /// Saves a checkout's files, less what the `standards` keep out of the repository.
    pub(super) async fn capture(
        &self,
        slot: &Slot,
        start: &Revision,
        to: &SaveTo,
        installed: &[RepoPath],
        standards: &Standards,
    ) -> Result<Captured> {
        let rules = Rules::of(standards);
        let secrets_in = |file: &str, text: &str| {
            let found = rules.forbidden(file, text).into_iter().rev();
            found.map(|secret| (secret.value.to_owned(), secret.kind)).collect()
        };
        let screen = Screen { max_file_mb: standards.max_file_mb, secrets_in: &secrets_in };
        slot.checkout.capture(&self.repo, start, to, installed, &screen).await
    }
}

/// A supervisor hides only the user's own secrets; others are known by their form, which takes the
/// whole text.
pub(super) fn mask_logs(spool: &Spool) -> Result<()> {
    let entries = walkdir::WalkDir::new(spool.path("")).into_iter().flatten();
    for log in Vec::from_iter(entries.filter(|entry| entry.file_type().is_file())) {
        let content = std::fs::read(log.path()).unwrap_or_default();
        let text = String::from_utf8_lossy(&content);
        if let Some(masked) = Some(mask(&text)).filter(|masked| *masked != text) {
            let folder = Spool::at(log.path().with_file_name(""));
            folder.write(&log.file_name().to_string_lossy(), masked)?;
        }
    }
    Ok(())
}

pub(super) fn masked(mut answer: Answer) -> Answer {
    match &mut answer.reply {
        Ok(reply) => change_strings(reply, &mask),
        Err(error) => error.message = mask(&error.message),
    }
    answer
}
