// Prints where TypeScript's parser sees functions and expressions, for spans.py.
//
// Reads a JSON list of files, and prints one line of JSON for each: a list of
// [kind, first byte, byte after the last], or null where the file is not valid.

const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');

const ts = createRequire(__filename)('typescript');
const Kind = ts.SyntaxKind;

/**
 * @param {any} node
 * @returns {string | undefined} the operator in spans/ that should find this node
 */
function kindOf(node) {
  if (ts.isBinaryExpression(node)) {
    const { kind } = node.operatorToken;
    const assigns = kind >= Kind.FirstAssignment && kind <= Kind.LastAssignment;
    return assigns || kind === Kind.CommaToken ? undefined : 'binary';
  }
  if (ts.isPrefixUnaryExpression(node)) {
    const updates = [Kind.PlusPlusToken, Kind.MinusMinusToken].includes(node.operator);
    return updates ? undefined : 'other';
  }
  const others = [
    Kind.CallExpression,
    Kind.TaggedTemplateExpression,
    Kind.ConditionalExpression,
    Kind.AwaitExpression,
    Kind.TypeOfExpression,
    Kind.VoidExpression,
    Kind.DeleteExpression,
  ];
  return others.includes(node.kind) ? 'other' : undefined;
}

/**
 * @param {string} text
 * @returns {number[]} the byte at which each UTF-16 unit starts, and the length
 */
function byteOffsets(text) {
  const offsets = [0];
  let offset = 0;
  for (const character of text) {
    if (character.length === 2) offsets.push(offset);
    offsets.push((offset += Buffer.byteLength(character)));
  }
  return offsets;
}

/**
 * @param {string} file
 * @returns {[string, number, number][] | null}
 */
function spans(file) {
  const text = readFileSync(file, 'utf8');
  // Transpiling also reports types in a JavaScript file, as Flow has them.
  const options = { fileName: file, reportDiagnostics: true, compilerOptions: { jsx: 'preserve' } };
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  if (source.parseDiagnostics.length > 0) return null;
  if (/\.[cm]?jsx?$/.test(file) && ts.transpileModule(text, options).diagnostics.length > 0) {
    return null;
  }
  const offsets = byteOffsets(text);
  /** @type {[string, number, number][]} */
  const found = [];
  /** @type {(kind: string, node: any) => void} */
  const add = (kind, node) => void found.push([kind, offsets[node.getStart(source)], offsets[node.end]]);
  const pending = [source];
  for (const node of pending) {
    if (ts.isFunctionLike(node) && node.body) add('function', ts.skipParentheses(node.body));
    const kind = kindOf(node);
    if (kind) add(kind, node);
    ts.forEachChild(node, (/** @type {any} */ child) => {
      const isType = ts.isTypeNode(child) && !ts.isExpressionWithTypeArguments(child);
      if (!isType) pending.push(child);
    });
  }
  return found;
}

for (const file of JSON.parse(readFileSync(0, 'utf8'))) console.log(JSON.stringify(spans(file)));
