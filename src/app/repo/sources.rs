//! Reading components: each becomes a file in the workspace.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::component::Component;
use super::workshop::{Host, Workshop};
use crate::base::together::try_join_all;
use crate::base::{progress, tokens};
use crate::records::sessions::SessionId;
use crate::{Error, RawJson, Result};

const MOST_IDS: usize = 1_000;
const AT_ONCE: usize = 8;
/// Of one component that is also given inline, and of the whole reply.
const SMALL_TOKENS: usize = 1_500;
const REPLY_TOKENS: usize = 3_800;

/// Reads components.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadCodeComponents {
    /// The session that analyze_repo returned.
    pub session_id: SessionId,
    /// Ids such as src/cart.py::Cart.total.
    pub component_ids: Vec<String>,
    /// The user to act for.
    pub user_id: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Sources {
    /// How many files were written.
    pub written: usize,
    pub not_found: Vec<String>,
    /// Their folder: a path, or a URI if it is not on the caller's host.
    pub source_dir: Option<String>,
    /// Each file's component, by the file's name.
    pub files: BTreeMap<String, String>,
    /// The small ones, as many as fit.
    pub components: Vec<Component>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

fn filename(id: &str) -> String {
    let safe =
        |c: char| if c.is_alphanumeric() || "_-.".contains(c) { c.into() } else { "__".to_owned() };
    let start: String = id.chars().map(safe).collect::<String>().chars().take(180).collect();
    let end = format!("_{}.src", &sha1_smol::Sha1::from(id).digest().to_string()[..8]);
    [&start[..start.floor_char_boundary(255 - end.len())], &end].concat()
}

impl Host<'_> {
    pub async fn read_code_components(self, request: ReadCodeComponents) -> Result<Sources> {
        self.caller.writing(&request.user_id)?;
        let ids: Vec<_> =
            IndexSet::<String>::from_iter(request.component_ids).into_iter().collect();
        if ids.len() > MOST_IDS {
            return Err(Error::too_large(
                "component_ids",
                format!("has over {MOST_IDS} ids; ask for fewer at a time"),
            ));
        }
        let workshop = &Workshop::open(self, request.session_id, &request.user_id).await?;
        let (cache, mut reply, mut small) =
            (&Cache::open(workshop).await?, Sources::default(), Vec::new());
        for some in ids.chunks(AT_ONCE) {
            let writes: Vec<_> = some.iter().map(|id| workshop.write_source(cache, id)).collect();
            for (id, written) in some.iter().zip(try_join_all(writes).await?) {
                let Some((component, place)) = written else {
                    reply.not_found.push(id.clone());
                    continue;
                };
                reply.source_dir = place.rsplit_once(['/', '\\']).map(|(folder, _)| folder.into());
                reply.files.insert(filename(id), id.clone());
                let fits = small.len() < 100
                    && tokens::fits(RawJson::encode(&component).as_str(), SMALL_TOKENS);
                small.extend(fits.then_some(component));
            }
            progress::report(
                (reply.files.len() + reply.not_found.len()) as u64,
                Some(ids.len() as u64),
                "components read",
            );
        }
        reply.written = reply.files.len();
        let room = REPLY_TOKENS.saturating_sub(tokens::count(RawJson::encode(&reply).as_str()));
        small.truncate(tokens::how_many_fit(&small, room));
        let hint = "For those that are not in components, open their files in source_dir, or call read_artifact with sources/ and the name.";
        Ok(Sources {
            hint: (small.len() < reply.written).then(|| hint.into()),
            components: small,
            ..reply
        })
    }
}

impl Workshop<'_> {
    async fn write_source(&self, cache: &Cache, id: &str) -> Result<Option<(Component, String)>> {
        let Some(component) = cache.component(id).await? else { return Ok(None) };
        let text = format!(
            "// Component: {id}\n// Language: {}\n{}\n",
            component.language, component.source_code
        );
        let place = self.share(&format!("sources/{}", filename(id)), text).await?;
        Ok(Some((component, place)))
    }
}

#[cfg(test)]
mod tests {
    use super::filename;

    #[test]
    fn a_source_files_name_is_safe_distinct_and_fits_a_file_system() {
        assert_eq!(filename("src/main.py::MyClass"), "src__main.py____MyClass_7d39a68c.src");
        assert_eq!(filename("pkg/é.py::A.b"), "pkg__é.py____A.b_85d1f23e.src");
        assert_eq!(filename(&"a".repeat(500)).len(), 180 + 13);
        let [one, other] = ["a", "b"].map(|end| filename(&("会".repeat(300) + end)));
        assert!(one != other && one.len() == 253);
    }
}
