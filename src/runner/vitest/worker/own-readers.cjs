// The packages that read sources for Vitest's own needs, and not for a test's.
'use strict';

exports.OWN_READERS =
  /\/node_modules\/(source-map-support|vite|vite-node|vitest|@vitest\/[\w-]+|@vitejs\/plugin-vue2?|@sveltejs\/vite-plugin-svelte)\/(?!node_modules\/)/;
