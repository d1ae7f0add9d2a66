/**
 * Every primitive in a decoded state, by its path. Empty children leave no trace:
 * where a child is withheld, stock Colyseus sends an empty one on some lines and none on others.
 */
export function contentOf(state) {
  const content = {};
  const visit = (value, path) => {
    if (typeof value !== "object") content[path] = value;
    else
      for (const [key, child] of Object.entries(value ?? {})) if (child !== undefined) visit(child, `${path}.${key}`);
  };
  visit(state.toJSON(), "state");
  return content;
}
