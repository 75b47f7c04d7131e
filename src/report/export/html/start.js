// Hands the page's report to the viewer.

/* global document */

/** @typedef {HTMLElement & { report: object, theme: string, themeBackgroundColor: string }} Viewer */

/**
 * The viewer puts a file's name into a link as it is, and takes `\` for a separator. So the
 * characters that would break the link become others that look like them.
 * @param {Record<string, object>} files
 * @returns {Record<string, object>}
 */
function linkable(files) {
  /** @param {string} name */
  const mended = (name) => name.replaceAll('%', '％').replaceAll('\\', '＼').replace(/\p{Cc}/gu, '\ufffd');
  return Object.fromEntries(Object.entries(files).map(([name, file]) => [mended(name), file]));
}

const report = JSON.parse(document.getElementById('report')?.textContent ?? '');
const viewer = /** @type {Viewer} */ (document.querySelector('mutation-test-report-app'));
viewer.addEventListener('theme-changed', () => {
  document.documentElement.style.colorScheme = viewer.theme;
  document.body.style.backgroundColor = viewer.themeBackgroundColor;
});
viewer.report = { ...report, files: linkable(report.files), testFiles: linkable(report.testFiles ?? {}) };
