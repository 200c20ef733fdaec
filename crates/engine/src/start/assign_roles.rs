//! Who plays each role of a run.

use tribunal_agents::{OtherVendors, capabilities};
use tribunal_catalog::config::Config;
use tribunal_catalog::entries::{Role, Serves};
use tribunal_core::Result;
use tribunal_core::backend::Backend;
use tribunal_core::turn::{Access, RoleAssignment};
use tribunal_workflows::tournament::JUDGE;

use crate::settings::{default_backend, installed};

pub(crate) struct RoleAssigner<'a> {
    pub config: &'a Config,
    /// If not, what this machine has installed and is logged in to says nothing.
    pub is_here: bool,
}

impl RoleAssigner<'_> {
    /// Assignments for those of the roles that are enabled. `chosen` replaces the default backend, but not
    /// a role's own.
    pub fn assignments(
        &self,
        roles: &[&Role],
        chosen: Option<&str>,
    ) -> Result<Vec<RoleAssignment>> {
        let mut assignments: Vec<RoleAssignment> = Vec::new();
        for role in roles.iter().filter(|role| role.is_enabled()) {
            let backend = match role.settings.backend.as_deref().or(chosen) {
                Some(name) => self.config.backend(name)?,
                None => default_backend(self.config)?,
            };
            self.require_installed(&backend)?;
            if assignments.iter().all(|assignment| assignment.role != role.name()) {
                assignments.push(self.assignment(role, backend)?);
            }
        }
        Ok(assignments)
    }

    /// A project's chain may name backends that only some of its people have.
    fn assignment(&self, role: &Role, backend: Backend) -> Result<RoleAssignment> {
        let mut assignment = self.config.assignment(role, backend)?;
        assignment.fallbacks.retain(|link| self.require_installed(&link.backend).is_ok());
        Ok(assignment)
    }

    /// Gives the roles that judge a backend of another vendor than the author's, unless the user has
    /// chosen one for them, or a model that is meant for the default one. Returns that backend.
    /// A tournament's judge is assigned once for each vendor.
    pub async fn judge_apart(
        &self,
        assignments: &mut Vec<RoleAssignment>,
        roles: &[&Role],
    ) -> Option<Backend> {
        let config = self.config;
        let is_free =
            |role: &&&Role| role.settings.backend.is_none() && role.settings.model.is_none();
        let judge =
            roles.iter().filter(is_free).find(|role| role.name() == JUDGE && role.is_enabled());
        if let Some((judge, first)) =
            judge.zip(assignments.iter().find(|it| it.role == JUDGE).cloned())
        {
            for backend in self.other_vendors(&first.backend).await {
                assignments.extend(self.assignment(judge, backend));
            }
        }
        let author =
            assignments.first().zip(roles.first()).filter(|(_, role)| role.access == Access::Write);
        let author = author?.0.backend.clone();
        // Asking a CLI for its login takes time, so the judges' answers serve here too.
        let judges: Vec<Backend> =
            assignments.iter().filter(|it| it.role == JUDGE).map(|it| it.backend.clone()).collect();
        let other = match judge {
            Some(_) if judges.first() == Some(&author) => judges.into_iter().nth(1)?,
            _ => self.other_vendors(&author).await.into_iter().next()?,
        };
        for role in roles.iter().filter(is_free).filter(|role| {
            matches!(role.serves, Serves::Eval | Serves::Specialist)
                || role.name().starts_with("critic_")
        }) {
            let own = assignments.iter_mut().find(|it| {
                it.role == role.name() && config.vendor(&it.backend) == config.vendor(&author)
            });
            if let Some((own, apart)) = own.zip(self.assignment(role, other.clone()).ok()) {
                *own = apart;
            }
        }
        Some(other)
    }

    /// One backend that is ready for each vendor but that of `own`.
    async fn other_vendors(&self, own: &Backend) -> Vec<Backend> {
        let (config, mut others) = (self.config, Vec::<Backend>::new());
        let configured =
            || config.backends.keys().filter_map(|name| config.backend(name).ok()).collect();
        let known: Vec<Backend> = if self.is_here { installed(config) } else { configured() };
        for backend in known.into_iter().filter(|_| config.review.other_vendor != Some(false)) {
            let is_requested = config.review.other_vendor == Some(true);
            let is_set_up = config.backends.contains_key(&backend.name)
                || match capabilities(own).other_vendors {
                    OtherVendors::ByDefault => is_requested || capabilities(&backend).reports_login,
                    OtherVendors::OnRequest => is_requested,
                    OtherVendors::Never => false,
                };
            let is_new =
                others.iter().chain([own]).all(|it| config.vendor(it) != config.vendor(&backend));
            if !is_set_up || !is_new {
                continue;
            }
            if !self.is_here {
                others.push(backend);
                continue;
            }
            let login = tribunal_agents::login(&backend).await;
            // Whoever is on a subscription has not asked for a bill.
            let is_asked_for = login.is_subscription
                || config.backends.contains_key(&backend.name)
                || config.review.other_vendor == Some(true);
            if !login.missing
                && (is_asked_for || !tribunal_agents::login(own).await.is_subscription)
            {
                others.push(backend);
            }
        }
        others
    }

    fn require_installed(&self, backend: &Backend) -> Result<()> {
        if self.is_here {
            tribunal_agents::is_installed(backend)?;
        }
        Ok(())
    }
}
