// Reads the manual: its TypeScript blocks, links and anchors.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../package/processes.js";

const FENCE = /^([ \t]*)(`{3,}|~{3,})[ \t]*(\w*)[^\n]*\n([\s\S]*?)^[ \t]*\2[ \t]*$/gm;
const COMMENTS_AT_END = /(?:<!--(?:(?!-->).)*-->\s*)+$/;
/** Inline links and images, reference definitions, and HTML attributes. */
const LINK = /\]\(<?([^)\s>]+)|^ {0,3}\[[^\]^]+\]:\s*<?([^\s>]+)|\b(?:href|src)="([^"]+)"/gm;

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((file) => file.endsWith(".md"))
    .map((file) => `docs/${file}`),
];

const read = (page) => readFileSync(join(ROOT, page), "utf8").replaceAll("\r\n", "\n");
const proseOf = (page) => read(page).replace(FENCE, "");

export function snippetsOf(page) {
  const text = read(page);
  const blocks = [...text.matchAll(FENCE)].filter(([, , , language]) => ["ts", "tsx", "typescript"].includes(language));
  return blocks.map(({ 1: indent, 4: code, index }) => {
    const before = text.slice(0, index);
    const line = before.split("\n").length;
    const comments = before.match(COMMENTS_AT_END)?.[0] ?? "";
    return {
      place: `${page}:${line}`,
      file: comments.match(/<!--\s*file:\s*(\S+?)\s*-->/)?.[1] ?? `${page.replaceAll("/", "-")}-${line}.ts`,
      isClient: /<!--\s*client\s*-->/.test(comments),
      // The padding makes the line numbers in errors those of the page.
      code: "\n".repeat(line) + code.replace(new RegExp(`^${indent}`, "gm"), ""),
    };
  });
}

export function relativeLinksOf(page) {
  const matches = proseOf(page)
    .replace(/(`+).+?\1/g, "code")
    .matchAll(LINK);
  const links = [...matches].map(([, inline, reference, html]) => inline ?? reference ?? html);
  return links.filter((link) => !/^([a-z][a-z+.-]*:|\/\/)/i.test(link));
}

/** As GitHub makes them: a repeated heading gets a number. */
export function anchorsOf(page) {
  const prose = proseOf(page);
  const anchors = new Set([...prose.matchAll(/<[^>]*\b(?:id|name)="([^"]+)"/g)].map(([, id]) => id));
  for (const [, heading] of prose.matchAll(/^#{1,6} +(.+?)[ #]*$/gm)) {
    const slug = heading
      .replace(/\]\([^)]*\)/g, "")
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}
