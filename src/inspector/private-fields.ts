/** Finds the options that read `@view` fields, whose values the inspector must not show. */
import { type ClassInfo, type FieldInfo, inheritsFrom } from "../protocol/table.js";

/** With those of its subclasses, since an instance may be any of them. */
function fieldsOf(classes: readonly ClassInfo[], classId: number): FieldInfo[] {
  return classes.flatMap(({ fields }, id) => (inheritsFrom(classes, id, classId) ? fields : []));
}

export function isPrivatePath(classes: readonly ClassInfo[], classId: number, path: string): boolean {
  const [first, ...rest] = path.split(".");
  return fieldsOf(classes, classId).some(
    ({ name, tag, child }) =>
      name === first &&
      (tag !== undefined || (typeof child === "number" && isPrivatePath(classes, child, rest.join(".")))),
  );
}

/** At any depth, since a function may read anything inside its entity. */
export function hasPrivateFields(classes: readonly ClassInfo[], classId: number): boolean {
  const reached = new Set([classId]);
  for (const id of reached) {
    for (const { tag, child } of fieldsOf(classes, id)) {
      if (tag !== undefined) return true;
      if (typeof child === "number") reached.add(child);
    }
  }
  return false;
}
