// Preloaded with --import. With COLYSEUS_LINE set, the project's own imports of Colyseus get that line's packages.
import { register } from "node:module";

register("./line-hooks.mjs", import.meta.url, { data: process.env.COLYSEUS_LINE ?? "0.18" });
