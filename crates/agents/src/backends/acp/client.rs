//! Tribunal's side of one session.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, ImageContent, InitializeRequest, McpServer, NewSessionRequest, PromptRequest,
    RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, TextContent,
};
use agent_client_protocol::{
    Agent, Client, Error, Lines, UntypedMessage, on_receive_notification, on_receive_request,
};
use futures_util::{sink, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tribunal_core::backend::Preset;

use super::permission::Permissions;
use crate::call::Call;
use crate::prose;

/// Ends when the agent has answered; `is_answered` says whether it needs a reminder first.
pub async fn converse(
    call: &Call<'_>,
    to_agent: UnboundedSender<Vec<u8>>,
    mut from_agent: UnboundedReceiver<String>,
    is_answered: &AtomicBool,
) -> Result<(), Error> {
    let outgoing = sink::unfold(to_agent, async |to_agent, line: String| {
        to_agent
            .send((line + "\n").into_bytes())
            .map(|()| to_agent)
            .map_err(|_| std::io::Error::from(std::io::ErrorKind::BrokenPipe))
    });
    let incoming =
        stream::poll_fn(move |context| from_agent.poll_recv(context).map(|line| line.map(Ok)));
    // A request for permission need not repeat what its tool call has said.
    let (permissions, announced) = (Permissions::of(call), Arc::new(Mutex::new(HashMap::new())));
    let known = announced.clone();
    Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                if let SessionUpdate::ToolCall(tool) = notification.update {
                    let mut announced = announced.lock().unwrap_or_else(PoisonError::into_inner);
                    announced.insert(tool.tool_call_id, (tool.kind, tool.locations));
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |mut request: RequestPermissionRequest, responder, _| {
                let tool = &mut request.tool_call;
                if let Some((kind, places)) =
                    known.lock().unwrap_or_else(PoisonError::into_inner).remove(&tool.tool_call_id)
                {
                    tool.fields.kind.get_or_insert(kind);
                    tool.fields.locations.get_or_insert(places);
                }
                responder.respond(permissions.answer(&request))
            },
            on_receive_request!(),
        )
        // Files and terminals are not offered, and an agent that asks all the same must not wait.
        .on_receive_request(
            async |_: UntypedMessage, responder, _| {
                responder.respond_with_error(Error::method_not_found())
            },
            on_receive_request!(),
        )
        .connect_with(
            Lines::new(Box::pin(outgoing), incoming),
            async |agent: ConnectionTo<Agent>| {
                let (session, prompt) = open(call, &agent).await?;
                let ask = |prompt| agent.send_request(PromptRequest::new(session.clone(), prompt));
                ask(prompt).block_task().await?;
                if !is_answered.load(Ordering::Relaxed) {
                    ask(vec![words(prose::REMINDER)]).block_task().await?;
                }
                Ok(())
            },
        )
        .await
}

fn server_entry(server: &tribunal_core::turn::McpServer) -> Value {
    let variable = |name: &String| Some(json!({"name": name, "value": std::env::var(name).ok()?}));
    match &server.command[..] {
        [program, args @ ..] => {
            json!({"name": server.name, "command": which::which(program).unwrap_or(program.into()), "args": args, "env": Vec::from_iter(server.env.iter().filter_map(variable))})
        }
        [] => json!({"type": "http", "name": server.name, "url": server.url, "headers": []}),
    }
}

fn words(text: impl Into<String>) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}

/// The session, and its prompt.
async fn open(
    call: &Call<'_>,
    agent: &ConnectionTo<Agent>,
) -> Result<(SessionId, Vec<ContentBlock>), Error> {
    let greeting =
        agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
    let servers =
        call.agent.mcp_servers.iter().map(|server| serde_json::from_value(server_entry(server)));
    let servers: Vec<McpServer> = servers.collect::<Result<_, _>>()?;
    let request = NewSessionRequest::new(call.dir).mcp_servers(servers);
    let session = agent.send_request(request).block_task().await?;
    if let Some(model) =
        call.agent.model.as_ref().filter(|_| call.agent.backend.preset != Some(Preset::Gemini))
    {
        let (options, id) = (json!(session.config_options), &session.session_id);
        let mut options = options.as_array().into_iter().flatten();
        let choice = match options.find(|option| option["category"] == "model") {
            Some(option) => UntypedMessage::new(
                "session/set_config_option",
                json!({"sessionId": id, "configId": option["id"], "value": model}),
            ),
            None => {
                UntypedMessage::new("session/set_model", json!({"sessionId": id, "modelId": model}))
            }
        };
        agent.send_request(choice?).block_task().await?;
    }
    let mut prompt = vec![words(prose::whole_prompt(call))];
    for (path, media_type) in call.images() {
        prompt.push(match crate::call::in_base64(path) {
            Ok(data) if greeting.agent_capabilities.prompt_capabilities.image => {
                ContentBlock::Image(ImageContent::new(data, media_type))
            }
            _ => words(format!("An attached image is in `{path}`.")),
        });
    }
    Ok((session.session_id, prompt))
}
