/** Finds what the transport needs on disk. Paths are relative to the built `transport.js`. */
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { Application } from "express";
import { failure } from "../server/model/report.js";

/** As Yarn's Plug'n'Play writes them. Without them a gateway finds neither its program nor `ws`. */
const YARN_HOOKS = /--(?:require|experimental-loader)[ =](?:"[^"]*\.pnp\.[\w.]+"|[^\s"]*\.pnp\.[\w.]+)/g;

function resolvePeer(name: string, purpose: string): string {
  try {
    return createRequire(import.meta.url).resolve(name);
  } catch {
    throw failure(`GatewayTransport needs the package "${name}" ${purpose}. Run: npm install ${name}`);
  }
}

export function findGatewayProgram(): string {
  // In a bundle, the URL is the bundle's own or is missing.
  const folder = import.meta.url?.match(/^(file:.*\/dist\/(?:esm|cjs)\/)transport\.js(?:\?|$)/)?.[1];
  const path = folder && fileURLToPath(`${folder}gateway.js`);
  if (!path || !existsSync(path)) {
    throw failure(
      "GatewayTransport cannot find gateway.js, which it runs from its package's folder. " +
        'If you bundle the server, keep "colyseus-interest" external.',
    );
  }
  resolvePeer("ws", "for its sockets");
  return path;
}

/** The server's Node options are not for a gateway: an agent or a debugger would start again, and claim the same port. */
export function gatewayEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: process.env.NODE_OPTIONS?.match(YARN_HOOKS)?.join(" ") };
}

/** Loaded on demand, and synchronously because Colyseus does not always await it. */
export function createExpressApp(): Application {
  return createRequire(import.meta.url)(resolvePeer("express", "for the server's express option"))();
}
