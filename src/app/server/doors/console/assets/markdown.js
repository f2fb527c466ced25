// A model's Markdown. The library only parses: the elements are made here, from its tokens.

import { el } from "./dom.js";
import { clip, clipped } from "./format.js";
import MarkdownIt from "./markdown-it.esm.min.mjs";

/** So much of an answer is laid out until more is asked for. */
export const ANSWER_LENGTH = 20_000;
/** A few characters can ask for more elements, or deeper ones, than a browser lays out in time. */
const [TOKENS, DEPTH] = [30_000, 24];

const parser = new MarkdownIt({ html: false, linkify: true });
// Any other link stays the text that it was written as.
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

function opened(token) {
  switch (token.type) {
    case "link_open": {
      const href = token.attrGet("href");
      return el("a", { href, title: href, target: "_blank", rel: "noreferrer" });
    }
    // The page's own headings have the first two levels.
    case "heading_open":
      return el(`h${Math.min(Number(token.tag[1]) + 2, 6)}`);
    case "ordered_list_open":
      return el("ol", { start: token.attrGet("start") });
    // The policy allows no `style` attribute.
    case "th_open":
    case "td_open":
      return el(token.tag, { "data-align": token.attrGet("style")?.split(":")[1] });
    default:
      return el(token.tag);
  }
}

function leaf(token) {
  switch (token.type) {
    case "fence":
    case "code_block":
      return el("pre", el("code", token.content));
    case "code_inline":
      return el("code", token.content);
    case "softbreak":
    case "hardbreak":
    case "hr":
      return el(token.tag);
    // Loading it would tell its host who reads the thread.
    case "image":
      return el(
        "span.hint",
        `Image: ${token.content} `,
        el("code", clip(token.attrGet("src"), 300)),
      );
    default:
      return token.content;
  }
}

/** What is beyond the bounds is shown as the text that it is. */
function build(text) {
  const tokens = parser.parse(text, {}).flatMap((token) => token.children ?? token);
  const open = [new DocumentFragment()];
  for (const token of tokens.filter((token) => !token.hidden)) {
    if (tokens.length > TOKENS || open.length > DEPTH) return el("div.prose", text);
    if (token.nesting > 0) open.push(open.at(-1).appendChild(opened(token)));
    else if (token.nesting < 0) open.pop();
    else open.at(-1).append(leaf(token));
  }
  return open[0];
}

export function markdown(text, isWhole) {
  return clipped("div.markdown", text, isWhole ? text.length : ANSWER_LENGTH, build);
}
