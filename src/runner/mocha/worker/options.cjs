// Has Mocha's own command line work out the options and the spec files, and stops it there.
'use strict';

const { existsSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, join, resolve } = require('node:path');
const { pathToFileURL } = require('node:url');
const { Unsure } = require('../../javascript/shared/channel.cjs');
const { findFramework, locate } = require('../../javascript/shared/install.cjs');

const REFUSED =
  `allow-uncaught delay dry-run help list-interfaces list-reporters node-option parallel
  pass-on-failing-test-suite version watch`.split(/\s+/);

/**
 * @typedef {object} Setup
 * @property {string} home The folder of the project's Mocha.
 * @property {any} Mocha
 * @property {Record<string, any>} options As the command line gives them to `Mocha`.
 * @property {string[]} files
 * @property {string[]} requires What `--require` names, resolved.
 * @property {string[]} globals The names that the interface, such as `bdd`, defines.
 */

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<Setup>}
 */
async function readSetup(program, args) {
  const { manifest, need } = findFramework(program, 'mocha');
  const home = dirname(manifest);
  process.argv = [process.execPath, locate(program), ...args];
  const load = createRequire(manifest);
  /** @param {string} name A CommonJS file, with whichever extension this release gives it. */
  const own = (name) => {
    const path = ['cjs', 'js'].map((it) => join(home, `${name}.${it}`)).find(existsSync);
    need({ [name]: path });
    return load(String(path));
  };
  const Mocha = own('lib/mocha');
  const { loadFilesAsync, lazyLoadFiles, dispose, rootHooks, globalSetup } = Mocha.prototype;
  need({ loadFilesAsync, lazyLoadFiles, dispose, rootHooks, globalSetup });
  const given = own('lib/cli/options').loadOptions(args);
  const { isNodeFlag } = own('lib/cli/node-flags');
  const isRefused = (/** @type {string} */ name) => REFUSED.includes(name) || isNodeFlag(name);
  const refused = Object.keys(given).find((name) => given[name] !== false && isRefused(name));
  if (refused) throw new Unsure(`the option --${refused} is not supported`);

  const requires = [given.require ?? []].flat().map((name) => {
    const isPath = existsSync(name) || existsSync(`${name}.js`);
    return load.resolve(isPath ? resolve(name) : name, { paths: [home, process.cwd()] });
  });
  const cli = await import(pathToFileURL(join(home, 'lib/cli/cli.js')).href);
  const quiet = { ...given, require: [], r: [], reporter: 'dot', R: 'dot' };
  const mocha = await stopAtLoading(Mocha, () => cli.main([], quiet));
  const context = {};
  mocha.suite.emit('pre-require', context, '', mocha);
  return {
    home,
    Mocha,
    options: mocha.options,
    files: mocha.files,
    requires,
    globals: Object.keys(context),
  };
}

/**
 * @param {any} Mocha
 * @param {() => void} start
 * @returns {Promise<any>} The instance of `Mocha` that was about to load the spec files.
 */
function stopAtLoading({ prototype }, start) {
  const { loadFilesAsync } = prototype;
  return new Promise((resolve) => {
    prototype.loadFilesAsync = function () {
      prototype.loadFilesAsync = loadFilesAsync;
      resolve(this);
      return new Promise(() => {});
    };
    start();
  });
}

exports.readSetup = readSetup;
