import { LayerNames } from "./layers.js";
import {
  type Answer,
  type ClientAnswer,
  type ClientRow,
  type EntityAnswer,
  MAX_CLIENTS,
  MAX_MATCHES,
  MAX_SHAPES,
  type Question,
} from "./protocol.js";
import { Recorder } from "./recorder.js";
import type { Source, SourceClient } from "./source.js";
import { survey } from "./survey.js";
import { describeTraffic } from "./traffic.js";

/** By session id, so that rows keep their places. The chosen client is always among them. */
function listClients(rows: ClientRow[], { sessionId, clientFilter = "", onlyTroubled }: Question): ClientRow[] {
  const byId = (a: ClientRow, b: ClientRow): number => (a.sessionId < b.sessionId ? -1 : 1);
  const chosen = rows.filter((row) => row.sessionId === sessionId);
  const part = clientFilter.trim();
  const others = rows.filter(
    (row) => row !== chosen[0] && row.sessionId.includes(part) && (!onlyTroubled || row.troubles.length > 0),
  );
  return [...chosen, ...others.sort(byId)].slice(0, MAX_CLIENTS).sort(byId);
}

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
    const slots = question.entity === undefined ? [] : source.find(question.entity);
    return {
      stateNumber: source.stateNumber,
      patches: source.patches,
      entities: source.entityCount,
      clientCount: rows.length,
      troubledCount: rows.filter(({ troubles }) => troubles.length > 0).length,
      clients: listClients(rows, question),
      map: survey(source, this.layerNames, question, client),
      client: client && this.describeClient(client, question),
      matches: slots.slice(0, MAX_MATCHES).map((slot) => this.describeEntity(slot, client, question)),
      matchCount: slots.length,
      history: recorder.history(client),
      traffic: describeTraffic(source, recorder.recent()),
    };
  }

  private describeClient(client: SourceClient, question: Question): ClientAnswer {
    const { layer } = question;
    const eyes = this.source.eyesOf(client, question);
    const layerIds = eyes.map((eye) => (eye.layer == null ? undefined : this.layerNames.of(eye.layer).id));
    const shown = eyes.filter((_, i) => layer === undefined || (layerIds[i] ?? layer) === layer);
    const { viewer, view } = client;
    return {
      sessionId: viewer.sessionId,
      inView: view.known.length,
      kept: view.shelf?.count ?? 0,
      seesAll: view.source.seeAll,
      mirrors: view.source === viewer ? undefined : view.source.sessionId,
      layer: layerIds[0],
      outlines: shown.flatMap(({ outlines }) => outlines).slice(0, MAX_SHAPES),
    };
  }

  private describeEntity(slot: number, client: SourceClient | undefined, { usesDepth }: Question): EntityAnswer {
    const { source } = this;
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
      ghostOf: source.ghostOf(slot),
      rules: source.rulesOf(slot),
      explanation: explanation && {
        ...explanation,
        distance: isOnMap && Number.isFinite(distance) ? distance : undefined,
      },
    };
  }
}
