//! Looking for secrets in what a push would send.

use tribunal_checks::secret_scan;
use tribunal_core::ids::Revision;
use tribunal_core::patch::hunks;
use tribunal_core::text::list;
use tribunal_core::{Result, TreeId};
use tribunal_runtime::Run;

use crate::publisher::Publisher;

pub fn refusal(secrets: &[String]) -> Option<String> {
    (!secrets.is_empty()).then(|| format!("nothing was pushed, because it holds {}; take that out, or list its path under `allow` in [secrets]", list(secrets)))
}

/// In the whole change, and in each commit that a push would send: one that a later commit takes
/// out is sent all the same. `fixtures` are files whose keys the person has allowed.
pub async fn secrets_in(
    publisher: &Publisher<'_>,
    base: &Revision,
    head: &Revision,
    onto: &str,
    fixtures: &[String],
) -> Result<Vec<String>> {
    let (run, mut found) =
        (publisher.run, added_secrets(publisher.run, &base.tree, &head.tree, fixtures).await?);
    let Some(remote) = &publisher.spec.remote else { return Ok(found) };
    let known = run
        .repo
        .tips(onto, Some(remote))
        .await?
        .into_iter()
        .next()
        .map_or(base.commit.clone(), |tip| tip.commit);
    let range = [head.commit.as_str(), "--not", known.as_str(), &format!("--remotes={remote}")]
        .map(str::to_owned);
    for (commit, message) in run.repo.commits(&range).await? {
        let mut own: Vec<String> = secret_scan::find(&message)
            .iter()
            .map(|secret| format!("{} in the message", secret.kind))
            .collect();
        let mut parents = Vec::new();
        while let Some(parent) =
            run.repo.resolve(&format!("{commit}^{}", parents.len() + 1)).await?
        {
            let after = run.repo.resolve(commit.as_str()).await?.unwrap_or(parent.clone());
            parents.push(added_secrets(run, &parent.tree, &after.tree, fixtures).await?);
        }
        // What a merge has from one side is that side's.
        own.extend(
            parents
                .first()
                .into_iter()
                .flatten()
                .filter(|secret| parents.iter().all(|all| all.contains(secret)))
                .cloned(),
        );
        own.retain(|secret| !found.contains(secret));
        found.extend(own.iter().map(|secret| format!("{secret}, in commit {}", commit.short())));
    }
    Ok(found)
}

pub async fn added_secrets(
    run: &Run,
    from: &TreeId,
    to: &TreeId,
    fixtures: &[String],
) -> Result<Vec<String>> {
    let (patches, allowed) =
        (run.repo.file_patches(from, to).await?, &run.spec.standards.secrets_allowed_in);
    let files: Vec<_> = patches
        .iter()
        .filter_map(|patch| Some((patch.path.to_string(), hunks(patch.text.as_deref()?))))
        .collect();
    let mut added = secret_scan::Rules::of(&run.spec.standards).added_by(&files);
    added.retain(|it| !(it.may_be_a_fixture && fixtures.contains(&it.file)));
    let mut found = Vec::from_iter(added.iter().map(ToString::to_string));
    for change in run
        .repo
        .changed_paths(from, to)
        .await?
        .iter()
        .filter(|change| change.status == tribunal_core::run::FileStatus::Added)
    {
        let path = change.path.to_string();
        let name = tribunal_core::gate::file_name(&path);
        let is_sample = ["example", "sample", "template", "dist", "defaults", "schema"]
            .iter()
            .any(|word| name.contains(word));
        let is_private = (name == ".env" || name.starts_with(".env.")) && !is_sample;
        found.extend(
            (is_private && !allowed.iter().any(|it| change.path.as_path().starts_with(it)))
                .then(|| format!("private settings in {path}")),
        );
    }
    Ok(found)
}
