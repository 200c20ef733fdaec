//! A role's chain of backends: which link takes the next call.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tribunal_core::Result;
use tribunal_core::backend::{FellBack, Link};
use tribunal_core::event::EventKind;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Agent, RoleAssignment, TurnError, TurnErrorKind};
use tribunal_journal::keys::FELL_BACK;

use crate::Run;
use crate::shared::locked;

/// An agent can take minutes to admit an outage, so a link that has failed is not tried at every step.
const EXCLUDED_FOR: Duration = Duration::from_secs(300);

pub struct Chain {
    links: Vec<ChainLink>,
    state: Mutex<State>,
}

struct ChainLink {
    agent: Agent,
    name: String,
    limit: String,
}

#[derive(Default)]
struct State {
    now: usize,
    /// Those that have turned this step away, and those of them that waiting will not bring back.
    refused: BTreeSet<usize>,
    lost: BTreeSet<usize>,
}

impl Chain {
    /// `agent` is the role's own.
    pub fn new(agent: &Agent, assignment: &RoleAssignment) -> Self {
        let in_chain = |(link, limit): (Link, String)| ChainLink {
            name: link.to_string(),
            agent: Agent { backend: link.backend, model: link.model, ..agent.clone() },
            limit,
        };
        Self {
            links: tribunal_agents::chain(assignment).into_iter().map(in_chain).collect(),
            state: Mutex::default(),
        }
    }

    fn now(&self) -> &ChainLink {
        &self.links[locked(&self.state).now]
    }

    pub fn agent(&self) -> &Agent {
        &self.now().agent
    }

    /// The name under which all runs share its backoff.
    pub fn limit(&self) -> &str {
        &self.now().limit
    }

    /// For a call that an earlier process made.
    pub fn go_back_to(&self, agent: &Agent) {
        let is_it = |link: &ChainLink| {
            (&link.agent.backend.name, &link.agent.model) == (&agent.backend.name, &agent.model)
        };
        locked(&self.state).now = self.links.iter().position(is_it).unwrap_or(0);
    }

    /// The first link that is well; else the one that is free soonest.
    pub fn choose(&self, run: &Run) -> Result<()> {
        let (mut state, excluded, mut ranks) =
            (locked(&self.state), locked(&run.excluded), Vec::new());
        for (at, link) in self.links.iter().enumerate() {
            let is_excluded =
                excluded.get(&link.limit).is_some_and(|(since, _)| since.elapsed() < EXCLUDED_FOR);
            ranks.push((
                state.lost.contains(&at),
                run.journal.backoff(&link.limit)?,
                state.refused.contains(&at),
                is_excluded,
                at,
            ));
        }
        state.now = ranks.into_iter().min().map_or(0, |rank| rank.4);
        Ok(())
    }

    /// Whether another link is worth a call at once.
    pub fn has_another_after(&self, run: &Run, error: &TurnError, is_lost: bool) -> bool {
        locked(&run.excluded).insert(self.limit().to_owned(), (Instant::now(), error.clone()));
        let (mut state, all) = (locked(&self.state), self.links.len());
        let now = state.now;
        let is_news = state.refused.insert(now);
        state.lost.extend(is_lost.then_some(now));
        (is_news && state.refused.len() < all) || (is_lost && state.lost.len() < all)
    }

    /// Before the call, so that no receipt can miss it.
    pub fn record_choice(&self, run: &Run, step: &str) -> Result<()> {
        let (own, now) = (&self.links[0], self.now());
        if own.name == now.name {
            return Ok(());
        }
        let refusal = locked(&run.excluded)
            .get(&own.limit)
            .map(|(_, why)| (why.kind, one_line(&why.message, 200)));
        let (reason, detail) = refusal
            .unwrap_or((TurnErrorKind::RateLimit, "it has turned an earlier call away".to_owned()));
        let text =
            format!("{} stands in for {} as the {}: {detail}", now.name, own.name, now.agent.role);
        let fell_back = FellBack {
            step: step.to_owned(),
            role: now.agent.role.clone(),
            from: own.name.clone(),
            to: now.name.clone(),
            reason,
            detail,
        };
        run.remember(&format!("{FELL_BACK}{step}/{}", now.name), &fell_back)?;
        run.emit(EventKind::Notice { text })
    }

    /// For a call that was turned away unpaid, and so has done nothing.
    pub fn forget_choice(&self, run: &Run, step: &str) -> Result<()> {
        match locked(&self.state).now {
            0 => Ok(()),
            now => run.remember(
                &format!("{FELL_BACK}{step}/{}", self.links[now].name),
                &None::<FellBack>,
            ),
        }
    }
}
