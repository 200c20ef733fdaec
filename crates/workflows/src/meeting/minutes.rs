//! Putting minutes where the project keeps them.

use std::path::Path;

use tribunal_catalog::output::TextFile;
use tribunal_core::candidate::Candidate;
use tribunal_core::ids::Revision;
use tribunal_core::meeting::{INDEX, Minutes};
use tribunal_core::reply::ChangeKind;
use tribunal_core::{Error, Result};
use tribunal_git::RepoPath;
use tribunal_runtime::{Flow, Run};

use crate::context::BuildContext;
use crate::deliver::judge;
use crate::review::Review;

/// In the user's working files. Gives the path.
pub fn save(root: &Path, folder: &str, minutes: &Minutes) -> Result<String> {
    let path = format!("{}/{}", checked(folder)?, minutes.file);
    let file = TextFile::open_within(root, &path)?;
    let index = TextFile::open_within(root, &format!("{folder}/{INDEX}"))?;
    // A file that is there may have been edited since.
    if file.text.is_none() {
        file.write(&minutes.text)?;
    }
    index.write(&minutes.listed_in(index.text.as_deref())).map(|()| path)
}

pub fn checked(folder: &str) -> Result<&str> {
    if folder.is_empty() {
        return Err(Error::usage("meetings.minutes is empty, so minutes have no folder")
            .hint("set it, or leave out --save"));
    }
    Ok(folder)
}

/// As the last commit of a run that has brought work, so that no agent can rewrite them. They are
/// left out if they would change the verdict.
pub async fn commit_minutes(
    context: &BuildContext<'_>,
    work: Candidate,
    review: Review,
    minutes: &[Minutes],
) -> Flow<(Candidate, Review)> {
    let run = context.run;
    if work.revision.tree == run.spec.start().tree {
        return Ok((work, review));
    }
    let Some((revision, paths)) = with_minutes(run, &work.revision, minutes).await? else {
        return Ok((work, review));
    };
    let mut filed = work.clone();
    filed.commit_the_rest(&run.spec.request);
    filed.add_commit(&revision.tree, "docs: add the minutes of the meetings", "");
    filed = filed.at(&revision);
    if let Some(before) = work.examined() {
        let mut examined = context.examine(&revision).await?;
        examined.allowances.clone_from(&before.allowances);
        examined.rejected_by.clone_from(&before.rejected_by);
        // Probes are about the code, which minutes leave alone.
        examined.proof.probes = before.proof.probes;
        examined.proof.unnoticed_hunks.clone_from(&before.proof.unnoticed_hunks);
        filed = filed.with_evidence(examined);
        if before.proof.tests_ran {
            filed = context.examiner.confirm_tests_ran(filed, ChangeKind::Preserving).await?;
        }
    }
    let mut extended = review.clone();
    if review.coverage_of(&work).is_some() {
        extended =
            extended.skipping(run, &revision, &paths, "minutes, which Tribunal wrote").await?;
    }
    if judge(run, &filed, &extended).await? == judge(run, &work, &review).await? {
        run.report(&extended);
        return Ok((filed, extended));
    }
    run.note("the minutes do not pass the gates, and are not on the branch; `tribunal meetings` has them".to_owned());
    Ok((work, review))
}

/// And the paths that they change.
async fn with_minutes(
    run: &Run,
    tip: &Revision,
    minutes: &[Minutes],
) -> Result<Option<(Revision, Vec<String>)>> {
    let folder = &run.spec.debate.minutes_folder;
    if minutes.is_empty() || folder.is_empty() {
        return Ok(None);
    }
    let path = |name: &str| RepoPath::new(format!("{folder}/{name}"));
    let (index_path, tracked) = (path(INDEX), run.repo.files(&tip.tree).await?);
    if tracked
        .iter()
        .any(|file| *file != index_path && index_path.as_path().starts_with(file.as_path()))
    {
        run.note(format!(
            "the minutes were not filed, since {folder} is no folder of this repository"
        ));
        return Ok(None);
    }
    let mut files: Vec<_> = minutes.iter().map(|it| (path(&it.file), it.text.clone())).collect();
    let old_index = match tracked.contains(&index_path) {
        true => run.repo.plain_text(&tip.tree, &index_path).await?.map(Some),
        false => Some(None),
    };
    match old_index {
        Some(old) => {
            let index = minutes.iter().fold(old, |index, it| Some(it.listed_in(index.as_deref())));
            files.extend(index.map(|index| (index_path, index)));
        }
        None => run.note(format!("{index_path} is no plain UTF-8 file, and was left as it is")),
    }
    let tree = run.repo.rewrite(&tip.tree, &files).await?;
    let filed = run.repo.checkpoint(&tree, Some(&tip.commit)).await?;
    run.pin(&filed.commit).await?;
    Ok(Some((filed, files.iter().map(|(path, _)| path.to_string()).collect())))
}
