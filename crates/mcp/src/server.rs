//! The protocol's side of the server.

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tribunal_core::{Error, MIB};

use crate::tool::{Tool, ToolContext};
use crate::tools::{self, Toolset};
use crate::{elicit, resources};

pub const LONGEST_MESSAGE: usize = 16 * MIB;
const INSTRUCTIONS: &str = "Tribunal turns a request into a git branch that is shown to work. Call start_run, then get_run until the run has ended, and do what `next` says. Mirror `steps` in your task list. Where you lack that, plan mode or AskUserQuestion, say so once and use plain messages. Report the outcome as it is: only `verified` means that the work is shown.";

#[derive(Clone)]
pub struct Server {
    pub ctx: Arc<ToolContext>,
    tools: Arc<Vec<Tool>>,
}

/// Messages are written as the specification shows them.
pub fn typed<T: DeserializeOwned>(message: Value) -> Result<T, ErrorData> {
    serde_json::from_value(message).map_err(internal)
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl Server {
    pub fn new(dir: PathBuf, toolsets: &[Toolset]) -> Self {
        Self { ctx: Arc::new(ToolContext::new(dir)), tools: Arc::new(tools::of(toolsets)) }
    }

    pub async fn on_a_thread<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(&Self) -> tribunal_core::Result<T> + Send + 'static,
    ) -> tribunal_core::Result<T> {
        let server = self.clone();
        tribunal_engine::on_a_thread(async move || work(&server).await).await
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Option<tribunal_core::Result<Value>> {
        let at = self.tools.iter().position(|tool| tool.name == name)?;
        if arguments.to_string().len() > LONGEST_MESSAGE {
            return Some(Err(Error::usage("the message is over the limit of 16 MiB")));
        }
        let call = async move |server: &Self| (server.tools[at].call)(&server.ctx, arguments).await;
        Some(self.on_a_thread(call).await)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> InitializeResult {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        InitializeResult::new(capabilities)
            .with_server_info(Implementation::new("tribunal", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        typed(json!({"tools": self.tools.iter().map(Tool::listing).collect::<Vec<_>>()}))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || {
            let message = format!("there is no tool `{}`; see --toolsets", request.name);
            ErrorData::invalid_params(message, None)
        };
        let arguments = Value::Object(request.arguments.clone().unwrap_or_default());
        let mut result = match elicit::take_responses(self, request.input_responses.as_ref()).await
        {
            Ok(()) => tokio::select! {
                result = self.call(&request.name, arguments.clone()) => result.ok_or_else(unknown)?,
                () = context.ct.cancelled() => Err(Error::failed("the call was cancelled")),
            },
            Err(error) => Err(error),
        };
        while tools::shows_a_run(&request.name)
            && let Some(question) =
                result.as_ref().ok().and_then(|run| elicit::due(self, run, &context))
        {
            match elicit::ask(self, &question, &context).await? {
                elicit::Asked::InAnotherCall(needed) => return Ok(*needed),
                elicit::Asked::Declined => {}
                elicit::Asked::Answered(run) => {
                    result = self.call("get_run", json!({"run": run})).await.ok_or_else(unknown)?
                }
            }
        }
        Ok(match result {
            Ok(value) => CallToolResult::structured(value),
            Err(error) => CallToolResult::structured_error(json!({"error": error})),
        }
        .into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listed = self.on_a_thread(async |server| resources::resources(&server.ctx).await).await;
        typed(listed.map_err(internal)?)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (uri, data) = (request.uri.clone(), json!({"uri": request.uri}));
        let read = self
            .on_a_thread(async move |server| resources::resource(&server.ctx, &uri).await)
            .await;
        let read =
            read.map_err(|error| ErrorData::resource_not_found(error.to_string(), Some(data)))?;
        typed::<ReadResourceResult>(read).map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        typed(resources::prompts(&self.ctx).map_err(internal)?)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let words =
            request.arguments.as_ref().and_then(|arguments| arguments.get("request")?.as_str());
        let prompt = resources::prompt(&self.ctx, &request.name, words.unwrap_or_default());
        let prompt = prompt.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        typed::<GetPromptResult>(prompt).map(Into::into)
    }
}
