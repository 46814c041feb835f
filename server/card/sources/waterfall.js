// The effects as steps from the baseline to the ensemble's probability, each beside its field's control.

function stepRow(className, ...heading) {
  const track = element("span", "track figure");
  const amount = element("span", "amount figure");
  return { row: element("li", className, ...heading, track, amount), track, amount };
}

const baselineStep = stepRow("total", element("span", "name", "Baseline"));
const finalStep = stepRow("total", element("span", "name"));
const steps = new Map();

/** Largest effect first, unknown fields last. The order then stays, so that no control moves under the user's hand. */
function buildWaterfall({ contributions, unknown }, onChange) {
  steps.clear();
  for (const { field: name, value } of [...contributions, ...unknown.map((field) => ({ field }))]) {
    const field = fields.get(name);
    const control = controlFor(field, value);
    const label = element("label", "name", field.title);
    if (field.unit) label.append(" ", element("small", "quiet", field.unit));
    label.htmlFor = control.id;
    control.addEventListener("change", () => onChange(name));
    steps.set(name, { ...stepRow("step", label, control), control });
  }
  byId("waterfall").replaceChildren(...[baselineStep, ...steps.values(), finalStep].map(({ row }) => row));
  byId("effects").hidden = false;
}

function showEffects({ baseline, contributions, probability }, isRescaled) {
  const effects = new Map(contributions.map(({ field, effect }) => [field, effect]));
  const levels = [baseline];
  for (const name of steps.keys()) levels.push(levels.at(-1) + (effects.get(name) ?? 0));
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const width = Math.max(high - low, 0.1); // so that small effects look small
  const place = (level) => 0.5 + (level - (low + high) / 2) / width;

  [...steps].forEach(([name, { track, amount }], index) => {
    const [from, to] = [place(levels[index]), place(levels[index + 1])];
    const effect = effects.get(name);
    track.replaceChildren(mark("link in", from), mark("link out", to));
    if (isVisible(effect)) track.append(mark(`bar ${effect > 0 ? "raises" : "lowers"}`, from, to));
    amount.replaceChildren(effect === undefined ? "" : points(effect));
  });
  showTotal(baselineStep, baseline, "out", place(baseline));
  showTotal(finalStep, probability, "in", place(probability));
  finalStep.row.firstChild.textContent = isRescaled ? "Ensemble, before rescaling" : "Ensemble";
}

function showTotal({ track, amount }, probability, link, position) {
  track.replaceChildren(mark(`link ${link}`, position), mark("dot", position));
  amount.textContent = percent(probability, 1);
}

const isVisible = (effect) => Math.abs(effect) >= 0.0005;
const points = (effect) => (isVisible(effect) ? (effect > 0 ? "+" : "−") + Math.abs(100 * effect).toFixed(1) : "0.0");
