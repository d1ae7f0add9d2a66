/**
 * This folder owns the See phase. It takes a client's view and known list, and the spatial index. It gives a sighting:
 * a verdict for each row, and what leaves and what may enter.
 */

import type { World } from "../model/world.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import type { Requirements } from "./requirements.js";
import { prepareRetention, Retainer } from "./retention/retainer.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Scanner } from "./scanner.js";
import type { Sighted, Sighting } from "./sighting.js";
import { findEntering, listLeaving } from "./turnover.js";

/** The See phase. Each call overwrites the last one's sighting. */
export class Sight {
  /** Only in a room that has had `everywhere`, `remember` or walls. */
  retainer: Retainer | undefined = undefined;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    private readonly scanner: Scanner,
    private readonly requirements: Requirements,
  ) {}

  /** Call at first, and when the settings have changed. */
  adapt(): void {
    const { world, settings } = this;
    if (prepareRetention(world.collections, settings))
      this.retainer ??= new Retainer(world, settings, this.rules, this.sighting);
    this.retainer?.adapt();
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
    if (view.unseenEnds) {
      for (const slot of view.unseenEnds) sighting.evicted.add(sighting.rowOf(slot));
      view.unseenEnds = undefined;
    }
    findEntering(sighting);
    return sighting;
  }

  /** For a client that gets no frame: what it had in view after its last one. */
  replay({ known }: ClientView): Sighted {
    this.sighting.begin(known, Verdict.InRange);
    return this.sighting;
  }
}
