// Runs the given module's top-level code, then exits, since its connection would keep the process alive.
import { pathToFileURL } from "node:url";

await import(pathToFileURL(process.argv[2]).href);
process.exit();
