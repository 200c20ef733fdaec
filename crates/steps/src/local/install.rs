//! Making a slot ready: the commit, and its dependencies from the lock file.

use serde::{Deserialize, Serialize};
use tribunal_checks::install::{inputs, is_dependency_folder, is_manifest, seal};
use tribunal_checks::run_gate;
use tribunal_core::gate::{Gate, GateKind, GateResult, GateStatus, Install};
use tribunal_core::ids::Revision;
use tribunal_core::{Result, TreeId};
use tribunal_git::{RepoPath, Slot};

use super::bench::Bench;
use super::records;

const RECORD: &str = "installed.json";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    fingerprint: String,
    folders: Vec<RepoPath>,
    /// How the folders were left, so that a test which writes to them spoils no later result.
    seal: String,
    /// False if the installs made more than `folders`, which a reset removes.
    complete: bool,
    /// Set if the installs may have read the source.
    only_for: Option<TreeId>,
}

#[derive(Default)]
pub struct Prepared {
    pub folders: Vec<RepoPath>,
    /// Each with the folder that it was for.
    pub failures: Vec<(String, GateResult)>,
    /// Tracked files that an install changed. They have been put back.
    pub rewritten: Vec<String>,
}

pub fn installed_folders(slot: &Slot) -> Vec<RepoPath> {
    records(&slot.dir).read_json::<Record>(RECORD).unwrap_or_default().folders
}

impl Bench<'_> {
    /// For a step that runs nothing: what is installed stays for a later one.
    pub async fn check_out_only(&self, revision: &Revision) -> Result<Vec<RepoPath>> {
        let folders = installed_folders(&self.slot);
        self.slot.checkout.reset(&revision.commit, &folders).await.map(|()| folders)
    }

    pub async fn prepare(&self, revision: &Revision, installs: &[Install]) -> Result<Prepared> {
        let (checkout, records) = (&self.slot.checkout, records(&self.slot.dir));
        let record: Record = records.read_json(RECORD).unwrap_or_default();
        checkout.reset(&revision.commit, &record.folders).await?;
        if installs.is_empty() && record.folders.is_empty() {
            return Ok(Prepared::default());
        }
        let tracked = checkout.tracked().await?;
        let manifests: Vec<_> = tracked
            .iter()
            .filter(|path| is_manifest(&path.to_string()))
            .map(RepoPath::as_path)
            .collect();
        let inputs = inputs(installs, checkout.dir(), &manifests);
        let seal = |folders: &[RepoPath]| {
            seal(folders.iter().map(|folder| checkout.dir().join(folder.as_path())))
        };
        let is_sound =
            record.fingerprint == inputs.fingerprint && record.seal == seal(&record.folders);
        if is_sound && record.complete && record.only_for.is_none_or(|tree| tree == revision.tree) {
            return Ok(Prepared { folders: record.folders, ..Prepared::default() });
        }
        tribunal_git::remove(&records.path(RECORD))?;
        if !is_sound && !record.folders.is_empty() {
            checkout.reset(&revision.commit, &[]).await?;
        }

        let failures = self.install(installs).await?;
        let traces = checkout.traces().await?;
        if !traces.rewritten.is_empty() {
            checkout.restore(&revision.commit).await?;
        }
        let is_dependencies =
            |path: &&RepoPath| path.is_folder() && is_dependency_folder(path.as_path());
        let folders: Vec<RepoPath> =
            traces.created.iter().filter(is_dependencies).cloned().collect();
        if failures.is_empty() && !self.watch.stop.is_requested() {
            let is_kept = |path: &RepoPath| {
                folders.contains(path)
                    || path.as_path().ends_with("target")
                    || path.to_string().ends_with(".egg-info/")
            };
            let record = Record {
                fingerprint: inputs.fingerprint,
                seal: seal(&folders),
                complete: !folders.is_empty()
                    && traces.created.iter().all(is_kept)
                    && traces.rewritten.is_empty(),
                folders: folders.clone(),
                only_for: inputs.read_source.then(|| revision.tree.clone()),
            };
            records.write_json(RECORD, &record)?;
        }
        Ok(Prepared { folders, failures, rewritten: traces.rewritten_names() })
    }

    async fn install(&self, installs: &[Install]) -> Result<Vec<(String, GateResult)>> {
        let mut failures = Vec::new();
        for (at, install) in
            installs.iter().enumerate().take_while(|_| !self.watch.stop.is_requested())
        {
            let gate = Gate {
                dir: install.dir.clone(),
                ..Gate::new("setup", GateKind::Setup, &install.command)
            };
            (self.watch.activity)(install.command.clone());
            let result = run_gate(&gate, None, &self.site(&format!("0{at}-setup")), async {
                Ok(Vec::new())
            })
            .await?;
            failures.extend(
                result
                    .filter(|result| result.status != GateStatus::Passed)
                    .map(|result| (install.dir.clone(), result)),
            );
        }
        Ok(failures)
    }
}
