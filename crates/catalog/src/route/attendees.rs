//! Who attends a meeting.

use tribunal_core::meeting::Kind;

use super::Router;
use crate::entries::{Role, Serves};

pub use tribunal_core::meeting::record::CHAIR;

/// Each costs two or three turns a round.
const MOST_CHOSEN: usize = 6;
/// These take no part in reviews, so they have no triggers of their own.
const BY_TOPIC: [(&str, &str); 2] = [
    (
        "product-manager",
        "user, users, customer*, product, pricing, onboarding, requirement*, scope, roadmap, 사용자, 고객, 제품, 요구사항, 가격, \
         ユーザー, 顧客, 製品, 要件, 料金, 用户, 客户, 产品, 需求, 定价, usuario*, cliente*, producto*, requisito*, precio*",
    ),
    (
        "researcher",
        "research, compare, comparison, versus, vs, alternative*, library, libraries, prior art, 조사, 비교, 대안, 라이브러리, \
         調査, 比較, 代替, ライブラリ, 调研, 比较, 对比, 替代, investig*, compar*, alternativa*, biblioteca*, librería*",
    ),
];

impl<'a> Router<'a> {
    /// Those whom this kind of meeting needs, then those that the topic or the files call for.
    pub fn attendees(&self, kind: Kind) -> Vec<&'a Role> {
        let needed: &[&str] = match kind {
            Kind::Kickoff => &["product-manager", "architect"],
            Kind::Design => &["architect", "developer", "verifier"],
            Kind::VerifyRetry => &["developer", "verifier"],
        };
        let by_topic = BY_TOPIC
            .iter()
            .filter(|(_, words)| !self.words.matching(words.split(", ")).is_empty())
            .map(|(name, _)| name);
        let find = |name: &&str| self.catalog.roles.find(name);
        let specialists = self.serving(Serves::Specialist).filter(|role| self.is_called_for(role));
        let all = (needed.iter().filter_map(find))
            .chain(self.mentions.asked_for())
            .chain(specialists)
            .chain(by_topic.filter_map(find));
        let mut chosen: Vec<&Role> = Vec::new();
        for role in all.filter(|role| self.may_pick(role) && role.name() != CHAIR) {
            if chosen.len() < MOST_CHOSEN && chosen.iter().all(|it| it.name() != role.name()) {
                chosen.push(role);
            }
        }
        chosen
    }
}
