/** @typedef {{day: string, text: string}} Note */

/**
 * @param {Note[]} notes
 * @returns {string} CSV, with the newest note first.
 */
export function toCsv(notes) {
  const sorted = notes.toSorted((a, b) => b.day.localeCompare(a.day));
  const rows = sorted.map((note) => `${note.day},${escaped(note.text)}`);
  return ['day,text', ...rows].join('\n');
}

/** @param {string} text */
function escaped(text) {
  if (/[",]/.test(text)) {
    return `"${text.replaceAll('"', '""')}"`;
  }
  return text;
}
