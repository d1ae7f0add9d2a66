/** A client that gets everything has each entity as of the last patch, so its rows in step need no commit. */
import { type EntityTable, Hot, Row } from "../capture/entity-table.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import { type KnownList, LONG_AGO, Pair, State } from "../visibility/known-list.js";

function isImplied(known: KnownList, row: number): boolean {
  return known.impliesVersions && (known.get(row, Pair.State) & State.NextKeyMask) === DeltaKey.InStep;
}

/** Writes into the row what the client had before this patch. Call it once the patch is sealed. */
export function spellOut(table: EntityTable, known: KnownList, row: number, tick: number): void {
  if (!isImplied(known, row)) return;
  const { hot, rows, forced } = table;
  const { pairs } = known;
  const at = row * Pair.Stride;
  const slot = pairs[at];
  const hasChanged = rows[slot * Row.Stride + Row.ChangedIn] === tick;
  const gap = !hasChanged ? 0 : forced.size > 0 && forced.has(slot) ? LONG_AGO : 1;
  const sentAt = rows[slot * Row.Stride + (hasChanged ? Row.FormerlyChangedIn : Row.ChangedIn)];
  pairs[at + Pair.Version] = hot[slot * Hot.Stride] - gap;
  if (sentAt > pairs[at + Pair.SentAt]) pairs[at + Pair.SentAt] = sentAt;
}

/** For a client that may not get all of this patch. */
export function spellOutAll(table: EntityTable, known: KnownList, tick: number): void {
  for (let row = 0; known.impliesVersions && row < known.length; row++) spellOut(table, known, row, tick);
  known.impliesVersions = false;
}

/** Between patches: the last one that sent anything of the row's entity. */
export function lastSentAt({ rows }: EntityTable, known: KnownList, row: number): number {
  const implied = isImplied(known, row) ? rows[known.slot(row) * Row.Stride + Row.ChangedIn] : -1;
  return Math.max(known.get(row, Pair.SentAt), implied);
}
