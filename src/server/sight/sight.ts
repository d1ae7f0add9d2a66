/**
 * This folder owns the See phase. It takes a client's view and known list, and the spatial index. It gives a sighting:
 * a verdict for each row, and what leaves and what may enter.
 */

import { Presence } from "../baselines/known-list.js";
import type { World } from "../model/world.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import type { Requirements } from "./requirements.js";
import { Retainer } from "./retention/retainer.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Scanner } from "./scanner.js";
import type { Sighted, Sighting } from "./sighting.js";
import { listLeaving } from "./turnover.js";

/** The See phase. Each call overwrites the last one's sighting. */
export class Sight {
  /** Only in a room with `everywhere` or `remember`. */
  readonly retainer: Retainer | undefined;

  constructor(
    world: World,
    settings: InterestSettings,
    rules: Rules,
    private readonly sighting: Sighting,
    private readonly scanner: Scanner,
    private readonly requirements: Requirements,
  ) {
    const retains = world.collections.some(({ everywhere, remember }) => everywhere || remember);
    this.retainer = retains ? new Retainer(world, settings, rules, sighting) : undefined;
  }

  see(view: ClientView): Sighted {
    const { retainer, requirements, sighting } = this;
    this.scanner.scan(view);
    retainer?.judgeReturns(view);
    if (requirements.exist) requirements.apply(view);
    retainer?.retain(view);
    if (retainer || requirements.exist) listLeaving(sighting);
    return sighting;
  }

  /** For a client that gets no frame: what it had after its last one. */
  recall({ known }: ClientView): Sighted {
    const { sighting } = this;
    sighting.begin(known, Verdict.InRange);
    for (let row = 0; this.retainer && row < known.length; row++) {
      if (!known.isInView(row))
        sighting.verdicts[row] = known.presence(row) === Presence.Far ? Verdict.Far : Verdict.Remembered;
    }
    return sighting;
  }
}
