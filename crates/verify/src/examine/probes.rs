//! Damaging the change on purpose, to see whether the tests notice.

use tribunal_checks::install::is_manifest;
use tribunal_checks::layout::Part;
use tribunal_checks::mix::{may_be_mixed, with_tests_of};
use tribunal_core::gate::{GateKind, GateRun};
use tribunal_core::ids::Revision;
use tribunal_core::proof::{self, Share};
use tribunal_core::text::count;
use tribunal_core::{HumanDuration, Result};
use tribunal_git::RepoPath;
use tribunal_runtime::{Flow, Halt, Remark, Step, Trial, Wanted};

use super::subject::Subject;

/// One hunk, and its file without it.
struct Probe {
    place: String,
    file: (RepoPath, String),
}

impl Subject<'_> {
    /// Reverts each hunk of code alone, for as long as `time` allows. Gives those that no test notices.
    pub async fn probe(&self, time: HumanDuration) -> Flow<(Vec<String>, Share)> {
        let (run, revision) = (self.run, self.revision);
        let (step, stop) =
            (Step::new(format!("probes/{}", revision.tree.short()), "probes"), run.stop.child());
        let probing = async {
            let (probes, head) = (self.probes().await?, self.head().await?);
            let (mut unnoticed, mut share) = (Vec::new(), Share { done: 0, of: probes.len() });
            for probe in probes {
                let damaged = self
                    .revision_of(run.repo.rewrite(&revision.tree, &[probe.file]).await?)
                    .await?;
                match run.execute(&step, &self.test_trial(&damaged), &stop).await {
                    Ok(gates) => unnoticed.extend((!notices(&head, &gates)).then_some(probe.place)),
                    Err(Halt::Stopped) if !run.stop.is_requested() => break,
                    Err(halt) => return Err(halt),
                }
                share.done += 1;
            }
            Ok((unnoticed, share))
        };
        let time_is_up = async {
            tokio::time::sleep(time.duration()).await;
            stop.request();
            std::future::pending().await
        };
        let work = async {
            tokio::select! { probed = probing => probed, never = time_is_up => never }
        };
        let remark = |(unnoticed, share): &(Vec<String>, Share)| {
            Remark::new(
                true,
                format!(
                    "{} of {} tried, {} unnoticed",
                    share.done,
                    count(share.of, "hunk"),
                    unnoticed.len()
                ),
            )
        };
        run.step(&step, &revision.tree, work, remark).await
    }

    /// Where no single test can be read, an exit code of 0 may mean that nothing ran. A gate that
    /// fails without the changed code has at least run that code.
    pub async fn fails_without_the_code(&self) -> Flow<bool> {
        let (run, revision) = (self.run, self.revision);
        let paths = self.patches.iter().map(|patch| patch.path.clone());
        let code: Vec<RepoPath> = paths
            .filter(|path| {
                matches!(self.part(path), Part::Code | Part::Test | Part::Runner)
                    && !is_manifest(&path.to_string())
            })
            .collect();
        let damaged =
            self.revision_of(run.repo.without_files(&revision.tree, &code).await?).await?;
        let trial = self.test_trial(&damaged);
        let gates = run
            .try_gates(&trial.step("without-code", "without the code")?, &trial, Wanted::Either)
            .await?;
        Ok(notices(&self.head().await?, &gates)
            && gates.failures().any(|gate| gate.kind == GateKind::Test))
    }

    fn test_trial<'r>(&self, revision: &'r Revision) -> Trial<'r> {
        Trial::of_some(revision, &self.checks, |gate| gate.kind == GateKind::Test)
    }

    async fn probes(&self) -> Result<Vec<Probe>> {
        let mut probes = Vec::new();
        let files = self.patches.iter().filter(|patch| patch.text.is_some()).zip(self.hunks());
        for (patch, (file, hunks)) in
            files.filter(|(_, (file, _))| self.part(file) == Part::Code && !is_manifest(file))
        {
            if patch.is_of_a_link() {
                continue;
            }
            // A deleted file has no hunk to take back.
            let Ok(content) = self.run.repo.read(&self.revision.tree, &patch.path).await else {
                continue;
            };
            let content = String::from_utf8_lossy(&content);
            for hunk in hunks.iter().filter(|hunk| hunk.changes_code()) {
                let reverted = hunk.revert(&content);
                let with_all_tests = may_be_mixed(&file)
                    .then(|| with_tests_of(&file, &reverted, &content))
                    .flatten()
                    .unwrap_or(reverted);
                if with_all_tests.trim_end() != content.trim_end() {
                    probes.push(Probe {
                        place: format!("{file}:{}", hunk.line()),
                        file: (patch.path.clone(), with_all_tests),
                    });
                }
            }
        }
        Ok(probes)
    }
}

fn notices(head: &GateRun, damaged: &GateRun) -> bool {
    !proof::failures(head, damaged).new.is_empty()
}
