/** Makes the tables of bytes, and finds the changes that would save enough to be worth naming. */
import { type Advice, MAX_MESSAGES, type MessageRow, type Traffic } from "./protocol.js";
import { type Recent, sumOf } from "./recorder.js";
import type { Source } from "./source.js";

/** Advice is about at least this share of all bytes, and this many bytes a patch. */
const MIN_SHARE = 0.1;
const MIN_BYTES = 2;

const byBytes = (a: { bytes: number }, b: { bytes: number }): number => b.bytes - a.bytes;
const bytesOf = (rows: readonly MessageRow[]): number => sumOf(rows, ({ bytes }) => bytes);

export function describeTraffic(source: Source, recent: Recent): Traffic {
  const messages = [...recent.messages].sort(byBytes);
  const fields = Object.entries(recent.fields.bytesByClass()).flatMap(([className, own]) =>
    Object.entries(own).map(([field, bytes]) => ({ className, field, bytes })),
  );
  const least = Math.max(MIN_BYTES, MIN_SHARE * (recent.bytes + bytesOf(messages)));
  return {
    stateBytes: recent.bytes,
    joinBytes: recent.joinBytes,
    messages: messages.slice(0, MAX_MESSAGES),
    unlistedBytes: bytesOf(messages.slice(MAX_MESSAGES)),
    fields: fields.sort(byBytes),
    advice: [emitAdvice(source, recent, least), wireAdvice(source), precisionAdvice(source, recent, least)].filter(
      (advice) => !!advice,
    ),
  };
}

/** What the game sends with `send` is often for that client alone, so it is named only once it outweighs the state. */
function emitAdvice(source: Source, { messages, bytes: stateBytes }: Recent, least: number): Advice | undefined {
  const clients = source.clients();
  const own = messages.filter(({ sentBy }) => sentBy !== "emit");
  const large = own.filter(({ bytes }) => bytes >= least).sort(byBytes);
  const message = large.find(
    ({ sentBy, bytes }) => sentBy === "broadcast" || (clients.length > 1 && bytes > stateBytes),
  );
  const seenShare = sumOf(clients, ({ view }) => view.known.length) / (clients.length * source.entityCount) || 0;
  // Where everybody sees everything, an event reaches as many as a broadcast.
  if (!message || seenShare > 1 - MIN_SHARE) return undefined;
  return { kind: "emit", ...message, ownBytes: bytesOf(own), seenShare };
}

function wireAdvice(source: Source): Advice | undefined {
  const clients = source.clients().filter(({ stats }) => stats.wire === "schema").length;
  return clients > 0 && source.offersCompactWire ? { kind: "wire", clients } : undefined;
}

/** On the stock wire a rounded number is as long as any other. */
function precisionAdvice(source: Source, { fields }: Recent, least: number): Advice | undefined {
  if (source.clients().every(({ stats }) => stats.wire === "schema")) return undefined;
  const large: { label: string; bytes: number }[] = [];
  fields.addTo({ add: (label, bits) => void (bits / 8 >= least && large.push({ label, bytes: bits / 8 })) });
  for (const { label, bytes } of large.sort(byBytes)) {
    const field = source.unroundedField(label);
    if (field) return { kind: "precision", ...field, bytes };
  }
  return undefined;
}
