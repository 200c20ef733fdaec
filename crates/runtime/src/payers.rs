//! Who pays for a run's turns. A run that began on a subscription stays on it.

use futures_util::future::join_all;
use tribunal_core::Error;
use tribunal_core::backend::Backend;
use tribunal_core::event::BackendBriefing;
use tribunal_core::turn::RoleAssignment;
use tribunal_journal::keys::SUBSCRIBED;

use crate::{Flow, Halt, Run};

impl Run {
    /// Pauses the run if a backend has left its subscription.
    pub async fn payers(&self) -> Flow<Vec<BackendBriefing>> {
        let (assignments, mut backends) = (&self.spec.assignments, Vec::<&Backend>::new());
        let stand_ins = || {
            assignments
                .iter()
                .flat_map(|assignment| &assignment.fallbacks)
                .map(|link| &link.backend)
        };
        for backend in assignments
            .iter()
            .map(|assignment| &assignment.backend)
            .chain(&self.spec.other_backend)
            .chain(stand_ins())
        {
            if !backends.contains(&backend) {
                backends.push(backend);
            }
        }
        let login = async |backend: &&Backend| match self.spec.workers {
            None => tribunal_agents::login(backend).await,
            Some(_) => tribunal_agents::Login {
                payer: "each worker's own login".to_owned(),
                is_subscription: backend.subscription,
                missing: false,
            },
        };
        let logins = join_all(backends.iter().map(login)).await;
        let inherited = self.spec.follow_up.as_ref().map(|follow_up| follow_up.subscribed.clone());
        let recorded = self.recall::<Vec<String>>(SUBSCRIBED)?;
        let (before, all) =
            (recorded.clone().or(inherited).unwrap_or_default(), || backends.iter().zip(&logins));
        if let Some((backend, login)) = all().find(|(backend, login)| {
            before.contains(&backend.name) && !login.is_subscription && !login.missing
        }) {
            let way_out = format!(
                "undo that and `tribunal resume {0}`, or agree with `tribunal resume {0} --allow-paid`",
                self.id
            );
            return Err(Halt::Paused(
                Error::failed(format!(
                    "{} was on your subscription, and would now be paid by {}",
                    backend.name, login.payer
                ))
                .hint(way_out),
            ));
        }
        let is_subscribed = |(backend, login): &(&&Backend, &tribunal_agents::Login)| {
            login.is_subscription || before.contains(&backend.name)
        };
        let subscribed: Vec<String> =
            all().filter(is_subscribed).map(|(backend, _)| backend.name.clone()).collect();
        if subscribed != recorded.unwrap_or_default() {
            self.remember(SUBSCRIBED, &subscribed)?;
        }
        let _ = self.subscribed.set(subscribed);
        let role = |assignment: &RoleAssignment| {
            assignment
                .model
                .as_ref()
                .map_or(assignment.role.clone(), |model| format!("{} on {model}", assignment.role))
        };
        let briefings = all().map(|(backend, login)| BackendBriefing {
            name: backend.name.clone(),
            roles: assignments
                .iter()
                .filter(|assignment| assignment.backend == **backend)
                .map(role)
                .chain(stand_ins().any(|it| it == *backend).then(|| "a fallback".to_owned()))
                .collect(),
            payer: login.payer.clone(),
            is_subscription: login.is_subscription,
        });
        Ok(briefings.filter(|briefing| !briefing.roles.is_empty()).collect())
    }
}
