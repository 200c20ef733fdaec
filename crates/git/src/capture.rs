//! Turning what an agent left in a checkout into commits.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tribunal_core::ids::Revision;
use tribunal_core::run::LeftOut;
use tribunal_core::{MIB, Result, TreeId};
use walkdir::WalkDir;

use crate::files::{make_readable, remove};
use crate::path::{RepoPath, names};
use crate::{Artifacts, Checkout, Repo, Screen, Traces};

/// Beyond these, ignored files are build output rather than source.
const LEFT_OUT_FILES: usize = 5000;
const LEFT_OUT_BYTES: u64 = 64 * MIB as u64;
/// Git tries every place that it is given on every path.
const MOST_PLACES: usize = 50;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SaveTo {
    /// The ref for the working files.
    pub work: String,
    /// The namespace for whatever will not be on the branch.
    pub extras: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Captured {
    /// The start itself if nothing changed.
    pub revision: Revision,
    pub left_out: Vec<LeftOut>,
    /// Build artifacts that are not ignored, edits to copied files, ignored files beyond the limits,
    /// and the agent's own branches that do not pass the screen.
    pub not_saved: Vec<String>,
}

impl Captured {
    pub fn unchanged(start: &Revision) -> Self {
        Self { revision: start.clone(), left_out: Vec::new(), not_saved: Vec::new() }
    }
}

impl Checkout {
    /// Saves everything since `start`. Safe to repeat. `installed` is what the setup put here.
    pub async fn capture(
        &self,
        repo: &Repo,
        start: &Revision,
        to: &SaveTo,
        installed: &[RepoPath],
        screen: &Screen<'_>,
    ) -> Result<Captured> {
        self.make_usable()?;
        let mut not_saved = Vec::new();
        let (mut tree, mut unstaged) =
            self.stage_all(repo, start, screen, installed, &mut not_saved).await?;
        let (stashed_work, refused) =
            self.save_stashed_work(repo, start, screen, &to.extras).await?;
        if let Some(newest) = stashed_work.first().filter(|_| tree == start.tree) {
            self.restore_stashed_work(repo, newest).await?;
            not_saved.clear();
            (tree, unstaged) =
                self.stage_all(repo, start, screen, installed, &mut not_saved).await?;
        }
        let mut revision = start.clone();
        if tree != start.tree {
            revision = repo.checkpoint(&tree, Some(&start.commit)).await?;
            repo.set_ref(&to.work, &revision.commit).await?;
        }
        unstaged.extend(self.changed_in_submodules().await?);
        not_saved.extend(refused);
        let passed_over = self.passed_over_files(&unstaged, installed, screen, &mut not_saved);
        self.screen_files(repo, &start.tree, screen, &passed_over).await?;
        let mut left_out =
            self.left_in_stashed_work(repo, &stashed_work, &start.tree, &revision.tree).await?;
        left_out.extend(
            self.save_passed_over(repo, &passed_over, &format!("{}/left-out", to.extras)).await?,
        );
        let untracked = |copy: &&RepoPath| unstaged.iter().any(|path| copy.is_within(path));
        not_saved.extend(
            self.copied.iter().filter(untracked).filter(|copy| self.copy_was_edited(copy)).cloned(),
        );
        Ok(Captured { revision, left_out, not_saved: names(&not_saved) })
    }

    /// The tree that Tribunal last put here or saved from here.
    pub async fn known_tree(&self) -> Result<Option<TreeId>> {
        if !self.index.exists() || !self.dir.is_dir() {
            return Ok(None);
        }
        self.make_usable()?;
        Ok(self.git("write-tree").answer().await?.map(TreeId::new))
    }

    /// The tree, and what is untracked even now.
    async fn stage_all(
        &self,
        repo: &Repo,
        start: &Revision,
        screen: &Screen<'_>,
        installed: &[RepoPath],
        artifacts: &mut Vec<RepoPath>,
    ) -> Result<(TreeId, Vec<RepoPath>)> {
        let (changed, untracked) = tokio::try_join!(self.changed(), self.untracked())?;
        let (present, gone): (Vec<_>, Vec<_>) =
            changed.into_iter().partition(|(_, exists)| *exists);
        let mut gone: Vec<RepoPath> = gone.into_iter().map(|(path, _)| path).collect();
        for submodule in self.submodules().await? {
            if submodule.checkout.dir.is_dir() {
                self.stage_move_of(&submodule).await?;
            } else {
                gone.push(submodule.path);
            }
        }

        // Git does not list what has taken the place of a tracked path.
        let is_complete = !gone.iter().any(|path| self.dir.join(path).symlink_metadata().is_ok());
        let places = Some(untracked).filter(|places| is_complete && places.len() <= MOST_PLACES);
        let mut new_files = self.untracked_in(places.as_deref(), "--exclude-standard").await?;
        // A folder in this list is a nested repository.
        new_files.retain(|path| !path.is_folder() && !self.is_provided(path, installed));
        artifacts.extend(self.artifacts_among(&new_files).await?);
        new_files.retain(|path| !artifacts.iter().any(|artifact| path.is_within(artifact)));
        new_files.extend(present.into_iter().map(|(path, _)| path));
        new_files.retain(|path| make_readable(&self.dir.join(path)));
        self.screen_files(repo, &start.tree, screen, &new_files).await?;

        for (update, paths) in [("--force-remove", &gone), ("--add --remove --replace", &new_files)]
        {
            if !paths.is_empty() {
                let paths = RepoPath::nul_separated(paths);
                self.git(&format!("update-index {update} -z --stdin")).input(paths).run().await?;
            }
        }
        let unstaged = async {
            let Some(places) = places else { return self.untracked().await };
            let is_touched = |place: &RepoPath| new_files.iter().any(|it| it.is_within(place));
            let (mut touched, untouched): (Vec<_>, _) = places.into_iter().partition(is_touched);
            touched.retain(RepoPath::is_folder);
            Ok([untouched, self.untracked_in(Some(&touched), "--directory").await?].concat())
        };
        let (tree, unstaged) = tokio::try_join!(self.git("write-tree").text(), unstaged)?;
        Ok((TreeId::new(tree), unstaged))
    }

    /// Naming the places spares git a walk of the whole checkout.
    async fn untracked_in(
        &self,
        places: Option<&[RepoPath]>,
        option: &str,
    ) -> Result<Vec<RepoPath>> {
        if places.is_some_and(<[_]>::is_empty) {
            return Ok(Vec::new());
        }
        let places = places.unwrap_or_default().iter().map(RepoPath::as_path);
        self.git(&format!("ls-files -z --others {option} --")).args(places).paths().await
    }

    fn is_provided(&self, path: &RepoPath, installed: &[RepoPath]) -> bool {
        self.is_copy(path) || installed.iter().any(|made| path.is_within(made))
    }

    /// The build artifacts among `paths`, and the folders of artifacts above them.
    async fn artifacts_among(&self, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let parents: BTreeSet<&Path> =
            paths.iter().flat_map(|path| path.as_path().ancestors().skip(1)).collect();
        let mut artifacts: Vec<RepoPath> = Vec::new();
        for parent in parents.into_iter().filter(|parent| !parent.as_os_str().is_empty()) {
            let folder = RepoPath::new([RepoPath::from(parent).bytes(), b"/"].concat());
            // A project that tracks such a folder means to.
            if !artifacts.iter().any(|outer| folder.is_within(outer))
                && (self.source.artifacts.is_folder)(&self.dir.join(parent))
                && self.git("ls-files -z --").arg(parent).bytes().await?.is_empty()
            {
                artifacts.push(folder);
            }
        }
        let loose = |path: &&RepoPath| {
            (self.source.artifacts.is_file)(&self.dir.join(path))
                && !artifacts.iter().any(|folder| path.is_within(folder))
        };
        let files: Vec<RepoPath> = paths.iter().filter(loose).cloned().collect();
        Ok([artifacts, files].concat())
    }

    /// The files that staging passed over, although somebody may have written them.
    fn passed_over_files(
        &self,
        unstaged: &[RepoPath],
        installed: &[RepoPath],
        screen: &Screen<'_>,
        too_much: &mut Vec<RepoPath>,
    ) -> Vec<RepoPath> {
        let files_in = |top: &RepoPath| {
            let walk =
                WalkDir::new(self.dir.join(top)).follow_root_links(false).sort_by_file_name();
            let worth_a_look = |entry: &walkdir::DirEntry| {
                let path =
                    RepoPath::from(entry.path().strip_prefix(&self.dir).unwrap_or(entry.path()));
                let Artifacts { is_folder, is_file, .. } = self.source.artifacts;
                let is_artifact = if entry.file_type().is_dir() { is_folder } else { is_file };
                entry.file_name() != ".git"
                    && !self.is_provided(&path, installed)
                    && !is_artifact(entry.path())
            };
            let with_size = |entry: walkdir::DirEntry| {
                let path = RepoPath::from(entry.path().strip_prefix(&self.dir).ok()?);
                Some((path, entry.metadata().map_or(0, |found| found.len())))
            };
            let entries = walk.into_iter().filter_entry(worth_a_look).flatten();
            let files =
                entries.filter(|entry| entry.file_type().is_file() && make_readable(entry.path()));
            Vec::from_iter(files.filter_map(with_size).take(LEFT_OUT_FILES + 1))
        };
        let mut tops = Vec::from_iter(unstaged.iter().map(|top| (top, files_in(top))));
        // The smallest first, or build output would crowd out what was written by hand.
        let weight_of_a_file = LEFT_OUT_BYTES / LEFT_OUT_FILES as u64;
        tops.sort_by_cached_key(|(_, files)| {
            files.iter().map(|(_, size)| size + weight_of_a_file).sum::<u64>()
        });
        let (mut passed_over, mut bytes) = (Vec::new(), 0);
        for (top, files) in tops {
            for (path, size) in files {
                if passed_over.len() >= LEFT_OUT_FILES
                    || bytes + size > LEFT_OUT_BYTES
                    || screen.is_too_large(size)
                {
                    too_much.extend((too_much.last() != Some(top)).then(|| top.clone()));
                } else {
                    bytes += size;
                    passed_over.push(path);
                }
            }
        }
        passed_over
    }

    async fn changed_in_submodules(&self) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for submodule in self.submodules().await? {
            if submodule.checkout.dir.is_dir() {
                let Traces { rewritten, untracked, .. } = submodule.checkout.traces().await?;
                let inner = Box::pin(submodule.checkout.changed_in_submodules()).await?;
                let changed = [rewritten, untracked, inner].concat();
                paths.extend(changed.iter().map(|path| submodule.path.join(path)));
            }
        }
        Ok(paths)
    }

    async fn save_passed_over(
        &self,
        repo: &Repo,
        passed_over: &[RepoPath],
        reference: &str,
    ) -> Result<Option<LeftOut>> {
        if passed_over.is_empty() {
            return Ok(None);
        }
        let index = self.index.with_file_name("index-left-out");
        [&index, &index.with_extension("lock")].into_iter().try_for_each(|file| remove(file))?;
        let git = |words| self.git(words).env("GIT_INDEX_FILE", &index);
        let paths = RepoPath::nul_separated(passed_over);
        git("update-index --add --remove -z --stdin").input(paths).run().await?;
        let tree = TreeId::new(git("write-tree").text().await?);
        let commit = repo.checkpoint(&tree, None).await?.commit;
        repo.set_ref(reference, &commit).await?;
        Ok(Some(LeftOut { paths: names(passed_over), commit, reference: reference.to_owned() }))
    }

    fn is_copy(&self, path: &RepoPath) -> bool {
        self.copied.contains(path) && self.source.users_dir.join(path).exists()
    }

    fn copy_was_edited(&self, copy: &RepoPath) -> bool {
        let read = |dir: &Path| std::fs::read(Some(dir.join(copy)).filter(|it| it.is_file())?).ok();
        let both = read(&self.dir).zip(read(&self.source.users_dir));
        both.is_some_and(|(here, theirs)| here != theirs)
    }
}
