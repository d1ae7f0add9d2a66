/** The last steps of a scan: what leaves, what lingers, and what may enter. */

import { type KnownList, Pair, State, WALL_GRACE } from "../baselines/known-list.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";

/** Without `forgets`, this is no patch for a scan, and only what is forbidden leaves. */
export function findLeaving(
  view: ClientView,
  sighting: Sighting,
  settings: InterestSettings,
  rules: Rules,
  forgets: boolean,
): void {
  const { known } = view;
  const { length, pairs } = known;
  const { verdicts, leaving } = sighting;
  // `configure` may just have taken the filters away, and the counts must not wait for their return.
  const lingers = forgets && (!!settings.cone || !!settings.walls || view.hasNewRadius);
  for (let row = 0; row < length; row++) {
    if (!lingers) while (row < length && verdicts[row] <= Verdict.InRange) row++;
    if (row === length) break;
    const isSeen = verdicts[row] <= Verdict.InRange;
    if (isSeen && pairs[(row << 2) | Pair.State] >>> State.LingerShift === 0) continue;
    const stays = lingers
      ? countLingering(known, row, sighting, settings)
      : !forgets && rules.forbid(view, known.slot(row)) === undefined;
    if (isSeen) continue;
    if (stays) verdicts[row] = Verdict.Lingering;
    else leaving.push(row);
  }
}

/** Returns whether the row lingers in view. One whose values a wall stops leaves with that verdict. */
function countLingering(
  known: KnownList,
  row: number,
  { verdicts, lingering, evicted }: Sighting,
  { forgetEvery, linger }: InterestSettings,
): boolean {
  const before = known.get(row, Pair.State) >>> State.LingerShift;
  // Nothing may tell what has become of it since, not even that it has gone out of range or been deleted.
  if (before === State.WalledOff && verdicts[row] > Verdict.NoLineOfSight) {
    verdicts[row] = Verdict.NoLineOfSight;
    evicted.add(row);
  }
  const isWalled = verdicts[row] === Verdict.NoLineOfSight;
  const isCovered = isWalled || verdicts[row] === Verdict.OutsideFieldOfView;
  const patches = isCovered ? Math.min(known.lingeredFor(row) + forgetEvery, State.MaxLinger) : 0;
  const count = isWalled && patches === WALL_GRACE ? State.WalledOff : patches;
  if (count !== before) lingering.push(row);
  if (count !== before) lingering.push(count);
  return isCovered && patches <= linger && !(isWalled && patches > WALL_GRACE);
}

export function findEntering({ verdicts, knownCount, survivorsEnd, count, urgent, candidates }: Sighting): void {
  for (let row = knownCount; row < count; row++) {
    const verdict = verdicts[row];
    if (verdict > Verdict.Far) continue;
    (row < survivorsEnd || verdict === Verdict.Followed || verdict === Verdict.Required ? urgent : candidates).push(
      row,
    );
  }
}

/** For the steps after a scan, which give some of its rows other verdicts. */
export function listLeaving({ verdicts, knownCount, leaving }: Sighting): void {
  leaving.length = 0;
  for (let row = 0; row < knownCount; row++) if (verdicts[row] > Verdict.Remembered) leaving.push(row);
}
