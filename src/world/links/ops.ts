/** What zones tell each other. */
import type { Snapshot } from "../host/snapshots.js";

export interface Identity {
  uid: string;
  collection: number;
  key: string;
  term: number;
  snapshot: Snapshot;
}

/** An entity that enters a band, or of which more than the lanes has changed. Frames know it by its number. */
export interface Entry extends Identity {
  number: number;
  layout: number;
}

export interface Frame {
  entries: Entry[];
  /** Those that have changed, the entries included, and their lanes. */
  numbers: Uint8Array;
  lanes: Uint8Array;
}

export interface Handoff extends Identity {
  packed: unknown;
}

export interface Session {
  sessionId: string;
  attempt: number;
  /** `auth`, `userData` and the viewer's settings. */
  luggage: unknown;
  /** The uids of what its client has. */
  known: string[];
  /** By zone: the serial of the last event that it was there for. */
  heard: Map<number, number>;
}

export interface ForwardedEvent {
  serial: number;
  /** Undefined for a snap. */
  type: string | number | undefined;
  payload: unknown;
  /** A deleted one comes with its last values. */
  subjects: (string | Identity | undefined)[];
  sound:
    | { x: number; y: number; z: number | undefined; layer: unknown; radius: number; everyLayer: boolean }
    | undefined;
  except: string[];
}

export type Op =
  | ({ is: "frame" } & Frame)
  | { is: "event"; event: ForwardedEvent }
  | { is: "left"; numbers: number[] }
  | { is: "moved"; number: number; to: number }
  | { is: "again"; numbers: number[] }
  | { is: "deleted"; uid: string }
  | { is: "handoff"; entities: Handoff[]; session: Session | undefined }
  | { is: "call"; uid: string; type: string; payload: unknown }
  | { is: "invite" | "cancel"; sessionId: string; attempt: number }
  | { is: "seat"; sessionId: string; attempt: number; seat: object | undefined };
