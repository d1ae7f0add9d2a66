/** Finds what the transport needs on disk. Paths are relative to the built `transport.js`. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { Application } from "express";
import { failure } from "../host/report.js";

function resolvePeer(name: string, purpose: string): string {
  try {
    return createRequire(import.meta.url).resolve(name);
  } catch {
    throw failure(`GatewayTransport needs the package "${name}" ${purpose}. Run: npm install ${name}`);
  }
}

export function findGatewayProgram(): string {
  const path = fileURLToPath(new URL("gateway.js", import.meta.url));
  if (!existsSync(path)) {
    throw failure(
      `GatewayTransport runs ${path}, which is missing. If you bundle the server, keep this package external.`,
    );
  }
  resolvePeer("ws", "for its sockets");
  return path;
}

/** Loaded on demand, and synchronously because Colyseus does not always await it. */
export function createExpressApp(): Application {
  return createRequire(import.meta.url)(resolvePeer("express", "for the server's express option"))();
}
