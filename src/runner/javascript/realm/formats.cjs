// Decides, as Node does, whether a file is CommonJS or an ES module, and strips its types.
'use strict';

const { existsSync, readFileSync } = require('node:fs');
const Module = require('node:module');
const { basename, dirname, extname, join } = require('node:path');
const { compileFunction } = require('node:vm');

/** @type {{typescript?: string | false, require_module?: boolean}} */
const features = process.features;
const WRAPPER_PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];
const TYPED = /\.[cm]?ts$/;

/** @type {Map<string, string | undefined>} */
const packageTypes = new Map();
/** @type {Map<string, boolean>} */
const detected = new Map();

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function packageType(folder) {
  if (packageTypes.has(folder)) return packageTypes.get(folder);
  const manifest = join(folder, 'package.json');
  const isLast = basename(folder) === 'node_modules' || dirname(folder) === folder;
  let type;
  if (existsSync(manifest)) type = JSON.parse(readFileSync(manifest, 'utf8').trimStart()).type;
  else if (!isLast) type = packageType(dirname(folder));
  packageTypes.set(folder, type);
  return type;
}

/** @param {string} code */
function isCommonJs(code) {
  try {
    compileFunction(code, WRAPPER_PARAMETERS);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} path
 * @param {() => string} code Its text, without types.
 */
function isEsModule(path, code) {
  const extension = extname(path);
  if (extension !== '.js' && extension !== '.ts') return /^\.m[jt]s$/.test(extension);
  const type = packageType(dirname(path));
  // Node came to detect a module by its syntax in the releases that let `require` load one.
  if (type === 'module' || type === 'commonjs' || !features.require_module)
    return type === 'module';
  if (!detected.has(path))
    detected.set(path, /\b(import|export|await)\b/.test(code()) && !isCommonJs(code()));
  return detected.get(path) === true;
}

/** @param {string} path */
function hasNativeTypes(path) {
  return Boolean(features.typescript) && TYPED.test(path);
}

/**
 * @param {string} path
 * @param {string} text
 * @returns {string}
 */
function stripTypes(path, text) {
  if (!hasNativeTypes(path)) return text;
  return Object(Module).stripTypeScriptTypes(text, { mode: features.typescript });
}

exports.WRAPPER_PARAMETERS = WRAPPER_PARAMETERS;
exports.hasNativeTypes = hasNativeTypes;
exports.isEsModule = isEsModule;
exports.stripTypes = stripTypes;
