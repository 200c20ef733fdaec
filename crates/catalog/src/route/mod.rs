//! Routing, with no model: from a prompt to a mode, a leading role and specialists.

mod attendees;
mod keyword;
mod lead;
mod mentions;
mod reply;
mod stack;

use tribunal_core::Result;
use tribunal_core::turn::Access;

pub use attendees::CHAIR;
pub use keyword::split_keyword;
pub use lead::{Lead, Why};
pub use reply::{Reply, dispatch_entry, dispatch_prompt};

use crate::Catalog;
use crate::entries::{ModeName, Role, Serves};
use crate::triggers::Changed;
use crate::words::{Words, paths_in};
use mentions::Mentions;

/// A request, as routing reads it.
pub struct Router<'a> {
    catalog: &'a Catalog,
    /// Without the names of roles.
    pub(crate) words: Words,
    mentions: Mentions<'a>,
    /// Those given, then those that the request names.
    pub paths: Vec<String>,
    files: Vec<Changed>,
}

impl<'a> Router<'a> {
    pub fn new(catalog: &'a Catalog, request: &str, files: &[String]) -> Self {
        let mut words = Words::of(request);
        let mentions = Mentions::take_from(&mut words, catalog);
        let mut paths = files.to_vec();
        paths.extend(paths_in(request).into_iter().filter(|path| !files.contains(path)));
        let files = paths.iter().map(|path| Changed::new(path, "")).collect();
        Self { catalog, words, mentions, paths, files }
    }

    /// The mode's usual ones, then those that the request or its files call for.
    pub fn specialists(&self, mode: ModeName) -> Result<Vec<&'a Role>> {
        let names = &self.catalog.mode(mode)?.specialists;
        let usual = names.iter().filter_map(|name| self.catalog.roles.find(name));
        let mut chosen: Vec<&Role> = usual.filter(|role| self.may_pick(role)).collect();
        let named = self.mentions.asked_for().filter(|role| {
            role.serves == Serves::None && role.access != Access::Write && role.is_enabled()
        });
        for role in self.serving(Serves::Specialist).chain(named) {
            if self.is_called_for(role) && chosen.iter().all(|known| known.name() != role.name()) {
                chosen.push(role);
            }
        }
        Ok(chosen)
    }

    pub fn is_called_for(&self, role: &Role) -> bool {
        self.is_about(role) || self.catalog.files_for(role, &self.files).contains(&true)
    }

    /// Whether the request names a role, or speaks of its topic.
    pub fn is_about(&self, role: &Role) -> bool {
        self.names(role) || self.topic_words(role) > 0
    }

    pub fn names(&self, role: &Role) -> bool {
        self.mentions.asks_for(role)
    }

    pub fn serving(&self, serves: Serves) -> impl Iterator<Item = &'a Role> {
        self.catalog.roles.iter().filter(move |role| role.serves == serves && self.may_pick(role))
    }

    fn may_pick(&self, role: &Role) -> bool {
        role.is_enabled() && !self.mentions.refuses(role)
    }

    fn topic_words(&self, role: &Role) -> usize {
        self.words.matching(role.triggers.words.iter()).len()
    }
}

impl Catalog {
    /// Whether each file calls for a role, by its own triggers or by its checklist's.
    pub fn files_for(&self, role: &Role, files: &[Changed]) -> Vec<bool> {
        let mut called: Vec<bool> = role.triggers.each(files).collect();
        let list = role.checklist.as_deref().and_then(|domain| self.checklists.find(domain));
        for category in list.iter().flat_map(|list| &list.categories) {
            for (is_called, also) in called.iter_mut().zip(category.triggers.each(files)) {
                *is_called |= also;
            }
        }
        called
    }
}
