import { QUESTION_PARAMETER } from "../protocol.js";

const TIMEOUT_MS = 10_000;

/** Asks the page's own address, and keeps its query, which may hold a token for `authorize`. */
export async function ask<Reply>(question: string): Promise<Reply> {
  const url = new URL(location.pathname + location.search, location.origin);
  url.searchParams.set(QUESTION_PARAMETER, question);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isOurs ? await response.text() : `The server answers with status ${response.status}.`);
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
