//! The roles that a prompt asks for or rules out by name.

use std::ops::Range;

use crate::Catalog;
use crate::entries::{Role, Serves};
use crate::words::{Words, joins};

// Each list is in folded form, with `|` between its phrases.
const ARTICLES: &str = "the|a|an|el|la|al|un|@|`|\"|'|「";
const AGENT: &str = "agent|subagent|role|agente|rol|에이전트|エージェント|代理|智能体";
const CHOOSING: &str = "use|using|work with|with|as|ask|involve|call|want|need|pick|to|by|for|you|be|any|utilice|emplees|necesito|hace falta|que|usa|uses|usar|utiliza|utilices|utilizar|trabaja con|trabajes con|con|como|quiero|使用|用|找|让|请";
const NO_BEFORE: &str = "not|don't|dont|shouldn't|mustn't|won't|can't|cannot|didn't|stop|never|no|without|avoid|except|but not|skip|exclude|instead of|rather than|other than|neither|nor|sin|ni|nunca|evita|excepto|en vez de|en vez del|en lugar de|en lugar del|不要|不需要|无需|别|不|勿|除了|而不是|禁止|不得|不能|不可|不想|没必要|避免";
const NOT_NO: &str = "分别|特别|个别|why not";
const PARTICLES: &str = "`|\"|'|」|은|는|로|으로|에게|한테|에|に|을|를|이|가|は|を";
const NO_AFTER: &str = "is not needed|isn't needed|말고|사용하지|쓰지|빼고|제외|없이|대신|아니|아닌|使わな|使わず|使用しな|使用せず|以外|ではなく|じゃなく|なし|の代わり|除く|除いて|除外|之外|하지 말|하지 마|맡기지|필요 없|필요없|안 돼|不要で|不要だ|不要。|いらな|要らな|やめ|禁止|頼まな|任せな";
const LIST_WORDS: &str = ",|or|nor|and|o|ni|y|或|和|、|や|と|나|또는";
const PURPOSE: &str = "to|for|para|来|去";

pub struct Mentions<'a>(Vec<Mention<'a>>);

struct Mention<'a> {
    role: &'a Role,
    place: Range<usize>,
    is_refused: bool,
}

impl<'a> Mentions<'a> {
    /// Blanks the names, so that "not frontend-developer" is no word about the frontend.
    pub fn take_from(words: &mut Words, catalog: &'a Catalog) -> Self {
        let text = words.text();
        let mut found: Vec<Mention> = Vec::new();
        for role in catalog.roles.iter() {
            for name in role.about.names() {
                let places = words.places(name).into_iter();
                let places = places
                    .filter(|place| is_meant(role, name, &text[..place.start], &text[place.end..]));
                found.extend(places.map(|place| Mention { role, place, is_refused: false }));
            }
        }
        // Of "backend developer" and "developer", the longer one is meant.
        found.sort_by_key(|mention| (mention.place.start, std::cmp::Reverse(mention.place.end)));
        found.dedup_by(|later, kept| later.place.start < kept.place.end);

        for at in 0..found.len() {
            let place = found[at].place.clone();
            let continues_a_refusal = found[..at].last().is_some_and(|last| {
                let between =
                    without_endings(&text[last.place.end..place.start], &[ARTICLES, AGENT]);
                // "not A, B" may as well mean B.
                last.is_refused
                    && between.trim() != ","
                    && without_endings(between, &[LIST_WORDS, AGENT]).is_empty()
            });
            let before = without_endings(&text[..place.start], &[ARTICLES, AGENT, CHOOSING]);
            let after = without_starts(&text[place.end..], &[AGENT, PARTICLES]);
            found[at].is_refused = continues_a_refusal
                || (longest_suffix(before, NO_BEFORE).is_some()
                    && longest_suffix(before, NOT_NO).is_none())
                || after == "不要"
                || start(after, NO_AFTER).is_some();
        }
        found.iter().for_each(|mention| words.blank(mention.place.clone()));
        Self(found)
    }

    /// In the prompt's order.
    pub fn asked_for(&self) -> impl Iterator<Item = &'a Role> {
        self.0.iter().map(|mention| mention.role).filter(|role| !self.refuses(role))
    }

    pub fn asks_for(&self, role: &Role) -> bool {
        self.asked_for().any(|asked| asked.name() == role.name())
    }

    pub fn refuses(&self, role: &Role) -> bool {
        self.0.iter().any(|mention| mention.is_refused && mention.role.name() == role.name())
    }
}

/// "docs" and "worker" are everyday words, and name a role only where the sentence says so.
fn is_meant(role: &Role, name: &str, before: &str, after: &str) -> bool {
    // Part of a path, as in `roles/backend-developer.md`.
    if before.ends_with('/')
        || after
            .strip_prefix('.')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))
    {
        return false;
    }
    let (lead_in, rest) =
        (without_endings(before, &[ARTICLES]), without_starts(after, &[PARTICLES]));
    let is_labelled = before.ends_with('@')
        || longest_suffix(lead_in, AGENT).is_some()
        || start(rest, AGENT).is_some();
    let is_own_name =
        name == role.name() && (role.serves != Serves::None || !role.about.is_built_in());
    let closes = !rest.starts_with(char::is_alphanumeric) || start(rest, PURPOSE).is_some();
    name.contains(['-', '_'])
        || is_labelled
        || (is_own_name
            && closes
            && longest_suffix(lead_in, CHOOSING)
                .is_some_and(|verb| !["to", "for", "be", "any", "you", "que"].contains(&verb)))
}

/// The longest of the phrases with which a text ends.
fn longest_suffix<'l>(text: &str, phrases: &'l str) -> Option<&'l str> {
    let text = text.trim_end_matches(' ');
    let fits = |phrase: &&str| {
        text.strip_suffix(*phrase)
            .is_some_and(|rest| !joins(rest.chars().next_back(), phrase.chars().next()))
    };
    phrases.split('|').filter(fits).max_by_key(|phrase| phrase.len())
}

fn start<'l>(text: &str, phrases: &'l str) -> Option<&'l str> {
    let text = text.trim_start_matches(' ');
    let fits = |phrase: &&str| {
        text.strip_prefix(*phrase)
            .is_some_and(|rest| !joins(phrase.chars().next_back(), rest.chars().next()))
    };
    phrases.split('|').filter(fits).max_by_key(|phrase| phrase.len())
}

fn without_endings<'t>(mut text: &'t str, lists: &[&str]) -> &'t str {
    text = text.trim_end_matches(' ');
    while let Some(phrase) = lists.iter().find_map(|phrases| longest_suffix(text, phrases)) {
        text = text[..text.len() - phrase.len()].trim_end_matches(' ');
    }
    text
}

fn without_starts<'t>(mut text: &'t str, lists: &[&str]) -> &'t str {
    text = text.trim_start_matches(' ');
    while let Some(phrase) = lists.iter().find_map(|phrases| start(text, phrases)) {
        text = text[phrase.len()..].trim_start_matches(' ');
    }
    text
}
