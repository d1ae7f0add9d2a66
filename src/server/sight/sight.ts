/**
 * This folder owns the See phase. It takes a client's view and known list, and the spatial index. It gives a sighting:
 * a verdict for each row, and what leaves and what may enter.
 */

import type { World } from "../model/world.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import type { Requirements } from "./requirements.js";
import { Retainer, retains } from "./retention/retainer.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Scanner } from "./scanner.js";
import type { Sighted, Sighting } from "./sighting.js";
import { findEntering, listLeaving } from "./turnover.js";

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
    this.retainer = retains(world.collections) ? new Retainer(world, settings, rules, sighting) : undefined;
  }

  see(view: ClientView): Sighted {
    const { retainer, requirements, sighting } = this;
    this.scanner.scan(view);
    retainer?.begin(view);
    if (requirements.exist) {
      do requirements.apply(view);
      while (retainer?.recallReturning(view));
      listLeaving(sighting);
    }
    retainer?.retain(view);
    findEntering(sighting);
    return sighting;
  }

  /** For a client that gets no frame: what it had in view after its last one. */
  replay({ known }: ClientView): Sighted {
    this.sighting.begin(known, Verdict.InRange);
    return this.sighting;
  }
}
