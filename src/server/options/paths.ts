/** Checks the paths in the options against the user's classes, for those whom no compiler checks. */

import { type Precision, Scalar, Storage, storageOf } from "../../protocol/scalar.js";
import { type ClassInfo, COLLECTION_TYPES, type FieldInfo, inheritsFrom } from "../../protocol/table.js";
import { WILDCARD } from "../model/layout/routes.js";
import { failure } from "../model/report.js";
import { badOption, type Settings } from "./settings.js";

/** Some classes, each with its subclasses. */
class Family {
  readonly members: ClassInfo[];

  constructor(
    private readonly classes: readonly ClassInfo[],
    readonly bases: readonly unknown[],
  ) {
    this.members = classes.filter((_, id) => bases.some((base) => inheritsFrom(classes, id, base as number)));
  }

  get name(): string {
    return this.members[0].name;
  }

  fields(name?: string): FieldInfo[] {
    const fields = this.members.flatMap((member) => member.fields);
    return fields.filter((field) => !field.deprecated && (name === undefined || field.name === name));
  }

  children(fields: readonly FieldInfo[]): Family {
    return new Family(
      this.classes,
      fields.map((field) => field.child),
    );
  }

  /** The fields that a dotted path reaches through single child objects. */
  follow(path: string): FieldInfo[] {
    const [name, ...rest] = path.split(".");
    const fields = this.fields(name);
    if (rest.length === 0) return fields;
    return this.children(fields.filter(({ type }) => type === "ref")).follow(rest.join("."));
  }

  list(test: (field: FieldInfo) => boolean): string {
    return (
      [
        ...new Set(
          this.fields()
            .filter(test)
            .map((field) => field.name),
        ),
      ].join(", ") || "none"
    );
  }
}

function isNumeric({ type }: FieldInfo): boolean {
  return storageOf(type) !== undefined && type !== "boolean";
}

function isPrimitive({ child }: FieldInfo): boolean {
  return child === undefined;
}

function holdsInstances({ child }: FieldInfo): boolean {
  return typeof child === "number";
}

export function checkPaths(
  classes: readonly ClassInfo[],
  settings: Settings,
): { isGuarded: boolean; declared: number[][] } {
  let isGuarded = false;
  const families = settings.collections.map((collection) => {
    const { path, position, precision, layerPath, sightPath, everywhere } = collection;
    const name = `collections["${path}"]`;
    const outer = settings.collections.find((other) => path.startsWith(`${other.path}.`));
    const { entities, steps } = followCollection(new Family(classes, [0]), path);
    if (outer) {
      throw failure(
        `${name} lies inside the entities of "${outer.path}", and travels with them. Filter only one of the two.`,
      );
    }
    isGuarded ||= steps.some((field, i) => field.tag !== undefined || (field.stream && i < steps.length - 1));
    const z = collection.hasDefaultPosition && entities.fields("z").find(isNumeric);
    if (z) {
      const owner = entities.members.find(({ fields }) => fields.includes(z));
      throw failure(
        `${name} needs the option position, because ${owner?.name} has a z. Use ["x", "z"] if y is the height, ` +
          '["x", "y"] if z is the height or a drawing order, or ["x", "y", "z"] to measure in all three.',
      );
    }
    // What is always attached to something needs no position of its own.
    const isPlaceless = collection.parent && collection.hasDefaultPosition && entities.follow("x").length === 0;
    for (const fieldPath of isPlaceless ? [] : position) numericFields(entities, `${name}.position`, fieldPath);
    for (const [fieldPath, step] of Object.entries(precision)) {
      for (const field of numericFields(entities, `${name}.precision`, fieldPath)) {
        checkPrecision(`${name}.precision.${fieldPath}`, step as Precision, `${entities.name}.${fieldPath}`, field);
      }
    }
    if (sightPath) numericFields(entities, `${name}.sight`, sightPath);
    if (layerPath && !entities.follow(layerPath).some(isPrimitive)) {
      throw badOption(
        `${name}.layer`,
        layerPath,
        `${entities.name} has no such primitive field. It has ${entities.list(isPrimitive)}.`,
      );
    }
    const unknown = everywhere?.fields.find((fieldPath) => entities.follow(fieldPath).length === 0);
    if (unknown) {
      throw failure(
        `the option ${name}.everywhere.fields names "${unknown}", which is not a field of ${entities.name} or its ` +
          `subclasses. Use a path through child objects, or one of: ${entities.list(() => true)}.`,
      );
    }
    return entities;
  });
  const { headingPath } = settings;
  if (headingPath && !families.some((family) => family.follow(headingPath).some(isNumeric))) {
    numericFields(families[0], "fieldOfView.heading", headingPath);
  }
  return { isGuarded, declared: families.map(({ bases }) => bases as number[]) };
}

function followCollection(root: Family, path: string): { entities: Family; steps: FieldInfo[] } {
  const names = path.split(".");
  const steps: FieldInfo[] = [];
  let family = root;
  for (let i = 0; i < names.length; i++) {
    const label = `${family.name}.${names[i]}`;
    const fields = family.fields(names[i]);
    const refuse = (fix: string): Error => failure(`the collection path "${path}" is wrong: ${fix}`);
    if (fields.length === 0) {
      throw refuse(
        `${family.name} has no field "${names[i]}". Those that lead to instances: ${family.list(holdsInstances)}.`,
      );
    }
    if (!fields.every(holdsInstances))
      throw refuse(`${label} holds no Schema instances, so nothing in it has a position.`);
    const delivery = fields.find((field) => field.delivery)?.delivery;
    if (delivery) throw refuse(`${label} is ${delivery}, and entities must be able to come and go. Remove that flag.`);
    const isCollection = COLLECTION_TYPES.includes(fields[0].type);
    const isLast = i === names.length - 1;
    if (isLast && !isCollection)
      throw refuse(`${label} is one instance. Name a map, array, set, collection or stream.`);
    if (!isLast && isCollection && (names[++i] !== WILDCARD || i === names.length - 1)) {
      throw refuse(`${label} is a collection, so "${WILDCARD}" and a field of its items must follow it, or nothing.`);
    }
    steps.push(...fields);
    family = family.children(fields);
  }
  return { entities: family, steps };
}

function numericFields(entities: Family, option: string, path: string): FieldInfo[] {
  const fields = entities.follow(path);
  if (fields.length > 0 && fields.every(isNumeric)) return fields;
  throw failure(
    `the option ${option} names "${path}", which is not a numeric field of ${entities.name} or its subclasses. ` +
      `Use a path through child objects, or one of: ${entities.list(isNumeric)}.`,
  );
}

function checkPrecision(option: string, step: Precision, label: string, { type }: FieldInfo): void {
  if (type === "quantized") throw badOption(option, step, `${label} is quantized already. Remove this precision.`);
  if (storageOf(type) !== Storage.Integer) return;
  if (typeof step !== "number" && step.turn !== undefined) {
    const { bits, signed } = new Scalar(type);
    const most = 2 ** (signed ? bits - 1 : bits);
    if (Number.isInteger(step.turn) && step.turn <= most) return;
    throw badOption(
      option,
      step,
      `${label} is ${type}. Use a whole turn of at most ${most}, or declare it as float32.`,
    );
  }
  if (typeof step !== "number" || !(step <= 1 || Number.isInteger(step))) {
    throw badOption(option, step, `${label} is an integer. Use a whole step, or declare it as float32.`);
  }
}
