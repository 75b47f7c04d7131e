// Lends Node's resolution of ES modules to CommonJS code.

/**
 * @param {string} specifier
 * @param {string} parent A URL.
 */
export const resolve = (specifier, parent) => import.meta.resolve(specifier, parent);
