// A global, so that every kind of client can load this file. It walks from one unit to the other and tells what it saw.
globalThis.play = async (Colyseus, { registerInterest, interestOf }, port) => {
  registerInterest(Colyseus);
  const room = await new Colyseus.Client(`ws://127.0.0.1:${port}`).create("world");
  const interest = interestOf(room);
  const callbacks = Colyseus.Callbacks.get(room);
  const events = [];
  await new Promise((resolve) => {
    callbacks.onRemove("units", (unit, key) => events.push(`${key} ${interest.removalReason(unit)}`));
    callbacks.onAdd("units", (unit, key) => {
      if (key !== room.sessionId) events.push(`${key} at ${unit.x}`);
      if (key === "near") room.send("move", 500);
      if (key === "far") resolve();
    });
  });
  await room.leave();
  return events.join(", ");
};
