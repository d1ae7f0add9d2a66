import type { ClientView } from "./client-view.js";
import { Pair, State } from "./known-list.js";
import type { Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import { Verdict } from "./verdicts.js";

export function findLeaving(
  view: ClientView,
  sighting: Sighting,
  settings: InterestSettings,
  rules: Rules,
  forgets: boolean,
): void {
  const { pairs, length } = view.known;
  const { verdicts, leaving } = sighting;
  const { cone, walls, forgetEvery, linger } = settings;
  // `configure` may just have taken both away, and the counts must not wait for their return.
  const lingers = forgets && (!!(cone || walls) || view.hasNewRadius);
  for (let row = 0; row < length; row++) {
    if (!lingers) while (row < length && verdicts[row] <= Verdict.InRange) row++;
    if (row === length) break;
    const verdict = verdicts[row];
    let stays = verdict <= Verdict.InRange;
    if (lingers) {
      const at = row * Pair.Stride + Pair.State;
      const mayLinger = verdict === Verdict.OutsideFieldOfView || verdict === Verdict.NoLineOfSight;
      const hidden = mayLinger ? Math.min((pairs[at] >>> State.LingerShift) + forgetEvery, State.MaxLinger) : 0;
      view.known.setPresence(row, 0, hidden);
      stays ||= mayLinger && hidden <= linger;
    } else if (!forgets) {
      stays = rules.forbid(view, pairs[row * Pair.Stride]) === undefined;
    }
    if (!stays) leaving.push(row);
    else if (verdict > Verdict.InRange) verdicts[row] = Verdict.Lingering;
  }
}

export function findEntering(sighting: Sighting): void {
  const { verdicts, knownCount, survivorsEnd, count, urgent, candidates } = sighting;
  for (let row = knownCount; row < count; row++) {
    if (verdicts[row] > Verdict.InRange) continue;
    if (row < survivorsEnd || verdicts[row] === Verdict.Followed) urgent.push(row);
    else {
      verdicts[row] = Verdict.Waiting;
      candidates.push(row);
    }
  }
}
