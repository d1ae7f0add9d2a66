import { cleanName } from "../example-server/shared/names.js";
import { ZONES, type Zone } from "../example-server/shared/protocol.js";

const STORAGE_KEY = "session";

/** What outlives a connection and a reload. */
export interface Session {
  /** The secret under which the server keeps this player's hero. */
  ticket: string;
  name: string;
  zone: Zone;
  /** Whether the ticket has had a hero, so that the server can say if it is lost. */
  isReturning: boolean;
}

function newSession(): Session {
  // `randomUUID` is missing on plain HTTP, which is how a phone on the same network gets here.
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const name = cleanName(new URLSearchParams(location.search).get("name") ?? "");
  return {
    ticket: bytes.map((byte) => byte.toString(16).padStart(2, "0")).join(""),
    name: name || `Wanderer ${Math.ceil(Math.random() * 99)}`,
    zone: ZONES[0],
    isReturning: false,
  };
}

/** It is stored only while the page is away: a duplicated tab copies the storage, and must be a new player. */
export function openSession(): Session {
  const session = newSession();
  try {
    Object.assign(session, JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}"));
    addEventListener("pageshow", () => sessionStorage.removeItem(STORAGE_KEY));
    addEventListener("pagehide", () => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(session)));
  } catch {
    // Storage is blocked, so a reload starts afresh.
  }
  return session;
}
