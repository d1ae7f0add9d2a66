/**
 * This folder owns the inspector's HTTP handler, and its end in each room. It takes the page's questions. It gives the
 * page, and JSON about the last patch that holds no field's value.
 */

import type { IncomingMessage, ServerResponse } from "node:http";
import type { HostObject } from "../server/colyseus/schema/instances.js";
import { failure, Reporter, show } from "../server/model/report.js";
import { PAGE, PAGE_POLICY } from "./assets.js";
import { QUESTION_PARAMETER } from "./protocol.js";
import { readQuestion } from "./question.js";
import { Refusal } from "./refusal.js";
import { askRoom, listRooms } from "./rooms.js";

export interface InspectorOptions {
  /** Asked on every request, which is your framework's own. Only `true` lets it through. */
  authorize(request: HostObject): boolean | Promise<boolean>;
}

/** A request handler that serves a live view of every room's interest. Mount it with `app.use(path, handler)`. */
export function inspector(
  options: InspectorOptions,
): (request: IncomingMessage, response: ServerResponse) => Promise<void> {
  if (typeof options?.authorize !== "function") {
    throw failure(
      `the inspector's option authorize is ${show(options?.authorize)}. ` +
        "It shows where every player is, so pass a function (request) => boolean that says who may look.",
    );
  }
  const reporter = new Reporter();

  async function isAuthorized(request: IncomingMessage): Promise<boolean> {
    try {
      const answer: unknown = await options.authorize(request);
      if (answer && answer !== true) {
        reporter.once(`the inspector refused a request, because authorize gave a ${typeof answer}. Return true.`);
      }
      return answer === true;
    } catch (cause) {
      reporter.once("the inspector refused a request, because authorize threw.", cause);
      return false;
    }
  }

  return async (request, response) => {
    try {
      if (!(await isAuthorized(request))) throw new Refusal(403, "You are not authorized to use the inspector.");
      await serve(request, response);
    } catch (cause) {
      if (cause instanceof Refusal) return send(response, cause.status, "text/plain", cause.message);
      reporter.once("the inspector could not answer a request.", cause);
      send(response, 500, "text/plain", "The inspector failed. The server's log has the cause.");
    }
  };
}

/** The page and its data share one address, so the handler need not know where it is mounted. */
async function serve({ method, url = "" }: IncomingMessage, response: ServerResponse): Promise<void> {
  if (method !== "GET" && method !== "HEAD") {
    response.setHeader("Allow", "GET, HEAD");
    throw new Refusal(405, "The inspector only reads. Use GET.");
  }
  const text = new URLSearchParams(url.replace(/^[^?]*/, "")).get(QUESTION_PARAMETER);
  if (text === null) return send(response, 200, "text/html", PAGE);
  const answer = text === "rooms" ? await listRooms() : await askRoom(readQuestion(text));
  send(response, 200, "application/json", JSON.stringify(answer));
}

function send(response: ServerResponse, status: number, type: string, body: string): void {
  // `authorize` may have answered by itself, as with a redirect to a login page.
  if (response.headersSent) return;
  response.statusCode = status;
  response.setHeader("Content-Type", `${type}; charset=utf-8`);
  response.setHeader("Content-Security-Policy", PAGE_POLICY);
  response.setHeader("Cache-Control", "no-store");
  response.setHeader("Referrer-Policy", "no-referrer");
  response.setHeader("X-Content-Type-Options", "nosniff");
  // Colyseus lets any origin read its routes, with cookies.
  response.removeHeader("Access-Control-Allow-Origin");
  response.end(body);
}
