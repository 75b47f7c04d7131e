// Remembers `process.env`, which is too slow to compare after every run, and puts it back.
'use strict';

/** @type {NodeJS.ProcessEnv | undefined} */
let watched;
let writes = 0;

function watch() {
  if (process.env === watched) return;
  process.env = watched = new Proxy(process.env, {
    set: (env, name, value) => ++writes > 0 && Reflect.set(env, name, value),
    deleteProperty: (env, name) => ++writes > 0 && Reflect.deleteProperty(env, name),
    defineProperty: (env, name, how) => ++writes > 0 && Reflect.defineProperty(env, name, how),
  });
}

class Environment {
  #env;
  #variables = { ...process.env };
  #writes = writes;

  constructor() {
    watch();
    this.#env = process.env;
  }

  /** Returns whether anything had changed. */
  restore() {
    if (this.#writes === writes) return false;
    const [env, variables] = [this.#env, this.#variables];
    const names = Object.keys({ ...env, ...variables });
    const changed = names.filter((name) => env[name] !== variables[name]);
    for (const name of changed) {
      if (variables[name] === undefined) delete env[name];
      else env[name] = variables[name];
    }
    this.#writes = writes;
    return changed.length > 0;
  }
}

exports.Environment = Environment;
