// Preloaded with --import. With COLYSEUS_LINE set, the project's own imports of Colyseus get that line's packages.
import { register } from "node:module";

const line = process.env.COLYSEUS_LINE ?? "0.18";
const folder = process.env.COLYSEUS_OLDEST ? `oldest/${line}` : line;
register("./line-hooks.mjs", import.meta.url, { data: { line, folder } });
