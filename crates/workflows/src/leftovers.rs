//! What a turn leaves behind that is not to be delivered.

use tribunal_core::gate::{GateRun, file_name};
use tribunal_core::ids::Revision;
use tribunal_core::run::{FileStatus, LeftOut};
use tribunal_core::text::list;
use tribunal_git::Change;
use tribunal_runtime::{Flow, Run};
use tribunal_steps::refs;

use super::feedback::RetryFeedback;

/// Drops new files that the gates also make on the base: they are there because the agent ran the
/// tests. One that the request names stays.
pub async fn without_generated(
    run: &Run,
    revision: &Revision,
    baseline: &GateRun,
) -> Flow<Revision> {
    if baseline.generated.is_empty() {
        return Ok(revision.clone());
    }
    let is_generated = |change: &Change| {
        let path = change.path.to_string();
        change.status == FileStatus::Added
            && baseline.generates(&path)
            && !run.spec.request.contains(file_name(&path))
    };
    let (tidy, dropped) = run.without_changes(&run.spec.base, revision, is_generated).await?;
    if !dropped.is_empty() {
        let saved = format!("{}/generated-{}", refs::saved(&run.id), revision.tree.short());
        run.repo.set_ref(&saved, &revision.commit).await?;
        run.note(format!("not delivered, because the gates generate them: {}", list(&dropped)));
    }
    Ok(tidy)
}

pub fn left_out(
    run: &Run,
    kept_aside: &[LeftOut],
    not_saved: &[String],
    baseline: &GateRun,
) -> Vec<RetryFeedback> {
    let not_saved: Vec<&String> =
        not_saved.iter().filter(|path| !baseline.generates(path)).collect();
    if !not_saved.is_empty() {
        run.note(format!(
            "not delivered and not all saved, as build output, a local copy, secret or too large: {}",
            list(&not_saved)
        ));
    }
    let mut feedback = Vec::new();
    for left_out in kept_aside {
        let paths: Vec<&String> =
            left_out.paths.iter().filter(|path| !baseline.generates(path)).collect();
        if paths.is_empty() {
            continue;
        }
        let what = format!(
            "not delivered, being ignored, in another repository or put away with git: {}",
            list(&paths)
        );
        run.note(format!("{what} (saved in {})", left_out.reference));
        let commit = &left_out.commit;
        feedback.push(RetryFeedback::new(format!("These were {what}. If the change needs one, get it back with `git show {commit}:PATH` and put it where git tracks it.")));
    }
    feedback
}
