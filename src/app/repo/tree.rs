//! The tree of modules, and the order in which to write their pages.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cache::Cache;
use super::changes::MODULE_TREE;
use super::workshop::{self, Host, Workshop};
use crate::base::error::excerpt;
use crate::base::text::unmarked;
use crate::base::{json, limits};
use crate::records::sessions::SessionId;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Error, ErrorCode, Page, RawJson, Result};

const ORDER: &str = "processing_order.json";

/// Saves how components are grouped.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SaveModuleTree {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// Modules by name, as {"cart":{"components":[ids],"children":{more modules}}}.
    pub module_tree: RawJson,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SavedTree {
    /// How many there are, at all depths.
    pub modules: usize,
    /// Ids in the tree that the analysis does not have.
    pub unknown_ids: Vec<String>,
    /// A path, or a URI if it is not on the caller's host.
    pub module_tree_file: String,
    pub processing_order_file: String,
}

/// Lists the modules in the order in which to write them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetProcessingOrder {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
}

/// One module.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Step {
    pub module: String,
    /// The names from the top down to its own.
    pub path: Vec<String>,
    pub is_leaf: bool,
    pub children: Vec<String>,
    pub components: Vec<String>,
}

/// Children before parents, and otherwise as the tree is written.
pub(super) fn order(tree: &str) -> Result<Vec<Step>> {
    let tree = serde_json::from_str(unmarked(tree));
    let (tree, mut steps) = (
        tree.map_err(|error| Error::invalid("module_tree", format!("is no JSON: {error}")))?,
        Vec::new(),
    );
    visit(&tree, &[], &mut steps).map(|_| steps)
}

/// Returns the modules' names.
fn visit(modules: &Value, above: &[String], steps: &mut Vec<Step>) -> Result<Vec<String>> {
    let refuse = |path: &[String], problem: &str| {
        let place = if path.is_empty() {
            "the top".into()
        } else {
            format!("`{}`", excerpt(&path.join("/")))
        };
        Error::invalid("module_tree", format!("must have {problem}, at {place}"))
    };
    let modules =
        modules.as_object().ok_or_else(|| refuse(above, "an object of modules by name"))?;
    for (name, module) in modules {
        let path = [above, std::slice::from_ref(name)].concat();
        let is_misspelt = module.as_object().is_some_and(|own| {
            !own.is_empty() && !own.contains_key("components") && !own.contains_key("children")
        });
        if name.trim().is_empty() || name.len() > 255 || !module.is_object() || is_misspelt {
            return Err(refuse(
                &path,
                "a name of 1 to 255 bytes, and an object with components or children",
            ));
        }
        let components: Option<Vec<String>> = Deserialize::deserialize(&module["components"])
            .map_err(|_| refuse(&path, "a list of ids as components"))?;
        let has_none = module["children"].is_null()
            || module["children"].as_array().is_some_and(Vec::is_empty);
        let children =
            if has_none { Vec::new() } else { visit(&module["children"], &path, steps)? };
        if steps.len() >= limits::DOCS {
            return Err(refuse(&path, "no more modules than a project may have docs"));
        }
        steps.push(Step {
            module: name.clone(),
            path,
            is_leaf: children.is_empty(),
            children,
            components: components.unwrap_or_default(),
        });
    }
    Ok(modules.keys().cloned().collect())
}

impl Host<'_> {
    pub async fn save_module_tree(self, request: SaveModuleTree) -> Result<SavedTree> {
        self.caller.writing(&request.user_id)?;
        let workshop = Workshop::open(self, request.session_id, &request.user_id).await?;
        let text = json::pretty(&request.module_tree);
        limits::check_size("module_tree", Some(&text), limits::DOC_BYTES)?;
        let (steps, cache) = (order(&text)?, Cache::open(&workshop).await?);
        let is_known = cache.known().await?;
        let unknown: IndexSet<_> = steps
            .iter()
            .flat_map(|step| &step.components)
            .filter(|id| !is_known(id))
            .cloned()
            .collect();
        let fingerprint = Fingerprint::of("tree").text("module_tree", Some(&text));
        let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?
            .within(workshop.id.as_bytes());
        // After a repeat this may be a later tree.
        let saved =
            workshop.desk().change(MODULE_TREE, &operation, |_, _| Ok(text.clone())).await?;
        Ok(SavedTree {
            modules: steps.len(),
            unknown_ids: unknown.into_iter().collect(),
            processing_order_file: workshop
                .share(ORDER, json::pretty(&RawJson::encode(&order(&saved)?)))
                .await?,
            module_tree_file: workshop.share(MODULE_TREE, saved).await?,
        })
    }

    /// From the session's own tree, or else from the one that the docs were last written by.
    pub async fn get_processing_order(self, request: GetProcessingOrder) -> Result<Page<Step>> {
        let workshop = Workshop::open(self, request.session_id, &request.user_id).await?;
        let tree = match workshop.find(MODULE_TREE).await? {
            Some(own) => {
                String::from_utf8(workshop::range(&own, 0, limits::DOC_BYTES as u64).await?).ok()
            }
            None => workshop.desk().read(MODULE_TREE).await?,
        };
        let tree = tree.ok_or_else(|| {
            Error::new(
                ErrorCode::NotFound,
                "This session has no module tree yet. Call save_module_tree.",
            )
        })?;
        let after =
            Page::<Step>::position(request.cursor.as_deref(), |position| position.len() == 4)?;
        let mut page = Page::empty();
        for (number, step) in (0_u32..).zip(order(&tree)?) {
            if Some(&number.to_be_bytes()[..]) > after.as_deref() {
                page.push(step, &number.to_be_bytes());
            }
        }
        Ok(page)
    }
}
