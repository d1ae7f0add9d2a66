let line;
let folder;

export function initialize(data) {
  ({ line, folder } = data);
}

export function resolve(specifier, context, next) {
  const isOurs = !context.parentURL?.includes("/node_modules/");
  if (folder === "0.18" || !isOurs || !specifier.startsWith("@colyseus/")) return next(specifier, context);
  const parentURL = new URL(`./${folder}/package.json`, import.meta.url).href;
  return next(line === "0.16" && specifier === "@colyseus/sdk" ? "colyseus.js" : specifier, { ...context, parentURL });
}
