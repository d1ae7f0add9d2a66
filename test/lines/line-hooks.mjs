let line;

export function initialize(data) {
  line = data;
}

export function resolve(specifier, context, next) {
  const isOurs = !context.parentURL?.includes("/node_modules/");
  if (line === "0.18" || !isOurs || !specifier.startsWith("@colyseus/")) return next(specifier, context);
  const parentURL = new URL(`./${line}/package.json`, import.meta.url).href;
  return next(line === "0.16" && specifier === "@colyseus/sdk" ? "colyseus.js" : specifier, { ...context, parentURL });
}
