//! Starting a run: everything that will judge it is fixed here.

use tribunal_catalog::config;
use tribunal_core::budget::Limits;
use tribunal_core::run::{Effort, RunSpec};
use tribunal_core::text::{count, list};
use tribunal_core::{Error, MIB, Result, RunId};
use tribunal_git::Repo;
use tribunal_journal::NewRun;
use tribunal_process::lock::Lock;
use tribunal_process::secrets::Secrets;

use super::own::{Opening, refuse_recursion};
use super::{Engine, Overrides, Report, Session, setup};

#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    pub request: String,
    pub backend: Option<String>,
    /// Commands that replace the gates.
    pub checks: Vec<String>,
    pub include_dirty: bool,
    pub probe: bool,
    pub yes: bool,
    pub allow_unverified: bool,
    pub overrides: Overrides,
}

impl Engine {
    /// Starts a run, and owns it until it ends or pauses.
    pub async fn run(&self, options: &RunOptions, session: &Session) -> Result<Report> {
        refuse_recursion()?;
        let repo = Repo::discover(&self.dir).await?;
        let (spec, limits, notices) =
            self.specify(options, &repo).await.map_err(Error::into_usage)?;
        let (id, lock) = self.create(&repo, &spec, &limits)?;
        self.own(self.record(&id)?, repo, lock, Opening::New { notices }, session).await
    }

    async fn specify(
        &self,
        options: &RunOptions,
        repo: &Repo,
    ) -> Result<(RunSpec, Limits, Vec<String>)> {
        let request = checked_request(&options.request)?;
        let loaded = config::load(&self.places, &self.dir)?;
        let (head, base_branch, dirty, _) = tokio::try_join!(
            repo.head(),
            repo.branch(),
            repo.dirty_paths(),
            tribunal_git::version()
        )?;
        let agents = setup::agents(&loaded.config, options.backend.as_deref())?;

        let mut notices = loaded.warnings.clone();
        let mut base = head.clone();
        if options.include_dirty {
            let working = repo.working_tree().await?;
            if working != head.tree {
                base = repo
                    .commit(
                        &working,
                        &head.commit,
                        "Uncommitted edits at the start of a Tribunal run\n",
                    )
                    .await?;
            }
        } else if !dirty.is_empty() {
            let paths: Vec<String> = dirty.iter().map(ToString::to_string).collect();
            notices.push(format!(
                "left out: {} ({}); --include-dirty takes them in",
                count(paths.len(), "uncommitted change"),
                list(&paths)
            ));
        }
        let (checks, recent_subjects) = tokio::try_join!(
            setup::checks(&loaded, &options.checks, repo, &base.tree),
            repo.recent_subjects(&head.commit)
        )?;
        if !checks.has_tests() {
            notices.push(
                "no test command was found; unless the change brings tests, name one with --check"
                    .to_owned(),
            );
        }
        if request != options.request.trim() {
            notices.push("the request held a key from your environment; the agent gets the variable's name instead".to_owned());
        }
        let spec = RunSpec {
            request,
            effort: Effort::Quick,
            includes_dirty: base != head,
            base,
            base_branch,
            subfolder: repo.subfolder().to_string(),
            recent_subjects,
            agents,
            deny_rules: tribunal_agents::deny_rules(repo.root()),
            checks,
            standards: loaded.config.standards(options.probe),
            sandbox: setup::sandbox(&loaded.config)?,
            yes: options.yes,
            allow_unverified: options.allow_unverified,
        };
        Ok((spec, options.overrides.applied_to(loaded.config.limits()), notices))
    }

    /// Locked before it is recorded, so that nobody sees a run without an owner.
    fn create(&self, repo: &Repo, spec: &RunSpec, limits: &Limits) -> Result<(RunId, Lock)> {
        // Without characters that look alike. Ids grow when the short ones get crowded.
        const LETTERS: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
        for length in (4..12).flat_map(|length| [length; 3]) {
            let id = RunId::new(String::from_iter(
                (0..length).map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())])),
            ));
            if let Some(lock) = Lock::try_take(&self.owner_lock(&id))?
                && self.journal.create_run(&NewRun {
                    id: &id,
                    project: &repo.project(),
                    root: repo.root(),
                    spec,
                    limits,
                })?
            {
                return Ok((id, lock));
            }
        }
        Err(Error::failed("could not find a free id for the run"))
    }
}

fn checked_request(request: &str) -> Result<String> {
    if request.len() > MIB {
        return Err(Error::usage("the request is over the limit of 1 MiB")
            .hint("put the details in a file of the repository"));
    }
    if request.trim().is_empty() {
        return Err(Error::usage("the request is empty")
            .hint("say what to do: tribunal run \"fix the rounding bug\""));
    }
    Ok(Secrets::of_this_process().redact(request.trim()))
}
