import type { InterestClient } from "../server/colyseus/room/room.js";
import type { SeamZone } from "../server/room/seam.js";
import { Probe } from "./probe.js";
import type { Answer, Question } from "./protocol.js";
import { type Patcher, Source } from "./source.js";

/** A page asks several times a second, so a room that has not been asked for this long has no page. */
const IDLE_MS = 3000;

/** A room's end of the inspector. Every serializer has one, so that a process need not import the inspector. */
export class Inspection {
  private open: { patcher: Patcher; probe: Probe } | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly zone: () => SeamZone | undefined) {}

  /** Without a question, says whether there is a state to ask about. */
  answer(patcher: Patcher | undefined, question: Question | undefined): Answer | boolean {
    if (!patcher || !question) return !!patcher;
    if (this.open?.patcher !== patcher) this.close();
    this.open ??= { patcher, probe: new Probe(new Source(patcher, this.zone)) };
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.close(), IDLE_MS).unref();
    return this.open.probe.answer(question);
  }

  close(): void {
    clearTimeout(this.timer);
    this.open?.probe.recorder.tap.set([]);
    this.open = undefined;
  }

  /** The messages of `onJoin` go out right after a client's full state, before any patch. */
  greet(client: InterestClient): void {
    this.open?.probe.recorder.tap.add(client);
  }

  /** Runs a patch, and records it if a page is open. */
  watch(patcher: Patcher, patch: () => boolean): boolean {
    return this.open?.patcher === patcher ? this.open.probe.recorder.record(patch) : patch();
  }
}
