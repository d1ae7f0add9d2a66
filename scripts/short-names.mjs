// Short names for the client's internal fields. A game's minifier cannot know which properties nobody else sees.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { SyntaxKind as Kind } from "typescript/ast";
import { API, TypeFlags } from "typescript/sync";

const FIELDS = [Kind.PropertyDeclaration, Kind.PropertySignature, Kind.Parameter];
const METHODS = [Kind.MethodDeclaration, Kind.MethodSignature, Kind.GetAccessor];
const LITERAL_MEMBERS = [Kind.PropertyAssignment, Kind.ShorthandPropertyAssignment];
const OBJECTS = [
  Kind.ClassDeclaration,
  Kind.InterfaceDeclaration,
  Kind.TypeLiteral,
  Kind.IntersectionType,
  Kind.ObjectLiteralExpression,
];
/** The interfaces of these files describe the JSON that the server sends. */
const SENT = /protocol\/(?:scalar|table)\.ts$/;
/** As a minifier orders them, which compresses best. */
const LETTERS = [..."etsirhlnaofcudmpgbvMSOEICARkjqDNFL"];

/** The members of the types in a declaration file, and of those in its folder that it leads to. */
function publicNames(entry) {
  const read = (file) => readFileSync(file, "utf8").replace(/\/\*[\s\S]*?\*\//g, "");
  const files = readdirSync(dirname(entry), { recursive: true }).filter((file) => file.endsWith(".d.ts"));
  const statements = files.flatMap((file) => read(join(dirname(entry), file)).split(/^(?=\w)/m));
  let declared = read(entry);
  const words = new Set(declared.match(/\w+/g));
  for (const word of words) {
    const start = new RegExp(`^(?:export |declare )*(?:const|function|interface|type) ${word}\\b`);
    const text = statements.filter((statement) => start.test(statement)).join("");
    for (const other of text.match(/\w+/g) ?? []) words.add(other);
    declared += text;
  }
  return new Set(declared.match(/(?<=^ +(?:readonly )?)\w+/gm));
}

function isOwnField({ kind, path }) {
  return FIELDS.includes(kind) && !path.endsWith(".d.ts") && !(kind === Kind.PropertySignature && SENT.test(path));
}

/** Gives each property's uses, the names that must stay, and the property names of each type of object. */
function survey(program, kept) {
  const { checker } = program.getProject();
  const uses = new Map();
  const accesses = [];
  const objects = [];
  const note = ({ text }, symbol) => {
    if (symbol?.declarations.length > 0 && symbol.declarations.every(isOwnField))
      uses.set(text, (uses.get(text) ?? 0) + 1);
    else kept.add(text);
  };
  const noteIn = (type, name) =>
    note(name, type && checker.getPropertyOfType(checker.getNonNullableType(type), name.text));

  function visit(node) {
    const { kind, name, parent } = node;
    if (OBJECTS.includes(kind)) objects.push(node);
    if (METHODS.includes(kind) || node.initializer?.kind === Kind.ArrowFunction) kept.add(name.text);
    else if (LITERAL_MEMBERS.includes(kind)) noteIn(checker.getContextualType(parent), name);
    else if (parent?.kind === Kind.ObjectBindingPattern)
      noteIn(checker.getTypeAtLocation(parent), node.propertyName ?? name);
    else if (kind === Kind.PropertyAccessExpression) {
      if (parent.kind === Kind.CallExpression && parent.expression === node) kept.add(name.text);
      else accesses.push(name);
    } else if (kind === Kind.StringLiteral && parent.kind !== Kind.LiteralType) {
      // Where any string will do, it is no key.
      if (checker.getContextualType(node)?.flags !== TypeFlags.String) kept.add(node.text);
    }
    node.forEachChild(visit);
  }

  for (const file of program.getSourceFileNames()) if (!file.endsWith(".d.ts")) visit(program.getSourceFile(file));
  for (const [i, symbol] of checker.getSymbolAtLocation(accesses).entries()) note(accesses[i], symbol);
  const shapes = checker.getTypeAtLocation(objects).map((type) => checker.getPropertiesOfType(type));
  return { uses, shapes: shapes.map((symbols) => symbols.map(({ name }) => name)) };
}

/**
 * A name gets a letter if the compiler traces each of its uses to a field of the client's own. So the SDK's properties,
 * which are `any`, keep theirs. So do the public types' members, and all functions, which a stack trace names.
 * Fields that never meet in one object share letters.
 */
export function shortNames(entry, declarations) {
  const api = new API({ cwd: process.cwd() });
  const kept = publicNames(declarations);
  const { uses, shapes } = survey(api.createProgram([resolve(entry)], { strict: true, types: [] }), kept);
  api.close();
  const letters = new Map();
  for (const [name] of [...uses].sort((a, b) => b[1] - a[1])) {
    const neighbours = shapes.filter((shape) => shape.includes(name)).flat();
    const letter = LETTERS.find((letter) => neighbours.every((other) => (letters.get(other) ?? other) !== letter));
    if (letter && !kept.has(name)) letters.set(name, letter);
  }
  return Object.fromEntries(letters);
}
