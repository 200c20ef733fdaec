//! Which role leads.

use std::path::Path;

use serde::Serialize;
use tribunal_core::turn::Access;
use tribunal_core::{Error, Result};

use super::{Router, stack};
use crate::entries::{ModeName, Role, Serves};

const TOOLING: &str = "tooling-engineer";
/// Between equal matches, the narrower job wins.
const NARROWEST_FIRST: [&str; 4] =
    ["agent-architect", "devops-engineer", "frontend-developer", "backend-developer"];

type Finder<'f, 'a> = &'f dyn Fn() -> Option<&'a Role>;

pub struct Lead<'a> {
    pub role: &'a Role,
    pub why: Why,
    pub reason: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Explicit,
    Config,
    Intent,
    Context,
    Default,
}

impl<'a> Router<'a> {
    /// `dir` is where the user stands: its manifests decide the default.
    pub fn lead(&self, mode: ModeName, recommended: Option<&str>, dir: &Path) -> Result<Lead<'a>> {
        let mode = self.catalog.mode(mode)?;
        let (catalog, serves) = (self.catalog, mode.mode.led_by());
        let is_act = serves == Serves::Act;
        let can_lead = |role: &&Role| {
            self.may_pick(role)
                && if is_act { role.access == Access::Write } else { role.serves == serves }
        };
        let called =
            |name: Option<&str>| name.and_then(|name| catalog.roles.find(name)).filter(can_lead);
        let by_words = |role: &Role| self.topic_words(role);
        let by_files =
            |role: &Role| role.triggers.each(&self.files).filter(|is_called| *is_called).count();
        let rank = |role: &Role| NARROWEST_FIRST.iter().position(|name| *name == role.name());
        let best = |score: &dyn Fn(&Role) -> usize| {
            let scored = self.serving(serves).map(|role| (role, score(role)));
            let order = |(role, score): &(&Role, usize)| {
                (std::cmp::Reverse(*score), !role.about.is_called(&mode.agent), rank(role))
            };
            scored.filter(|(_, score)| *score > 0).min_by_key(order).map(|(role, _)| role)
        };
        // Somebody added their own role for this very topic.
        let own = |role: &Role| {
            let is_own = !role.about.is_built_in() && role.name() != TOOLING;
            if is_own { by_words(role) + by_files(role) } else { 0 }
        };
        let tooling = called(Some(TOOLING)).filter(|role| by_words(role) + by_files(role) > 0);
        let usual = catalog
            .roles
            .find(&mode.agent)
            .filter(|role| self.may_pick(role) && (!is_act || role.access == Access::Write));
        let by_stack = || {
            let dependencies = stack::dependencies(dir);
            best(&|role| {
                usize::from(!dependencies.matching(role.triggers.dependencies.iter()).is_empty())
            })
        };

        let steps: [(Why, &str, Finder<'_, 'a>); 10] = [
            (Why::Explicit, "the request names it", &|| self.mentions.asked_for().find(can_lead)),
            (Why::Config, "the plan recommended it", &|| called(recommended.filter(|_| is_act))),
            (Why::Intent, "the request is about build tools or their settings", &|| tooling),
            (Why::Config, "it is the configured primary agent", &|| {
                called(catalog.primary_agent.as_deref())
            }),
            (Why::Intent, "the request matches its triggers", &|| best(&own)),
            (Why::Context, "the files are of its kind", &|| best(&by_files)),
            (Why::Intent, "the request speaks of its field", &|| best(&by_words)),
            (Why::Default, "it fits the project's dependencies", &|| {
                (is_act && mode.about.is_built_in()).then(by_stack).flatten()
            }),
            (Why::Default, "nothing calls for another", &|| usual),
            (Why::Default, "the usual one is ruled out", &|| {
                self.serving(serves).max_by_key(|role| rank(role))
            }),
        ];
        let lead = steps
            .into_iter()
            .find_map(|(why, reason, find)| Some(Lead { role: find()?, why, reason }));
        let agent = &mode.agent;
        lead.ok_or_else(|| {
            Error::usage(format!(
                "the {agent} is disabled or ruled out, so nobody could do the work"
            ))
            .hint(format!(
                "remove `disabled` from [agents.{agent}]; it holds for the roles that extend it too"
            ))
        })
    }
}
