const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  { ignores: ['target/', '.tools/', 'snapshots/', 'tests/fixtures/', 'vendor/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
];
