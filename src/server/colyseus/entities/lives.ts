/** Games reuse instances. What was meant for one entity must not pass to the next that has its instance. */

import type { Tree } from "../../model/handles.js";
import { instanceOf, isAttached, treeOf } from "../schema/instances.js";
import { entitiesOf, firstTwin, mirrors } from "./twins.js";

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

/** The one record of which entities were deleted. It goes by the host's objects, so that it outlives nodes and states. */
export class Deletions {
  /** Each instance that was deleted as an entity, with true until it has moved somewhere else. */
  private readonly deleted = new WeakMap<Tree, boolean>();
  /** Those of this patch whose life has been asked for, each with the host's id for it at that time. */
  private readonly removed = new Map<object, number>();

  note(tree: Tree, hostId: number): void {
    const instance = instanceOf(tree);
    this.deleted.set(tree, true);
    if (histories.has(instance) && !this.removed.has(instance)) this.removed.set(instance, hostId);
  }

  /** For an instance that has become an entity, or ordinary data. */
  noteMoved(tree: Tree): void {
    if (this.deleted.has(tree)) this.deleted.set(tree, false);
  }

  isDeleted(tree: Tree): boolean {
    return !!this.deleted.get(tree);
  }

  wasEntity(tree: Tree): boolean {
    return this.deleted.has(tree);
  }

  /** Until the patch is over, one that is nowhere may still be moving. A pool gives an instance's next life another id. */
  endLives(owner: object, isPatchOver: boolean): void {
    if (this.removed.size === 0) return;
    for (const [instance, hostId] of this.removed) {
      const entities = entitiesOf(owner, instance);
      if (entities.length === 0 && !isPatchOver) continue;
      const history = histories.get(instance) as History;
      if (!entities.some(({ branch }) => branch.root.hostId === hostId)) history.deaths++;
      if (history.next) history.next.deathsBefore = history.deaths;
      history.next = undefined;
      this.removed.delete(instance);
    }
  }
}
