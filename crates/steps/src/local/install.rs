//! Making a slot ready: the commit, and its dependencies from the lock file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tribunal_checks::{Site, install_fingerprint, run_gate};
use tribunal_core::gate::{Gate, GateKind, GateResult, GateStatus, Install};
use tribunal_core::{CommitId, Result};
use tribunal_git::{RepoPath, Slot};
use tribunal_process::Spool;

use super::{leash, records};
use crate::Watch;

const RECORD: &str = "installed.json";
/// These depend on the manifests alone. Whatever else a setup makes may depend on the source.
const DEPENDENCY_FOLDERS: &[&str] =
    &[".bundle", ".husky/_", ".venv", "node_modules", "vendor", "vendor/bundle", "venv"];

#[derive(Default, Serialize, Deserialize)]
struct Record {
    fingerprint: String,
    folders: Vec<RepoPath>,
    /// Whether `folders` is all that the installs made.
    complete: bool,
}

pub struct Installer<'a> {
    pub slot: &'a Slot,
    pub commit: &'a CommitId,
    pub logs: &'a Path,
    pub watch: &'a Watch<'a>,
}

#[derive(Default)]
pub struct Prepared {
    pub folders: Vec<RepoPath>,
    pub failure: Option<GateResult>,
    /// Tracked files that an install changed. They have been put back.
    pub rewritten: Vec<String>,
}

pub fn installed_folders(slot: &Slot) -> Vec<RepoPath> {
    records(&slot.dir).read_json::<Record>(RECORD).unwrap_or_default().folders
}

impl Installer<'_> {
    /// For a step that runs nothing: what is installed stays for a later one.
    pub async fn check_out_only(&self) -> Result<Vec<RepoPath>> {
        let folders = installed_folders(self.slot);
        self.slot.checkout.reset(self.commit, &folders).await.map(|()| folders)
    }

    pub async fn prepare(&self, installs: &[Install]) -> Result<Prepared> {
        let (checkout, records) = (&self.slot.checkout, records(&self.slot.dir));
        let record: Record = records.read_json(RECORD).unwrap_or_default();
        checkout.reset(self.commit, &record.folders).await?;
        let fingerprint = install_fingerprint(installs, checkout.dir());
        let is_there = |folder: &RepoPath| checkout.dir().join(folder.as_path()).is_dir();
        let is_current = record.fingerprint == fingerprint && record.folders.iter().all(is_there);
        if is_current && record.complete {
            return Ok(Prepared { folders: record.folders, ..Prepared::default() });
        }
        tribunal_git::remove(&records.path(RECORD))?;
        if !is_current && !record.folders.is_empty() {
            checkout.reset(self.commit, &[]).await?;
        }
        if installs.is_empty() {
            return Ok(Prepared::default());
        }

        let failure = self.install(installs).await?;
        let traces = checkout.traces().await?;
        if !traces.rewritten.is_empty() {
            checkout.restore(self.commit).await?;
        }
        let is_dependencies = |path: &&RepoPath| {
            path.is_folder() && DEPENDENCY_FOLDERS.iter().any(|name| path.as_path().ends_with(name))
        };
        let folders: Vec<RepoPath> =
            traces.created.iter().filter(is_dependencies).cloned().collect();
        if failure.is_none() && !self.watch.stop.is_requested() {
            let complete = !folders.is_empty()
                && folders.len() == traces.created.len()
                && traces.rewritten.is_empty();
            records
                .write_json(RECORD, &Record { fingerprint, folders: folders.clone(), complete })?;
        }
        Ok(Prepared { folders, failure, rewritten: traces.rewritten_names() })
    }

    async fn install(&self, installs: &[Install]) -> Result<Option<GateResult>> {
        for (at, install) in installs.iter().enumerate() {
            let gate = Gate {
                dir: install.dir.clone(),
                ..Gate::new("setup", GateKind::Setup, &install.command)
            };
            (self.watch.activity)(install.command.clone());
            let site = Site {
                checkout: self.slot.checkout.dir(),
                spool: Spool::at(self.logs.join(format!("0{at}-setup"))),
                leash: &leash(self.slot),
                stop: self.watch.stop,
            };
            match run_gate(&gate, &site).await? {
                Some(result) if result.status == GateStatus::Passed => {}
                failure => return Ok(failure),
            }
        }
        Ok(None)
    }
}
