//! A run's questions, put to the person by a client that can. Each is put once.

use rmcp::model::{CallToolResponse, InputRequiredResult, InputResponses, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tribunal_core::question::{Choice, EDIT};
use tribunal_core::text::excerpt;
use tribunal_core::{Result, RunId};
use tribunal_engine::Given;

use crate::server::{Server, typed};

pub enum Asked {
    Answered(RunId),
    Declined,
    /// From 2026-07-28 on, the client repeats its call with the answer.
    InAnotherCall(Box<CallToolResponse>),
}

pub fn due(server: &Server, run: &Value, context: &RequestContext<RoleServer>) -> Option<Value> {
    let can = json!(context.client_capabilities()?.elicitation?);
    let has_forms = can.get("form").is_some() || can.get("url").is_none();
    let mut questions = run["questions"].as_array()?.iter().filter(|_| has_forms);
    questions.find(|question| server.ctx.is_new(format!("question {}", question["id"]))).cloned()
}

pub async fn ask(
    server: &Server,
    question: &Value,
    context: &RequestContext<RoleServer>,
) -> Result<Asked, ErrorData> {
    let text = |key: &str| question[key].as_str().unwrap_or_default();
    let options = question["options"].as_array().into_iter().flatten();
    let options: Vec<&Value> = options.filter(|option| *option != EDIT).collect();
    let fields = json!({"choice": {"type": "string", "title": "Answer", "enum": options}, "text": {"type": "string", "title": "Comment"}});
    let in_full = typed::<Choice>(question.clone())?.in_full();
    let message = format!("{}\n\n{}", excerpt(text("document"), 20_000), excerpt(&in_full, 20_000));
    let params = json!({"mode": "form", "message": message.trim(), "requestedSchema": {"type": "object", "properties": fields, "required": ["choice"]}});
    let version = context.protocol_version();
    if version.is_some_and(|it| it.as_str() >= ProtocolVersion::V_2026_07_28.as_str()) {
        let requests =
            typed(json!({text("id"): {"method": "elicitation/create", "params": params}}))?;
        let needed = InputRequiredResult::from_input_requests(requests);
        return Ok(Asked::InAnotherCall(Box::new(CallToolResponse::InputRequired(needed))));
    }
    let Ok(response) = context.peer.create_elicitation(typed(params)?).await else {
        return Ok(Asked::Declined);
    };
    let run = take(server, text("id"), &json!(response)).await.ok().flatten();
    Ok(run.map_or(Asked::Declined, Asked::Answered))
}

pub async fn take_responses(server: &Server, responses: Option<&InputResponses>) -> Result<()> {
    for (id, response) in responses.into_iter().flatten() {
        server.ctx.is_new(format!("question {}", json!(id)));
        take(server, id, response).await?;
    }
    Ok(())
}

async fn take(server: &Server, id: &str, response: &Value) -> Result<Option<RunId>> {
    let field = |name: &str| {
        response["content"][name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    };
    let Some(choice) = field("choice").filter(|_| response["action"] == "accept") else {
        return Ok(None);
    };
    let by = "a person, in the editor's form".to_owned();
    let (id, given) = (id.to_owned(), Given { choice, text: field("text"), by });
    server
        .on_a_thread(async move |server| {
            let engine = server.ctx.engine()?;
            let run = engine.answer(&id, given)?.run;
            engine.wake(&run).await.map(|_| Some(run))
        })
        .await
}
