//! Keeps a tool's default reply small enough for a model's context, and marks what is left out.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use super::visit::Visit;
use crate::base::json::{self, Object};
use crate::base::tokens;
use crate::{Page, RawJson};

/// A reply goes out twice, as structured content and as text, and both stay under 10,000 tokens.
const REPLY_TOKENS: usize = 4_200;
/// The share of each field of a listed item.
const LISTED_TOKENS: usize = 300;
/// Fields that their record or service has already fitted, or that are of no use unless they are whole.
const KEPT: [&str; 5] = ["turns", "name", "uri", "url", "path"];

/// A `T` as JSON, with its large fields left out if the visit asks for that.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub(super) struct Brief<T>(RawJson, #[serde(skip)] PhantomData<fn() -> T>);

impl<T: JsonSchema> JsonSchema for Brief<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

pub(super) fn limit(visit: &Visit) -> Option<usize> {
    visit.brief.then_some(REPLY_TOKENS)
}

/// If the whole is too large, gives each field `share` tokens. `how` says how to read a larger one.
pub(super) fn record<T: Serialize>(visit: &Visit, record: &T, share: usize, how: &str) -> Brief<T> {
    within(visit, record, REPLY_TOKENS, share, how)
}

fn within<T: Serialize>(
    visit: &Visit,
    record: &T,
    most: usize,
    share: usize,
    how: &str,
) -> Brief<T> {
    let whole = RawJson::encode(record);
    if !visit.brief || tokens::fits(whole.as_str(), most) {
        return Brief(whole, PhantomData);
    }
    let fields = Object::of(whole.raw()).unwrap_or_default();
    let mut brief = fields.clone();
    for (name, value) in fields.iter().filter(|(name, _)| !KEPT.contains(name)) {
        if tokens::fits(value.get(), share) {
            continue;
        }
        let marked = |start: &str| RawJson::encode(&format!("{start} […shortened; {how}]"));
        let note = format!("{} bytes; {how}", value.get().len());
        let stand_in = match json::string(value) {
            Some(text) => marked(
                tokens::longest_start(&text, share, |start| marked(start).into())
                    .unwrap_or_default(),
            ),
            // A list keeps its type, and as many items as fit.
            None if let Some(mut items) = json::array(value) => {
                let last = marked("");
                items.truncate(tokens::how_many_fit(&items, share));
                items.push(last.raw());
                RawJson::encode(&items)
            }
            None => Object::default().with("left_out", &note).to_json(),
        };
        brief.set(name, &stand_in);
    }
    Brief(brief.to_json(), PhantomData)
}

/// Also cuts the page short, if the caller did not say how long it should be.
pub(super) fn listing<T: Serialize>(
    visit: &Visit,
    page: Page<T>,
    by_default: bool,
    how: &str,
) -> Brief<Page<T>> {
    shortened_page(visit, page, by_default, LISTED_TOKENS, how)
}

/// As `listing`, for items that were asked for by name: a few may each be long.
pub(super) fn chosen<T: Serialize>(
    visit: &Visit,
    page: Page<T>,
    by_default: bool,
    how: &str,
) -> Brief<Page<T>> {
    let share = LISTED_TOKENS.max(REPLY_TOKENS / (3 * page.items.len().max(1)));
    shortened_page(visit, page, by_default, share, how)
}

/// An object of `items` of which none may be left out, so they share the reply.
pub(super) fn all_items<T: Serialize, Whole>(
    visit: &Visit,
    items: &[T],
    how: &str,
) -> Brief<Whole> {
    let each = REPLY_TOKENS / items.len().max(1);
    let is_short = tokens::fits(RawJson::encode(items).as_str(), REPLY_TOKENS);
    let most = if is_short { REPLY_TOKENS } else { each };
    let items: Vec<_> =
        items.iter().map(|item| within(visit, item, most, (each / 5).max(60), how)).collect();
    Brief(Object::default().with("items", &items).to_json(), PhantomData)
}

pub(super) fn shortened_page<T: Serialize>(
    visit: &Visit,
    page: Page<T>,
    by_default: bool,
    share: usize,
    how: &str,
) -> Brief<Page<T>> {
    let items = page.items.iter().map(|item| within(visit, item, share, share, how)).collect();
    let mut page =
        Page { items, next_cursor: page.next_cursor, hint: page.hint, cursors: page.cursors };
    if visit.brief && by_default {
        let fitting = tokens::how_many_fit(&page.items, REPLY_TOKENS).max(1);
        if fitting < page.items.len() {
            page.items.truncate(fitting);
            page.next_cursor = page.cursors.get(fitting - 1).cloned();
        }
    }
    Brief(RawJson::encode(&page), PhantomData)
}
