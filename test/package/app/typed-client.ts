import * as Colyseus from "@colyseus/sdk";
import { type Interest, interestOf, registerInterest } from "colyseus-interest/client";

async function main(): Promise<void> {
  registerInterest(Colyseus);
  const room = await new Colyseus.Client(`ws://127.0.0.1:${process.env.PORT}`).create("world");
  const interest: Interest = interestOf(room);
  const settled = (): Promise<void> => new Promise((resolve) => interest.onSettled(resolve));
  // @ts-expect-error The types are real, not `any`.
  interest.radius satisfies string;

  await settled();
  const near: { x: number } = room.state.units.get("near");
  const events = [`near at ${near.x}`];
  Colyseus.getStateCallbacks(room)(room.state).units.onRemove((unit: object, key: string) => {
    events.push(`${key} ${interest.removalReason(unit)}`);
  });
  room.send("move", 500);
  // Until the jump arrives, the view counts as settled.
  await new Promise((resolve) => Colyseus.getStateCallbacks(room)(room.state).units.onRemove(resolve));
  await settled();
  console.log([...events, `far at ${room.state.units.get("far").x}`].join(", "));
  await room.leave();
}

main();
