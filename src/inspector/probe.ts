import { LayerNames } from "./layers.js";
import {
  type Answer,
  type ClientAnswer,
  type EntityAnswer,
  type FieldRow,
  MAX_CLIENTS,
  MAX_SHAPES,
  type Question,
} from "./protocol.js";
import { Recorder } from "./recorder.js";
import type { Source, SourceClient } from "./source.js";
import { survey } from "./survey.js";

/** Answers the inspector about one state. It exists only while a page keeps asking. */
export class Probe {
  readonly recorder: Recorder;
  private readonly layerNames: LayerNames;

  constructor(private readonly source: Source) {
    this.recorder = new Recorder(source);
    this.layerNames = new LayerNames(source.hasPrivateLayers);
  }

  answer(question: Question): Answer {
    const { source, recorder } = this;
    this.layerNames.startAnswer();
    const clients = source.clients();
    const client = clients.find(({ viewer }) => viewer.sessionId === question.sessionId);
    const rows = clients.map((each) => recorder.row(each));
    const fields = recorder.fields();
    return {
      stateNumber: source.stateNumber,
      patches: source.patches,
      entities: source.entityCount,
      clientCount: rows.length,
      troubledCount: rows.filter(({ troubles }) => troubles.length > 0).length,
      clients: rows
        .filter(({ sessionId }) => sessionId.includes(question.clientFilter ?? ""))
        .sort((a, b) => Math.sign(b.troubles.length) - Math.sign(a.troubles.length))
        .slice(0, MAX_CLIENTS),
      map: survey(source, this.layerNames, question, client),
      client: client && this.describeClient(client, question),
      entity: this.describeEntity(client, question),
      history: recorder.history(client),
      fields,
      unrounded: this.dearestUnrounded(fields),
    };
  }

  private describeClient(client: SourceClient, question: Question): ClientAnswer {
    const { layer } = question;
    const eyes = this.source.eyesOf(client, question);
    const layerIds = eyes.map((eye) => (eye.layer == null ? undefined : this.layerNames.of(eye.layer).id));
    const shown = eyes.filter((_, i) => layer === undefined || (layerIds[i] ?? layer) === layer);
    return {
      sessionId: client.viewer.sessionId,
      known: client.stats.known,
      seesAll: client.view.source.seeAll,
      layer: layerIds[0],
      outlines: shown.flatMap(({ outlines }) => outlines).slice(0, MAX_SHAPES),
    };
  }

  private describeEntity(client: SourceClient | undefined, { entity, usesDepth }: Question): EntityAnswer | undefined {
    const { source } = this;
    const slot = entity === undefined ? -1 : source.find(entity);
    if (slot < 0) return undefined;
    const x = source.coordinate(slot, 0);
    const isOnMap = !Number.isNaN(x) && !source.hasPrivatePlace(slot);
    const layer = source.layerOf(slot);
    const explanation = client?.viewer.explain(source.instanceOf(slot));
    const distance = explanation?.distance;
    return {
      id: source.idOf(slot),
      key: source.keyOf(slot),
      className: source.classNameOf(slot),
      collection: source.collections[source.collectionOf(slot)],
      place: isOnMap ? [x, source.coordinate(slot, usesDepth ? 2 : 1)] : undefined,
      layer: isOnMap && layer !== undefined ? this.layerNames.of(layer) : undefined,
      explanation: explanation && {
        ...explanation,
        distance: isOnMap && Number.isFinite(distance) ? distance : undefined,
      },
    };
  }

  private dearestUnrounded(fields: readonly FieldRow[]): Answer["unrounded"] {
    const unrounded = this.source.unroundedFields();
    for (const row of fields) {
      const option = unrounded.get(`${row.className}.${row.field}`);
      if (option) return { ...row, ...option };
    }
    return undefined;
  }
}
