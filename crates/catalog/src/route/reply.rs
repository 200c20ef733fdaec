//! What `route` prints. The fields and their spelling are those of CodingBuddy's `parse_mode`.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use tribunal_core::Result;
use tribunal_core::time::Timestamp;

use super::{Lead, Router, Why, split_keyword};
use crate::entries::{Mode, ModeName, Role, Serves};
use crate::guidance::{PRIORITY, Recommendation};
use crate::{Project, language};

#[derive(Serialize)]
pub struct Reply<'a> {
    pub mode: ModeName,
    /// Without the keyword.
    #[serde(rename = "originalPrompt")]
    pub original_prompt: &'a str,
    instructions: String,
    rules: Vec<Value>,
    agent: String,
    pub delegates_to: &'a str,
    primary_agent_source: Why,
    pub primary_agent_reason: &'static str,
    delegate_agent_info: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommended_act_agent: Option<Recommended<'a>>,
    available_act_agents: Vec<&'a str>,
    #[serde(rename = "parallelAgentsRecommendation")]
    parallel_agents: Value,
    activation_message: Value,
    pub language: Option<&'a str>,
    #[serde(rename = "languageInstruction")]
    pub language_instruction: String,
    #[serde(rename = "autoConfig", skip_serializing_if = "Option::is_none")]
    auto_config: Option<Value>,
    pub skills: Vec<Recommendation<'a>>,
    #[serde(rename = "dispatchReady")]
    dispatch_ready: Value,
    dispatch: &'static str,
    #[serde(rename = "availableStrategies")]
    available_strategies: Vec<&'static str>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub specialists: Vec<&'a Role>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recommended<'a> {
    pub agent_name: &'a str,
    pub reason: &'static str,
    confidence: f64,
}

impl Project {
    pub fn route<'a>(
        &'a self,
        prompt: &'a str,
        recommended: Option<&str>,
        files: &[String],
        dir: &Path,
    ) -> Result<Reply<'a>> {
        let (catalog, mut warnings) = (&self.catalog, self.loaded.remarks.warnings.clone());
        let (keyword, request) = split_keyword(catalog, prompt);
        let mode = catalog.mode(keyword.or(catalog.default_mode).unwrap_or(ModeName::Plan))?;
        if keyword.is_none() {
            warnings.push(format!(
                "the prompt starts with no mode keyword, so it is taken as {}",
                mode.about.name.to_uppercase()
            ));
        } else if request.is_empty() {
            warnings.push("nothing follows the keyword".to_owned());
        }
        if let Some(Err(error)) = recommended.map(|name| catalog.role(name)) {
            warnings.push(format!("the recommended agent is not used: {error}"));
        }

        let router = Router::new(catalog, request, files);
        let (lead, specialists) =
            (router.lead(mode.mode, recommended, dir)?, router.specialists(mode.mode)?);
        let (name, language) = (name_in(mode, lead.role), catalog.language_for(prompt));
        let language_instruction = language::instruction(catalog.language.as_deref());
        let next = (mode.mode.led_by() == Serves::Plan)
            .then(|| router.lead(ModeName::Act, None, dir).ok());
        let rules = catalog.rules_in(mode.mode);
        let dispatch = |role: &Role, name: &str, in_background: bool| {
            let prompt = dispatch_prompt(role, mode, request, &router.paths, &language_instruction);
            dispatch_entry(role, name, prompt, in_background)
        };
        Ok(Reply {
            mode: mode.mode,
            original_prompt: request,
            instructions: format!("{}\n\n{PRIORITY}", mode.instructions),
            rules: rules
                .map(|rule| json!({"name": rule.about.name, "content": rule.content}))
                .collect(),
            agent: format!("{}-mode", mode.about.name),
            delegates_to: name,
            primary_agent_source: lead.why,
            primary_agent_reason: lead.reason,
            delegate_agent_info: json!({"name": lead.role.display_name(), "description": lead.role.about.description, "access": lead.role.access}),
            recommended_act_agent: next.flatten().map(Recommended::from),
            available_act_agents: router.serving(Serves::Act).map(Role::name).collect(),
            parallel_agents: json!({
                "specialists": specialists.iter().map(|role| role.name()).collect::<Vec<_>>(),
                "hint": "Start each of dispatchReady.parallelAgents as a background subagent, and name any that does not answer.",
            }),
            activation_message: json!({
                "formatted": format!("🤖 {name} [Primary Agent]"),
                "activations": [{"type": "agent", "name": name, "tier": "primary", "timestamp": Timestamp::now().to_string()}],
            }),
            language,
            auto_config: (mode.mode == ModeName::Auto)
                .then(|| json!({"maxIterations": self.loaded.config.limits().max_iterations})),
            skills: catalog.recommend_skills(request),
            dispatch_ready: json!({
                "primaryAgent": dispatch(lead.role, name, false),
                "parallelAgents": specialists.iter().map(|role| dispatch(role, role.name(), true)).collect::<Vec<_>>(),
            }),
            dispatch: if mode.mode == ModeName::Eval { "auto" } else { "recommend" },
            available_strategies: vec!["subagent"],
            language_instruction,
            warnings,
            specialists,
        })
    }
}

/// A mode may know its usual role by an alias.
fn name_in<'a>(mode: &'a Mode, role: &'a Role) -> &'a str {
    if role.about.is_called(&mode.agent) { &mode.agent } else { role.name() }
}

pub fn dispatch_entry(role: &Role, name: &str, prompt: String, in_background: bool) -> Value {
    let params = json!({"subagent_type": "general-purpose", "prompt": prompt, "description": role.display_name(), "run_in_background": in_background});
    json!({"name": name, "displayName": role.display_name(), "description": role.about.description, "dispatchParams": params})
}

/// For a subagent of an editor.
pub fn dispatch_prompt(
    role: &Role,
    mode: &Mode,
    request: &str,
    files: &[String],
    language: &str,
) -> String {
    let files =
        if files.is_empty() { String::new() } else { format!("\n\nFiles: {}", files.join(", ")) };
    let limit = if role.serves == Serves::Specialist {
        " Advise on your own field, and change nothing."
    } else {
        ""
    };
    format!(
        "You are the {}. The work is in {} mode.{limit}\n\n{}\n\nThe request:\n{}{files}\n\nSay so if you cannot do this properly. {language}",
        role.name(),
        mode.about.name.to_uppercase(),
        role.prompt,
        crate::prompts::fenced(request),
    )
}

impl<'a> From<Lead<'a>> for Recommended<'a> {
    fn from(lead: Lead<'a>) -> Self {
        // Ranks, not probabilities.
        let confidence = match lead.why {
            Why::Explicit | Why::Config => 1.0,
            Why::Intent | Why::Context => 0.8,
            Why::Default => 0.5,
        };
        Self { agent_name: lead.role.name(), reason: lead.reason, confidence }
    }
}
