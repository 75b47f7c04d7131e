// Jest loads its `runtime` by path. The worker puts the class here before that happens.
'use strict';

module.exports = { __esModule: true, default: /** @type {unknown} */ (undefined) };
