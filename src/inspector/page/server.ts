import { QUESTION_PARAMETER } from "../protocol.js";

const TIMEOUT_MS = 10_000;

/** A question that got no answer. The status is 0 if the server said nothing. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Asks the page's own address, and keeps its query, which may hold a token for `authorize`. */
export async function ask<Reply>(question: string): Promise<Reply> {
  const url = new URL(location.pathname + location.search, location.origin);
  url.searchParams.set(QUESTION_PARAMETER, question);
  const silence = (): never => {
    throw new Failure(0, "The server does not answer. The page keeps trying.");
  };
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(silence);
  const { ok, status, headers } = response;
  const text = await response.text().catch(silence);
  const hasType = (type: string): boolean => !!headers.get("Content-Type")?.startsWith(type);
  if (ok && hasType("application/json")) return JSON.parse(text);
  if (ok) throw new Failure(403, "The server answers with another page, as after a logout. Reload this one.");
  throw new Failure(status, hasType("text/plain") ? text : `The server answers with status ${status}.`);
}

/** Runs one step at a time, and none in a hidden tab. The returned function brings the next step forward. */
export function repeat(step: () => Promise<void>, pauseMs: () => number): () => void {
  let isWanted = false;
  let wake = (): void => {};
  void (async () => {
    for (;;) {
      isWanted = false;
      if (!document.hidden) await step();
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, isWanted ? 0 : pauseMs());
      });
    }
  })();
  return () => {
    isWanted = true;
    wake();
  };
}
