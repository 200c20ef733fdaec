//! A turn as a step: one typed request to a role, however many calls it takes.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_catalog::prompts;
use tribunal_core::budget::Usage;
use tribunal_core::ids::{Revision, digest_of};
use tribunal_core::run::LeftOut;
use tribunal_core::text::list;
use tribunal_core::turn::Ask;
use tribunal_core::{Result, schema};
use tribunal_process::secrets::Secrets;

use super::calls::Caller;
use super::{Flow, Remark, Run, Step};

pub struct Turn<'a> {
    pub step: Step,
    /// Names the prompt template too.
    pub kind: &'static str,
    pub input: Value,
    pub start: &'a Revision,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Turned<Reply> {
    /// The error is the reason for a gap.
    pub reply: Result<Reply, String>,
    /// Where a writing role left the work.
    pub revision: Revision,
    pub left_out: Vec<LeftOut>,
    pub not_saved: Vec<String>,
    /// What a role without write access wrote all the same.
    pub discarded: Vec<String>,
}

impl Run {
    pub async fn turn<Reply>(
        &self,
        turn: Turn<'_>,
        remark: impl FnOnce(&Reply) -> Remark,
    ) -> Flow<Turned<Reply>>
    where
        Reply: JsonSchema + Serialize + DeserializeOwned,
    {
        let Turn { step, kind, mut input, start } = turn;
        let role = step.role.unwrap_or_default();
        let mut turned = Turned {
            reply: Err(format!("the role {role} is disabled")),
            revision: start.clone(),
            left_out: Vec::new(),
            not_saved: Vec::new(),
            discarded: Vec::new(),
        };
        let Some(agent) = self.spec.agent(role) else { return Ok(turned) };

        // Taken before redaction, so that a changed environment does not make a paid turn stale.
        let inputs = digest_of(&(agent, kind, &input, start))?;
        Secrets::of_this_process().redact_json(&mut input);
        let work = async {
            let ask = Ask {
                kind: kind.to_owned(),
                prompt: prompts::render(kind, &input)?,
                input,
                schema: schema::of::<Reply>(),
            };
            Caller { run: self, key: &step.key, inputs: &inputs, agent, ask }
                .until_answered(&mut turned)
                .await?;
            Ok(turned)
        };
        let remark = |turned: &Turned<Reply>| {
            turned.reply.as_ref().map_or_else(|gap| Remark::new(false, gap), remark)
        };
        let turned = self.step(&step, &inputs, work, remark).await?;
        if !turned.discarded.is_empty() {
            self.note(format!(
                "the {role} may not write; its changes were discarded: {}",
                list(&turned.discarded)
            ));
        }
        Ok(turned)
    }

    pub fn usage(&self) -> Result<Usage> {
        Ok(self.journal.costs(&self.id)?.into_iter().map(|cost| cost.usage).collect())
    }
}
