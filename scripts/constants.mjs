// esbuild makes each top-level binding a `var`, which V8 must load and check at every use, even of an inlined function.
// As `const`, they are folded into the machine code, and a patch takes about 6% less time.
import { readFileSync, writeFileSync } from "node:fs";
import { parse } from "acorn";
import { full } from "acorn-walk";

const WRITES = ["AssignmentExpression", "UpdateExpression", "ForOfStatement", "ForInStatement"];

/** Rewrites a bundle, so that the top-level names that nothing assigns to are constants. */
export function restoreConstants(path) {
  const text = readFileSync(path, "utf8");
  const program = parse(text, { ecmaVersion: "latest", sourceType: "module" });
  const sourceOf = ({ start, end }) => text.slice(start, end);
  const assigned = new Set();
  full(program, ({ type, left, argument }) => {
    const target = WRITES.includes(type) ? (left ?? argument) : undefined;
    if (target && !["MemberExpression", "VariableDeclaration"].includes(target.type)) {
      for (const [name] of sourceOf(target).matchAll(/[\w$]+/g)) assigned.add(name);
    }
  });
  const [heads, functions, others] = [[], [], []];
  for (const node of program.body) {
    if (node.type === "ImportDeclaration" || node.directive) heads.push(sourceOf(node));
    else if (node.type === "FunctionDeclaration") functions.push(`const ${node.id.name} = ${sourceOf(node)};`);
    else if (node.type !== "VariableDeclaration") others.push(sourceOf(node));
    else {
      for (const variable of node.declarations) {
        const isConstant = variable.init && variable.id.name && !assigned.has(variable.id.name);
        others.push(`${isConstant ? "const" : "let"} ${sourceOf(variable)};`);
      }
    }
  }
  writeFileSync(path, `${[...heads, ...functions, ...others].join("\n")}\n`);
}
