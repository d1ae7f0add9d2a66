import { inspector } from "colyseus-interest/inspector";
import type { Application, Request } from "express";

function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|::1|\[::1\])$/.test(host);
}

/** It shows where everyone is, and the example has no accounts, so only this machine may look. Returns whether it can. */
export function mountInspector(app: Application, host: string): boolean {
  if (!isLoopback(host)) return false;
  // A tunnel or a foreign domain can lead to loopback too.
  const authorize = (request: Request): boolean => isLoopback(request.hostname) && !request.get("x-forwarded-for");
  app.use("/interest", inspector({ authorize }));
  return true;
}
