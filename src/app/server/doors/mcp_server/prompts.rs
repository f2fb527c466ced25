//! Guidance for documenting a repository, as MCP prompts. The texts are in `prompts/`.

use rmcp::model::{
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, ListPromptsResult, Prompt,
    PromptArgument, PromptMessage, Role,
};

use crate::app::server::doors::visit::{Toolset, Visit};
use crate::base::error::excerpt;
use crate::base::limits;
use crate::{Error, RawJson, Result};

struct Guide {
    name: &'static str,
    description: &'static str,
    /// All are optional, since a conversation may have said them already.
    arguments: &'static [(&'static str, &'static str)],
    texts: &'static [&'static str],
}

const SESSION: (&str, &str) = ("session_id", "The session that analyze_repo returned.");
const CLUSTERING: &str = include_str!("prompts/cluster_modules.md");
const PAGE: &str = include_str!("prompts/write_module_page.md");
const OVERVIEW: &str = include_str!("prompts/write_overview.md");

const GUIDES: [Guide; 4] = [
    Guide {
        name: "document_repository",
        description: "Write a repository's documentation, or bring it up to date.",
        arguments: &[
            ("repo_path", "The repository's folder."),
            ("session_id", "The session of an analysis that has been made already."),
        ],
        texts: &[include_str!("prompts/document_repository.md"), CLUSTERING, PAGE, OVERVIEW],
    },
    Guide {
        name: "cluster_modules",
        description: "Group a repository's components into a tree of modules.",
        arguments: &[SESSION],
        texts: &[CLUSTERING],
    },
    Guide {
        name: "write_module_page",
        description: "Write the page of one module.",
        arguments: &[SESSION, ("module", "The module's name.")],
        texts: &[PAGE],
    },
    Guide {
        name: "write_overview",
        description: "Write the page that introduces a repository.",
        arguments: &[SESSION],
        texts: &[OVERVIEW],
    },
];

fn offered(visit: &Visit) -> impl Iterator<Item = &'static Guide> {
    GUIDES.iter().filter(|_| visit.offers(Toolset::Docs))
}

pub(super) fn list(visit: &Visit) -> ListPromptsResult {
    let argument = |(name, about): &(&str, &str)| {
        PromptArgument::new(*name).with_description(*about).with_required(false)
    };
    let prompt = |guide: &Guide| {
        Prompt::new(
            guide.name,
            Some(guide.description),
            Some(guide.arguments.iter().map(argument).collect()),
        )
    };
    ListPromptsResult::with_all_items(offered(visit).map(prompt).collect())
}

pub(super) fn get(visit: &Visit, request: &GetPromptRequestParams) -> Result<GetPromptResponse> {
    let guide = offered(visit).find(|guide| guide.name == request.name);
    let guide =
        guide.ok_or_else(|| Error::invalid("name", "is no prompt; prompts/list names them"))?;
    let mut text = guide.texts.join("\n");
    for (name, value) in request.arguments.iter().flatten() {
        if guide.arguments.iter().all(|(known, _)| known != name) {
            return Err(Error::invalid(&excerpt(name), "is no argument of this prompt"));
        }
        limits::check_size(name, Some(&value.to_string()), limits::LINE_BYTES)?;
        if !value.is_null() && value != "" {
            text += &format!("\n{name}: {}", RawJson::encode(value).as_str());
        }
    }
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]).into())
}
