// Gives Vite the instrumented sources in place of those on disk, and transforms each text once.
'use strict';

const { existsSync, readFileSync, realpathSync } = require('node:fs');
const { isAbsolute, join, resolve } = require('node:path');

const { unwatched } = require('../../javascript/shared/escapes.cjs');

/** The plugins of Vue and Svelte cut these from the text that they were given for the whole file. */
const BLOCK_OF_COMPONENT = /\.(vue|svelte)\?(.*&)?\1&(.*&)?type=/;

/** @param {string} path */
const real = (path) => (isAbsolute(path) && existsSync(path) ? realpathSync(path) : path);

/** @param {any} project */
const serverOf = (project) => project.vite ?? project.server;

/**
 * Before Vite 6 a server is its own only environment.
 * @param {any} server
 * @returns {any[]}
 */
const environmentsOf = (server) => Object.values(server.environments ?? [server]);

class Modules {
  #session;
  #sources;
  #usedElsewhere;
  /** @type {Set<any>} */
  #environments;
  /** @type {Map<any, any>} Vitest's answers to a worker's calls, by project. */
  #methods = new Map();
  /** @type {Map<string, Promise<unknown>>} */
  #lasting = new Map();
  /** @type {Map<string, Promise<unknown>>} */
  #ofMutant = new Map();
  /** @type {Map<string, Set<string>>} The IDs under which Vite loaded each source. */
  #ids = new Map();
  /** @type {number | null} A mutant that no switch holds, and so needs a text of its own. */
  rewritten = null;

  /**
   * @param {import('./launch.cjs').Session} session
   * @param {import('../../javascript/shared/sources.cjs').Sources} sources
   * @param {Set<string>} usedElsewhere Gets the sources that are used in ways that no probe sees.
   */
  constructor(session, sources, usedElsewhere) {
    this.#session = session;
    this.#sources = sources;
    this.#usedElsewhere = usedElsewhere;
    const servers = new Set([session.vitest, ...session.vitest.projects].map(serverOf));
    this.#environments = new Set([...servers].flatMap(environmentsOf));
    for (const { config } of servers) {
      for (const path of config.configFileDependencies) this.#noticeUse(resolve(path));
    }
    for (const { moduleGraph, pluginContainer } of this.#environments) {
      for (const node of moduleGraph.idToModuleMap.values()) {
        if (node.transformResult || node.ssrTransformResult) this.#noticeUse(node.file ?? '');
      }
      this.#interceptTransforms(pluginContainer);
    }
  }

  /** @param {number | null} mutant */
  select(mutant) {
    const rewritten = mutant === null || this.#sources.canSwitch(mutant) ? null : mutant;
    if (rewritten === this.rewritten) return;
    for (const id of this.idsChanged(this.rewritten, rewritten)) this.#invalidate(id);
    this.rewritten = rewritten;
    this.#ofMutant.clear();
  }

  /**
   * The modules that differ between two values of `rewritten`.
   * @param {number | null} before
   * @param {number | null} after
   */
  idsChanged(before, after) {
    if (before === after) return [];
    const mutants = [before, after].filter((mutant) => mutant !== null);
    return mutants.flatMap((mutant) => [...(this.#ids.get(this.#sources.fileOf(mutant)) ?? [])]);
  }

  /**
   * Answers a call that a worker makes to Vitest.
   * @param {any} project
   * @param {string} method
   * @param {any[]} args
   */
  async call(project, method, args) {
    if (!this.#methods.has(project)) {
      this.#methods.set(project, this.#session.api.createMethodsRPC(project));
    }
    const usual = () => this.#methods.get(project)[method](...args);
    if (method !== 'fetch') return usual();
    // Some releases would answer with a temporary file, which no reset of the sandbox leaves.
    const answer = () => project.vitenode?.fetchResult?.(...args).catch(usual) ?? usual();

    const [url, ...rest] = args;
    const path = this.#fileAt(url, project);
    if (!this.#sources.has(path)) return answer();
    const environment = this.#session.usesViteNode ? rest[0] : rest[1];
    const key = JSON.stringify([project.config.name, url, environment]);
    const memory = this.#mutantIn(path) === null ? this.#lasting : this.#ofMutant;
    if (!memory.has(key)) memory.set(key, answer());
    return memory.get(key);
  }

  /** @param {string} url @param {any} project */
  #fileAt(url, project) {
    const [path] = url.replace(/^\/@fs(?=\/)/, '').split('?');
    const inRoot = join(serverOf(project).config.root, path);
    return path.startsWith('/') ? real(existsSync(inRoot) ? inRoot : path) : '';
  }

  /** @param {string} path */
  #mutantIn(path) {
    const mutant = this.rewritten;
    return mutant !== null && this.#sources.fileOf(mutant) === path ? mutant : null;
  }

  /** @param {string} path */
  #noticeUse(path) {
    if (this.#sources.has(real(path))) this.#usedElsewhere.add(real(path));
  }

  /** @param {any} container */
  #interceptTransforms(container) {
    const transform = container.transform.bind(container);
    /** @param {string} code @param {string} id @param {unknown} options */
    container.transform = (code, id, options) => transform(this.#textOf(id, code), id, options);
  }

  /** @param {string} id @param {string} loaded */
  #textOf(id, loaded) {
    const path = real(id.split('?')[0]);
    if (!this.#sources.has(path)) return loaded;
    const isBlock = BLOCK_OF_COMPONENT.test(id);
    if (!isBlock && loaded !== unwatched(() => readFileSync(path, 'utf8'))) {
      // A plugin made something of the file, as `?raw` does.
      this.#usedElsewhere.add(path);
      return loaded;
    }
    this.#ids.set(path, (this.#ids.get(path) ?? new Set()).add(id));
    if (isBlock) return loaded;
    const mutant = this.#mutantIn(path);
    return mutant === null ? this.#sources.switched(path) : this.#sources.mutated(mutant);
  }

  /** @param {string} id */
  #invalidate(id) {
    for (const { moduleGraph } of this.#environments) {
      const node = moduleGraph.getModuleById(id);
      if (node) moduleGraph.invalidateModule(node);
    }
    for (const { vitenode } of this.#session.vitest.projects) {
      for (const cache of Object.values(vitenode?.fetchCaches ?? {})) cache.delete(id);
    }
  }
}

exports.Modules = Modules;
