//! The endpoints of repository sessions, and of the docs that they leave.

use axum::extract::Request;
use axum::http::Method;
use futures_util::FutureExt;

use crate::app::repo::{
    self, AnalyzeRepo, Analyzed, DeleteDocs, DeletedDocs, DocContent, EditDocFile, Edited,
    GetProcessingOrder, ListDocs, ListedDoc, OfferDoc, Offered, PageText, ReadCodeComponents,
    ReadDoc, ReadDocFile, SaveModuleTree, SavedTree, Sources, Step, UploadAnalysis, WriteDocFile,
    Written,
};
use crate::app::server::doors::brief::{self, Brief};
use crate::app::server::doors::endpoint::{About, Endpoint, Handler, Nature, Responding};
use crate::app::server::doors::http::json_response;
use crate::app::server::doors::visit::Toolset::Docs;
use crate::app::server::doors::visit::Visit;
use crate::app::server::doors::{body, input};
use crate::base::json::LINE_BYTES;
use crate::base::json::Object;
use crate::{Page, RawJson, Result};

const DOC: &str = "/v1/docs/{*filename}";

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "analyze_repo",
                Nature::Overwrites,
                "Analyse a repository",
                "Start documenting a repository: find its classes and functions, and what has \
                 changed since its docs were written. Keep the session_id for the other doc tools.",
            )
            .tool(Docs)
            .task_after(0)
            .without_root(
                "This server reads no code, so do not call this. The other doc tools need the session_id that \
                 `threadkeep analyze PATH --server URL` prints: run that where the code is, or ask the user to.",
            ),
            analyze_repo,
        ),
        Endpoint::new(
            About::new(
                "read_code_components",
                Nature::Adds,
                "Read components",
                "Get the source of components, by the ids in component_index.json. Each becomes a \
                 file of the session, and small ones also come inline.",
            )
            .tool(Docs)
            .task_after(2),
            read_code_components,
        ),
        Endpoint::new(
            About::new("write_doc_file", Nature::Adds, "Write a page", "Write a new page of the repository's docs. It refuses one that exists.").tool(Docs),
            write_doc_file,
        ),
        Endpoint::new(
            About::new("read_doc_file", Nature::Reads, "Read a page", "Read a page of the repository's docs, with its lines numbered.").tool(Docs),
            read_doc_file,
        ),
        Endpoint::new(
            About::new(
                "edit_doc_file",
                Nature::Overwrites,
                "Edit a page",
                "Change a page of the docs: replace one piece of text, insert lines, or undo one \
                 of the last 20 edits. It shows the lines around the change.",
            )
            .tool(Docs),
            edit_doc_file,
        ),
        Endpoint::new(
            About::new(
                "save_module_tree",
                Nature::Overwrites,
                "Save the module tree",
                "Save how you have grouped the components into modules, in place of any earlier \
                 tree. It reports ids that it does not know.",
            )
            .tool(Docs),
            save_module_tree,
        ),
        Endpoint::new(
            About::new(
                "get_processing_order",
                Nature::Reads,
                "List the modules in order",
                "List the saved modules in the order in which to write their pages: children \
                 before parents.",
            )
            .tool(Docs)
            .with_whole(),
            get_processing_order,
        ),
        Endpoint::with_handler::<UploadAnalysis, Analyzed>(
            About::new(
                "upload_analysis",
                Nature::Adds,
                "Upload an analysis",
                "Start a repository session from the JSON lines that `threadkeep analyze` makes \
                 where the code is.",
            )
            .route(Method::POST, "/v1/analyses"),
            Handler::Raw(upload_analysis),
        ),
        Endpoint::new(
            About::new("list_docs", Nature::Reads, "List docs", "List a project's docs, by folder and name.").route(Method::GET, "/v1/docs"),
            list_docs,
        ),
        Endpoint::new(
            About::new("read_doc", Nature::Reads, "Read a doc", "Read one of a project's docs.").route(Method::GET, DOC),
            read_doc,
        ),
        Endpoint::new(
            About::new(
                "offer_doc",
                Nature::Overwrites,
                "Offer a doc",
                "Make a checkout's file the project's version, unless that would lose a newer one.",
            )
            .route(Method::PUT, DOC),
            offer_doc,
        ),
        Endpoint::new(
            About::new(
                "delete_docs",
                Nature::Destroys,
                "Delete docs",
                "Delete one doc, a folder's, or all of a project's with its searchable code. No checkout is touched.",
            )
            .route(Method::DELETE, "/v1/docs"),
            delete_docs,
        ),
    ]
}

async fn analyze_repo(visit: Visit, request: AnalyzeRepo) -> Result<Analyzed> {
    let analyzed = visit.host().analyze_repo(request).boxed().await?;
    Ok(if visit.brief { analyzed.shortened() } else { analyzed })
}

fn upload_analysis(visit: Visit, arguments: &Object<'_>, request: Request) -> Result<Responding> {
    let upload = input::decode(arguments)?;
    Ok(async move {
        let (parts, body) = request.into_parts();
        let mut incoming = body::Incoming::new(&parts.headers, body, &visit);
        let outcome = match incoming.expect(LINE_BYTES).await {
            Ok(()) => visit.host().upload_analysis(upload, incoming.chunks()).await,
            Err(refusal) => Err(refusal),
        };
        Ok(json_response(RawJson::encode(&incoming.settle(outcome)?)))
    }
    .boxed())
}

async fn read_code_components(visit: Visit, request: ReadCodeComponents) -> Result<Brief<Sources>> {
    let sources = visit.host().read_code_components(request).await?;
    Ok(brief::record(&visit, &sources, 1_900, "ask for fewer ids at a time"))
}

async fn write_doc_file(visit: Visit, request: WriteDocFile) -> Result<Written> {
    visit.host().write_doc_file(request).await
}

async fn read_doc_file(visit: Visit, request: ReadDocFile) -> Result<PageText> {
    visit.host().read_doc_file(request).await
}

async fn edit_doc_file(visit: Visit, request: EditDocFile) -> Result<Brief<Edited>> {
    let edited = visit.host().edit_doc_file(request).await?;
    Ok(brief::record(&visit, &edited, 3_000, "call read_doc_file"))
}

async fn save_module_tree(visit: Visit, request: SaveModuleTree) -> Result<Brief<SavedTree>> {
    let saved = visit.host().save_module_tree(request).await?;
    Ok(brief::record(&visit, &saved, 3_000, "correct these, and save again"))
}

async fn get_processing_order(
    visit: Visit,
    request: GetProcessingOrder,
) -> Result<Brief<Page<Step>>> {
    let page = visit.host().get_processing_order(request).await?;
    Ok(brief::shortened_page(&visit, page, true, 1_500, "call this with whole set"))
}

async fn list_docs(visit: Visit, request: ListDocs) -> Result<Page<ListedDoc>> {
    repo::list_docs(&visit.keep, &visit.caller, request).await
}

async fn read_doc(visit: Visit, request: ReadDoc) -> Result<DocContent> {
    repo::read_doc(&visit.keep, &visit.caller, request).await
}

async fn offer_doc(visit: Visit, request: OfferDoc) -> Result<Offered> {
    repo::offer_doc(&visit.keep, &visit.caller, request).await
}

async fn delete_docs(visit: Visit, request: DeleteDocs) -> Result<DeletedDocs> {
    repo::delete_docs(&visit.keep, &visit.caller, request).await
}
