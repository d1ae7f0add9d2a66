/** Games reuse instances. What was meant for one entity must not pass to the next that has its instance. */

import { isAttached, treeOf } from "../host/instances.js";
import type { Entity } from "./nodes.js";
import { firstTwin, mirrors } from "./twins.js";

interface History {
  deaths: number;
  /** Asked for after a deletion that has yet to be counted. */
  next: Life | undefined;
}

/** Only of instances whose life has been asked for. */
const histories = new WeakMap<object, History>();

/** One stay of an instance in the filtered collections. A move within a patch does not end it. */
export class Life {
  constructor(
    private readonly history: History,
    public deathsBefore: number,
  ) {}

  get isOver(): boolean {
    return this.history.deaths > this.deathsBefore;
  }
}

/** The instance's present life, or its next if it is no entity at the moment. */
export function lifeOf(instance: object): Life {
  const history = histories.get(instance) ?? { deaths: 0, next: undefined };
  histories.set(instance, history);
  const tree = treeOf(instance);
  const node = firstTwin(tree);
  const life = new Life(history, history.deaths);
  if (!node?.branch?.entity?.isAlive || (isAttached(tree) && mirrors(node, tree))) return life;
  history.next ??= life;
  return history.next;
}

/** Ends the lives of deleted entities, whether or not any client is looking through them. */
export class Deaths {
  /** The instances that have lost a place in this patch, each with the host's id for it at that time. */
  private removed = new Map<object, number>();

  constructor(private readonly entitiesOf: (instance: object) => Entity[]) {}

  /** The former state's entities are removed after this call, and some may live on. */
  inherit(former: Deaths): void {
    this.removed = former.removed;
  }

  note(instance: object, hostId: number): void {
    if (histories.has(instance) && !this.removed.has(instance)) this.removed.set(instance, hostId);
  }

  /** Until the patch is over, one that is nowhere may still be moving. A pool gives an instance's next life another id. */
  count(isPatchOver: boolean): void {
    if (this.removed.size === 0) return;
    for (const [instance, hostId] of this.removed) {
      const entities = this.entitiesOf(instance);
      if (entities.length === 0 && !isPatchOver) continue;
      const history = histories.get(instance) as History;
      if (!entities.some(({ branch }) => branch.root.hostId === hostId)) history.deaths++;
      if (history.next) history.next.deathsBefore = history.deaths;
      history.next = undefined;
      this.removed.delete(instance);
    }
  }
}
