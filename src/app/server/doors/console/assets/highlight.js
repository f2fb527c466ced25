// Marks the words of a search. The server says which text matched but not where, so this comes near
// to its rules: no case, no accents, English stems, and pairs of characters in unspaced scripts.

import { el } from "./dom.js";

const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hangul}\p{sc=Thai}]/u;
const ENDING = /(?<=.{3})(?:(?<=(.))\1(?:ing|ed)|ations?|ions?|ing|ie[sd]|e[sd]|ly|[esy])$/;
/** Of one word in one text, so that a huge one stays quick to lay out. */
const MARKS = 200;

/** It keeps every character's place. */
const unaccented = (text) => text.replace(/[À-ӿḀ-ỿ]/g, (letter) => letter.normalize("NFD")[0]);

function patternsOf(word) {
  if (UNSPACED.test(word)) return [word, ...[...word.matchAll(/(?=(..))/gu)].map((at) => at[1])];
  // A long word may be a part of a name, as in parseHeader.
  const stem = word.replace(ENDING, "");
  if (word.length > 3) return `${stem.length > 3 ? "" : "(?<!\\p{L})"}${stem}\\p{L}{0,6}`;
  return `(?<!\\p{L})${word}s?(?!\\p{L})`;
}

/** One for each word, the longest word's first, since that is likely to say the most. */
function patterns(query = "") {
  const words = unaccented(query.toLowerCase()).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const longest = [...new Set(words)].sort((a, b) => b.length - a.length);
  return longest.flatMap(patternsOf).slice(0, 32);
}

export function mentions(text, query) {
  return patterns(query).some((pattern) => new RegExp(pattern, "iu").test(unaccented(text)));
}

/** The mark to scroll to gets the class `best`. Headings and controls are left alone. */
export function highlight(root, query) {
  const groups = patterns(query).map((pattern) => `(${pattern})`);
  if (!groups.length) return root;
  const [wanted, texts] = [new RegExp(groups.join("|"), "giu"), []];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) texts.push(walker.currentNode);
  let best;
  for (const text of texts) {
    if (text.parentElement.closest(".speaker, .gist, button")) continue;
    const [pieces, counts] = [new DocumentFragment(), []];
    let end = 0;
    for (const match of unaccented(text.data).matchAll(wanted)) {
      const rank = match.findLastIndex(Boolean);
      counts[rank] = (counts[rank] ?? 0) + 1;
      if (counts[rank] > MARKS) continue;
      const mark = el("mark", text.data.slice(match.index, match.index + match[0].length));
      pieces.append(text.data.slice(end, match.index), mark);
      end = match.index + match[0].length;
      if (!best || rank < best.rank) best = { mark, rank };
    }
    if (end) text.replaceWith(pieces, text.data.slice(end));
  }
  best?.mark.classList.add("best");
  return root;
}
