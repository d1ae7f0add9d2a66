import { SchemaSerializer } from "@colyseus/core";
import { connect } from "./bare.js";
import { sdk } from "./schemas.js";

/** The part of TestRoom that comparisons need, over Colyseus' own serializer. */
export class StockRoom {
  #serializer = new SchemaSerializer();
  #clients = [];

  constructor(public state) {
    this.#serializer.reset(state);
  }

  join(sessionId, view, onJoin) {
    const joined = connect(this.#serializer, sessionId, { view, onJoin, decoder: new sdk.SchemaSerializer() });
    this.#clients.push(joined.client);
    return joined;
  }

  /** What a client with this view would get if it joined now. */
  fullState(view) {
    return connect(this.#serializer, "visitor", { view, decoder: new sdk.SchemaSerializer() }).state;
  }

  patch() {
    this.#serializer.applyPatches(this.#clients, this.state);
  }
}
