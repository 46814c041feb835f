// Numbers, and the tools' names for things, in words for a clinician.

const SMALLEST_SHOWN_EFFECT = 0.0005;

/** Never 0% or 100%, which would claim a certainty that no estimate has. */
function percent(probability) {
  if (probability < 0.01) return "<1%";
  if (probability > 0.99) return ">99%";
  // 5.3% shown as 5% would seem to lie in the wrong band.
  const rounded = Math.round(100 * probability) / 100;
  const crossesAnEdge = model.bands.some(({ to }) => (probability <= to) !== (rounded <= to));
  return `${(100 * probability).toFixed(crossesAnEdge ? 1 : 0)}%`;
}

const exactPercent = (share) => `${Number((100 * share).toPrecision(3))}%`;

/** An effect in percentage points, with its sign. */
function points(effect) {
  if (Math.abs(effect) < SMALLEST_SHOWN_EFFECT) return "0.0";
  return (effect > 0 ? "+" : "−") + Math.abs(100 * effect).toFixed(1);
}

const spaced = (name) => name.replaceAll("_", " ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A title as it stands inside a sentence. An abbreviation keeps its capitals. */
const inSentence = (title) => title.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());

/** A list's value is its items' names, in an array or with commas between them. */
function valueInWords(field, value) {
  if (value === null) return field.kind === "list" ? "none" : "unknown";
  if (field.levels.length === 0) return `${value} ${field.unit}`.trim();
  const names = field.kind === "list" ? String(value).split(",") : [String(value)];
  const levels = field.levels.filter(({ name }) => names.includes(name));
  return levels.map(({ title }) => title).join(", ");
}

/** Why the chat's call was refused. The server's own message tells the model what to send, and would not suit a reader. */
function refusalInWords(problems) {
  const causes = problems.filter(({ field }) => fields.has(field)).map(problemInWords);
  return ["Not scored: the language model's request was refused, and it was told why.", ...causes].join(" ");
}

function problemInWords({ field: name, fault }) {
  const { title, levels, allowed, tooLowHint } = fields.get(name);
  if (fault === "missing") return `${title} is needed.`;
  if (fault === "repeated") return `${title} was given twice.`;
  if (levels.length > 0) return `The value for ${inSentence(title)} was not understood.`;
  return `${title} must be ${allowed}. ${fault === "too_low" ? tooLowHint : ""}`.trim();
}
