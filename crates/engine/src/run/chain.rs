//! A role's chain of backends: which link takes the next call.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tribunal_core::Result;
use tribunal_core::backend::{FellBack, Link};
use tribunal_core::event::EventKind;
use tribunal_core::text::one_line;
use tribunal_core::turn::{Agent, Player, TurnError, TurnErrorKind};

use super::{Run, locked};

/// Where the journal keeps each step that a later link took.
pub const FELL_BACK: &str = "fell-back/";
/// An agent can take minutes to admit an outage, so a link that has failed is not tried at every step.
const SHUNNED_FOR: Duration = Duration::from_secs(300);

/// By the name of their limit: since when, and why.
pub type Shunned = Mutex<BTreeMap<String, (Instant, TurnError)>>;

pub struct Chain {
    links: Vec<Seat>,
    state: Mutex<State>,
}

struct Seat {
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
    /// `agent` is the player's own.
    pub fn new(agent: &Agent, player: &Player) -> Self {
        let seat = |(link, limit): (Link, String)| Seat {
            name: link.to_string(),
            agent: Agent { backend: link.backend, model: link.model, ..agent.clone() },
            limit,
        };
        Self { links: player.chain().into_iter().map(seat).collect(), state: Mutex::default() }
    }

    fn now(&self) -> &Seat {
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
        let is_it = |seat: &Seat| {
            (&seat.agent.backend.name, &seat.agent.model) == (&agent.backend.name, &agent.model)
        };
        locked(&self.state).now = self.links.iter().position(is_it).unwrap_or(0);
    }

    /// The first link that is well; else the one that is free soonest.
    pub fn choose(&self, run: &Run) -> Result<()> {
        let (mut state, shunned, mut ranks) =
            (locked(&self.state), locked(&run.shunned), Vec::new());
        for (at, seat) in self.links.iter().enumerate() {
            let is_shunned =
                shunned.get(&seat.limit).is_some_and(|(since, _)| since.elapsed() < SHUNNED_FOR);
            ranks.push((
                state.lost.contains(&at),
                run.journal.backoff(&seat.limit)?,
                state.refused.contains(&at),
                is_shunned,
                at,
            ));
        }
        state.now = ranks.into_iter().min().map_or(0, |rank| rank.4);
        Ok(())
    }

    /// Whether another link is worth a call at once.
    pub fn has_another_after(&self, run: &Run, error: &TurnError, is_lost: bool) -> bool {
        locked(&run.shunned).insert(self.limit().to_owned(), (Instant::now(), error.clone()));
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
        let refusal = locked(&run.shunned)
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
