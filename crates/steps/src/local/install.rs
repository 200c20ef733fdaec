//! Making a slot ready: the commit, and what the set-up adds to it.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tribunal_checks::install::{fingerprint, is_dependency_folder, is_manifest, read_source, seal};
use tribunal_checks::path_dependencies::{self, PathDependency};
use tribunal_checks::{home, run_gate};
use tribunal_core::gate::{Gate, GateKind, GateResult, GateStatus, Install};
use tribunal_core::ids::Revision;
use tribunal_core::{Result, TreeId};
use tribunal_git::{RepoPath, Slot};

use super::leased_checkout::{HOME, LeasedCheckout};
use super::records;

const RECORD: &str = "installed.json";

/// What the set-up left, which outlasts a reset of the checkout.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    fingerprint: String,
    /// Of dependencies.
    folders: Vec<RepoPath>,
    /// All else, such as a generated `_version.py`.
    products: Vec<RepoPath>,
    in_home: BTreeSet<PathBuf>,
    /// How the folders and the products were left, so that a test which writes to them spoils no
    /// later result.
    seals: [String; 2],
    /// False if the set-up has effects that are not recorded here.
    complete: bool,
    /// Set if it may have read the source.
    only_for: Option<TreeId>,
}

#[derive(Default)]
pub struct Prepared {
    pub folders: Vec<RepoPath>,
    pub failures: Vec<(Install, GateResult)>,
    /// Tracked files that an install changed. They have been put back.
    pub rewritten: Vec<String>,
}

fn record_of(slot: &Slot) -> Record {
    records(&slot.dir).read_json(RECORD).unwrap_or_default()
}

pub fn installed_folders(slot: &Slot) -> Vec<RepoPath> {
    record_of(slot).folders
}

impl Record {
    fn all(&self) -> Vec<RepoPath> {
        [&self.folders[..], &self.products].concat()
    }
}

impl LeasedCheckout<'_> {
    /// For a step that runs nothing: what is installed stays for a later one.
    pub async fn check_out_only(&self, revision: &Revision) -> Result<Vec<RepoPath>> {
        let made = record_of(&self.slot).all();
        self.slot.checkout.reset(&revision.commit, &made).await.map(|()| made)
    }

    /// Leaves in the home folder only what the set-up put there.
    pub fn reset_home(&self) -> Result<()> {
        self.keep_in_home(&record_of(&self.slot).in_home)
    }

    pub(super) fn forget_installs(&self) -> Result<()> {
        tribunal_git::remove(&records(&self.slot.dir).path(RECORD))?;
        self.slot.checkout.wipe()
    }

    pub(super) async fn check_out_and_install(
        &mut self,
        revision: &Revision,
        installs: &[Install],
    ) -> Result<Prepared> {
        let old = record_of(&self.slot);
        self.slot.checkout.reset(&revision.commit, &old.all()).await?;
        let tracked = self.slot.checkout.tracked().await?;
        let manifests = tracked.iter().filter(|path| is_manifest(&path.to_string()));
        let manifests = Vec::from_iter(manifests.map(RepoPath::as_path));
        self.link_path_dependencies(&manifests)?;
        let checkout = &self.slot.checkout;
        if installs.is_empty() && old.all().is_empty() {
            return self.keep_in_home(&BTreeSet::new()).map(|()| Prepared::default());
        }

        let fingerprint = fingerprint(installs, checkout.dir(), &manifests);
        let seals = self.seals(&old);
        let is_sound = old.fingerprint == fingerprint && old.seals[0] == seals[0];
        let fits = old.complete && old.only_for.as_ref().is_none_or(|tree| *tree == revision.tree);
        if is_sound && fits && old.seals == seals {
            self.keep_in_home(&old.in_home)?;
            return Ok(Prepared { folders: old.folders, ..Prepared::default() });
        }
        tribunal_git::remove(&records(&self.slot.dir).path(RECORD))?;
        // Another tree's products go. An installer that then finds nothing to do has to start afresh.
        let start = if is_sound { old } else { Record::default() };
        let mut failures = self.install(revision, installs, &manifests, &start).await?;
        let is_back = |path: &RepoPath| checkout.dir().join(path).symlink_metadata().is_ok();
        if failures.is_empty() && !start.products.iter().all(is_back) {
            failures = self.install(revision, installs, &manifests, &Record::default()).await?;
        }

        let traces = checkout.traces().await?;
        if !traces.rewritten.is_empty() {
            checkout.restore(&revision.commit).await?;
        }
        let is_dependencies =
            |path: &RepoPath| path.is_folder() && is_dependency_folder(path.as_path());
        let is_cache =
            |path: &RepoPath| (super::ARTIFACTS.is_build_cache)(&checkout.dir().join(path));
        let made = traces.created.iter().filter(|path| !is_cache(path)).cloned();
        let (folders, products): (Vec<_>, Vec<_>) = made.partition(is_dependencies);
        if failures.is_empty() && !self.watch.stop.is_requested() {
            let names = Vec::from_iter(products.iter().map(ToString::to_string));
            let mut record = Record {
                fingerprint,
                complete: !folders.is_empty() && traces.rewritten.is_empty(),
                only_for: read_source(installs, checkout.dir(), &manifests, &names)
                    .then(|| revision.tree.clone()),
                folders: folders.clone(),
                products,
                in_home: self
                    .confinement
                    .home()
                    .into_iter()
                    .flat_map(|home| home.contents())
                    .collect(),
                seals: Default::default(),
            };
            record.seals = self.seals(&record);
            records(&self.slot.dir).write_json(RECORD, &record)?;
        }
        Ok(Prepared { folders, failures, rewritten: traces.rewritten_names() })
    }

    fn seals(&self, record: &Record) -> [String; 2] {
        let place = |path: &RepoPath| self.slot.checkout.dir().join(path);
        [&record.folders, &record.products].map(|paths| seal(paths.iter().map(place)))
    }

    fn keep_in_home(&self, keep: &BTreeSet<PathBuf>) -> Result<()> {
        self.confinement.home().map_or(Ok(()), |home| home.reset(keep))
    }

    fn link_path_dependencies(&mut self, manifests: &[&Path]) -> Result<()> {
        let (ours, users) = (self.slot.checkout.dir(), self.local.repo.root());
        for PathDependency { named, link: (link, target) } in
            path_dependencies::of(ours, users, manifests)
        {
            if link.read_link().is_ok_and(|now| now != target) {
                tribunal_git::remove(&link)?;
            }
            // It may be there already. If the name is one of the slot's own, the build will say what it lacks.
            if !link.ends_with(HOME)
                && link.extension().is_none_or(|it| it != "json" && it != "lock")
            {
                let _ = std::os::unix::fs::symlink(&target, &link);
            }
            // All of the neighbour, since a package there may belong to its workspace.
            if let Some(step) = &mut self.confinement.sandbox {
                let inner = named.strip_prefix(&target).unwrap_or(&named);
                let whole = if target.join(".git").exists() { link } else { link.join(inner) };
                home::give_project(&mut step.rules, &whole);
            }
        }
        Ok(())
    }

    /// On top of the dependencies of `start`.
    async fn install(
        &self,
        revision: &Revision,
        installs: &[Install],
        manifests: &[&Path],
        start: &Record,
    ) -> Result<Vec<(Install, GateResult)>> {
        let checkout = &self.slot.checkout;
        checkout.reset(&revision.commit, &start.folders).await?;
        self.keep_in_home(&start.in_home)?;
        // Installers go by a manifest's time, and would take their build of another tree for current.
        for manifest in manifests.iter().map(|path| checkout.dir().join(path)) {
            if !manifest.is_symlink() {
                let _ = File::open(manifest).and_then(|file| file.set_modified(SystemTime::now()));
            }
        }
        let mut failures = Vec::new();
        for (at, install) in
            installs.iter().enumerate().take_while(|_| !self.watch.stop.is_requested())
        {
            (self.watch.activity)(install.command.clone());
            let site = self.site(&format!("0{at}-setup"));
            let result = run_gate(&as_gate(install), None, &site, async { Ok(Vec::new()) }).await?;
            let failure = result.filter(|result| result.status != GateStatus::Passed);
            failures.extend(failure.map(|result| (install.clone(), result)));
        }
        Ok(failures)
    }
}

pub fn as_gate(install: &Install) -> Gate {
    Gate { dir: install.dir.clone(), ..Gate::new("setup", GateKind::Setup, &install.command) }
}
