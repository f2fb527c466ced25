//! Gives a server tasks and subscriptions that work through any replica.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use rmcp::model::{self, ServerCapabilities, SubscriptionFilter};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::tasks::protocol;
use super::{SessionHost, TaskOptions, changes};

type Answer<T> = Result<T, ErrorData>;
type Context = RequestContext<RoleServer>;

/// Serves in the place of your server, and passes everything on to it but this:
///
/// - The tools that [`task`](Self::task) names run as tasks.
/// - `tasks/get`, `tasks/update` and `tasks/cancel` are answered from the store.
/// - `subscriptions/listen` also hears each [`Change`](super::Change) that any replica publishes.
///
/// ```
/// # use threadkeep::mcp::{Replicated, SessionHost};
/// # fn serve(server: impl rmcp::ServerHandler + SessionHost) -> impl rmcp::ServerHandler {
/// Replicated::new(server).task("build")
/// # }
/// ```
pub struct Replicated<S> {
    server: Arc<S>,
    tasks: Arc<HashMap<String, TaskOptions>>,
}

impl<S: ServerHandler + SessionHost> Replicated<S> {
    /// With no tool as a task yet. Its clones share the one server.
    pub fn new(server: S) -> Self {
        Self { server: Arc::new(server), tasks: Arc::default() }
    }

    /// Runs a tool as a task, in the process that is called. The tool may take a
    /// [`TaskContext`](super::TaskContext). A client without the extension waits for the result as ever.
    #[must_use]
    pub fn task(self, tool: &str) -> Self {
        self.task_with(tool, TaskOptions::default())
    }

    /// As [`Self::task`], with options.
    #[must_use]
    pub fn task_with(mut self, tool: &str, options: TaskOptions) -> Self {
        if self.server.get_tool(tool).is_none() {
            tracing::warn!(tool, "a task is named after no tool that the server's get_tool knows");
        }
        Arc::make_mut(&mut self.tasks).insert(tool.into(), options);
        self
    }

    fn advertise(&self, capabilities: &mut ServerCapabilities) {
        capabilities
            .extensions
            .get_or_insert_default()
            .entry(model::TASKS_EXTENSION_ID.into())
            .or_default();
        let ServerCapabilities { tools, prompts, resources, .. } = capabilities;
        let lists = [
            tools.as_mut().map(|tools| &mut tools.list_changed),
            prompts.as_mut().map(|prompts| &mut prompts.list_changed),
            resources.as_mut().map(|resources| &mut resources.list_changed),
        ];
        lists.into_iter().flatten().for_each(|changes| _ = changes.get_or_insert(true));
    }
}

macro_rules! pass_on {
    ($context:ty: $($method:ident($($request:ident: $params:ty)?) -> $output:ty;)+) => {
        $(async fn $method(&self, $($request: $params,)? context: $context) -> $output {
            self.server.$method($($request,)? context).await
        })+
    };
}

#[allow(deprecated, reason = "a server may still use what MCP has deprecated")]
impl<S: ServerHandler + SessionHost> ServerHandler for Replicated<S> {
    fn get_info(&self) -> model::ServerConfig {
        let mut info = self.server.get_info();
        self.advertise(&mut info.capabilities);
        info
    }

    async fn initialize(
        &self,
        request: model::InitializeRequestParams,
        context: Context,
    ) -> Answer<model::InitializeResult> {
        let mut result = self.server.initialize(request, context).await?;
        self.advertise(&mut result.capabilities);
        Ok(result)
    }

    fn negotiate_initialize(
        &self,
        request: &model::InitializeRequestParams,
    ) -> Answer<model::InitializeResult> {
        let mut result = self.server.negotiate_initialize(request)?;
        self.advertise(&mut result.capabilities);
        Ok(result)
    }

    async fn discover(&self, context: Context) -> Answer<model::DiscoverResult> {
        let mut result = self.server.discover(context).await?;
        self.advertise(&mut result.capabilities);
        Ok(result)
    }

    async fn call_tool(
        &self,
        call: model::CallToolRequestParams,
        context: Context,
    ) -> Answer<model::CallToolResponse> {
        match self.tasks.get(&*call.name) {
            Some(options) => options.call(&self.server, call, context).await,
            None => self.server.call_tool(call, context).await,
        }
    }

    async fn get_task(
        &self,
        request: model::GetTaskParams,
        context: Context,
    ) -> Answer<model::GetTaskResult> {
        Ok(protocol::get(self.server.threadkeep(), &self.server.caller(&context)?, request).await?)
    }

    async fn update_task(&self, request: model::UpdateTaskParams, context: Context) -> Answer<()> {
        Ok(protocol::update(self.server.threadkeep(), &self.server.caller(&context)?, request)
            .await?)
    }

    async fn cancel_task(&self, request: model::CancelTaskParams, context: Context) -> Answer<()> {
        Ok(protocol::cancel(self.server.threadkeep(), &self.server.caller(&context)?, request)
            .await?)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.server.accepted_subscription_filter(requested).or_else(|| Some(requested.clone()))
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Answer<()> {
        let (caller, sink) =
            (self.server.caller(subscription.request_context())?, subscription.sink().clone());
        let own = async {
            if self.server.accepted_subscription_filter(subscription.requested()).is_some() {
                return self.server.listen(subscription).await;
            }
            subscription.cancelled().await;
            Ok(())
        };
        tokio::select! {
            ended = changes::forward(self.server.threadkeep(), &caller, sink) => Ok(ended?),
            ended = own => ended,
        }
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [model::ProtocolVersion]> {
        self.server.supported_protocol_versions()
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        self.server.get_tool(name)
    }

    pass_on! { Context:
        ping() -> Answer<()>;
        complete(request: model::CompleteRequestParams) -> Answer<model::CompleteResult>;
        set_level(request: model::SetLevelRequestParams) -> Answer<()>;
        get_prompt(request: model::GetPromptRequestParams) -> Answer<model::GetPromptResponse>;
        list_prompts(page: Option<model::PaginatedRequestParams>) -> Answer<model::ListPromptsResult>;
        list_resources(page: Option<model::PaginatedRequestParams>) -> Answer<model::ListResourcesResult>;
        list_resource_templates(page: Option<model::PaginatedRequestParams>) -> Answer<model::ListResourceTemplatesResult>;
        read_resource(request: model::ReadResourceRequestParams) -> Answer<model::ReadResourceResponse>;
        read_resource_directory(request: model::ReadResourceDirectoryRequestParams) -> Answer<model::ReadResourceDirectoryResult>;
        subscribe(request: model::SubscribeRequestParams) -> Answer<()>;
        unsubscribe(request: model::UnsubscribeRequestParams) -> Answer<()>;
        list_tools(page: Option<model::PaginatedRequestParams>) -> Answer<model::ListToolsResult>;
        list_skills(page: Option<model::PaginatedRequestParams>) -> Answer<model::ListSkillsResult>;
        get_skill(request: model::GetSkillRequestParams) -> Answer<model::GetSkillResult>;
        on_custom_request(request: model::CustomRequest) -> Answer<model::CustomResult>;
    }

    pass_on! { NotificationContext<RoleServer>:
        on_cancelled(notice: model::CancelledNotificationParam) -> ();
        on_progress(notice: model::ProgressNotificationParam) -> ();
        on_initialized() -> ();
        on_roots_list_changed() -> ();
        on_custom_notification(notice: model::CustomNotification) -> ();
    }
}

impl<S> Clone for Replicated<S> {
    fn clone(&self) -> Self {
        Self { server: self.server.clone(), tasks: self.tasks.clone() }
    }
}

impl<S> fmt::Debug for Replicated<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replicated").field("tasks", &self.tasks).finish_non_exhaustive()
    }
}
