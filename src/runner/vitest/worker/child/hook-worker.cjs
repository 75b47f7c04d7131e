// Vitest 1 to 3 load a worker's description by path. It is put here before that happens.
'use strict';

module.exports = {};
