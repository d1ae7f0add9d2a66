import { createHash } from "node:crypto";

/** The build puts src/inspector/page/ here, so that a server which is bundled in turn needs no files. */
declare const INSPECTOR_PAGE: { html: string; script: string; style: string };
const { html, script, style } = INSPECTOR_PAGE;

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

export const PAGE: string = html
  .replace("</body>", () => `<script>${script}</script></body>`)
  .replace("</head>", () => `<style>${style}</style></head>`);

export const PAGE_POLICY: string = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "img-src data:",
  "connect-src 'self'",
  "frame-ancestors 'self'",
].join("; ");
