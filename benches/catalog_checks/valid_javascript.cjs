// Parses every mutant of a JavaScript or TypeScript project, and exits with 1 if one is refused.
//
// usage: node --experimental-vm-modules valid_javascript.cjs MUTGRADE FOLDER [PATH...]
//
// V8 judges JavaScript. TypeScript and JSX go through TypeScript's parser first, and V8 judges what
// that emits. `typescript` 5 must be on NODE_PATH. Only the top-level statement around a mutant is
// parsed, or the whole file where that statement does not parse alone.

const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const vm = require('node:vm');

const ts = createRequire(__filename)('typescript');

/**
 * @typedef {object} Mutant
 * @property {string} file
 * @property {number} line
 * @property {string} operator
 * @property {number} start_byte
 * @property {number} end_byte
 * @property {string} replacement
 */

/**
 * @param {string} code
 * @returns {string | undefined} why V8 takes it neither as CommonJS nor as a module
 */
function refusalOfV8(code) {
  try {
    vm.compileFunction(code);
  } catch {
    try {
      new vm.SourceTextModule(code);
    } catch (error) {
      return String(error);
    }
  }
  return undefined;
}

/**
 * @param {string} code
 * @param {string} fileName
 * @returns {string | undefined}
 */
function refusal(code, fileName) {
  if (!/\.([cm]?ts|[jt]sx)$/.test(fileName)) return refusalOfV8(code);
  const compilerOptions = { target: 'es2022', module: 'esnext', jsx: 'react' };
  const emitted = ts.transpileModule(code, { fileName, compilerOptions, reportDiagnostics: true });
  const [first] = emitted.diagnostics;
  if (first) return ts.flattenDiagnosticMessageText(first.messageText, ' ');
  return refusalOfV8(emitted.outputText);
}

/**
 * @param {Buffer} source
 * @param {string} file
 * @returns {number[]} the byte at which each top-level statement ends
 */
function statementEnds(source, file) {
  const text = source.toString();
  /** @type {{end: number}[]} */
  const statements = ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements;
  return statements.map(({ end }) => Buffer.byteLength(text.slice(0, end)));
}

/**
 * @param {Buffer} source
 * @param {Mutant} mutant
 * @param {number[]} ends
 */
function refusalOfMutant(source, mutant, ends) {
  /** @type {(start: number, end: number) => string} */
  const mutated = (start, end) =>
    source.toString('utf8', start, mutant.start_byte) +
    mutant.replacement +
    source.toString('utf8', mutant.end_byte, end);
  const index = ends.findIndex((end) => end >= mutant.end_byte);
  const piece = mutated(ends[index - 1] ?? 0, ends[index] ?? source.length);
  return refusal(piece, mutant.file) && refusal(mutated(0, source.length), mutant.file);
}

function main() {
  const [mutgrade, root, ...paths] = process.argv.slice(2);
  const command = ['list', '--format=json', '--operators=all', '--no-filter=all', ...paths];
  const options = { cwd: root, maxBuffer: 2 ** 30, encoding: /** @type {const} */ ('utf8') };
  const printed = execFileSync(path.resolve(mutgrade), command, options);
  /** @type {Map<string, Mutant[]>} */
  const byFile = new Map();
  for (const mutant of JSON.parse(printed).mutants) {
    if (!byFile.has(mutant.file)) byFile.set(mutant.file, []);
    byFile.get(mutant.file)?.push(mutant);
  }
  let [checked, refused] = [0, 0];
  for (const [file, mutants] of byFile) {
    const source = readFileSync(path.join(root, file));
    if (!/\.[cm]?[jt]sx?$/.test(file) || refusal(source.toString(), file)) continue;
    const ends = statementEnds(source, file);
    checked += mutants.length;
    for (const mutant of mutants) {
      const cause = refusalOfMutant(source, mutant, ends);
      if (!cause) continue;
      refused += 1;
      const shown = JSON.stringify(mutant.replacement.slice(0, 60));
      console.log(`${file}:${mutant.line}: ${mutant.operator} to ${shown}: ${cause}`);
    }
  }
  console.log(`${checked - refused} of ${checked} mutants parse`);
  process.exitCode = Number(refused > 0 || checked === 0);
}

main();
