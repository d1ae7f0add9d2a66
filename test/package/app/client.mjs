import * as Colyseus from "@colyseus/sdk";
import * as Interest from "colyseus-interest/client";
import "./play.js";

console.log(await play(Colyseus, Interest, process.env.PORT));
