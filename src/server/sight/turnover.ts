/** The last steps of a scan: what leaves, what lingers, and what may enter. */

import { Pair, State } from "../baselines/known-list.js";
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
  const { length } = known;
  const { verdicts, leaving, lingering } = sighting;
  const { forgetEvery, linger } = settings;
  // `configure` may just have taken the filters away, and the counts must not wait for their return.
  const lingers = forgets && (rules.filters.shared.length > 0 || view.hasNewRadius);
  for (let row = 0; row < length; row++) {
    if (!lingers) while (row < length && verdicts[row] <= Verdict.InRange) row++;
    if (row === length) break;
    const verdict = verdicts[row];
    let stays = verdict <= Verdict.InRange;
    if (lingers) {
      const mayLinger = verdict > Verdict.Accompanying && verdict < Verdict.NotVisible;
      const before = known.get(row, Pair.State) >>> State.LingerShift;
      const patches = mayLinger ? Math.min(before + forgetEvery, State.MaxLinger) : 0;
      if (patches !== before) lingering.push(row);
      if (patches !== before) lingering.push(patches);
      stays ||= mayLinger && patches <= linger;
    } else if (!forgets) {
      stays = rules.forbid(view, known.slot(row)) === undefined;
    }
    if (!stays) leaving.push(row);
    else if (verdict > Verdict.InRange) verdicts[row] = Verdict.Lingering;
  }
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
