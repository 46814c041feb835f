// The steps to the probability, each a move along one scale of named bands.

const PLAIN_SCALE = [
  { name: "", from: 0, to: 0.5 },
  { name: "", from: 0.5, to: 1 },
];

/** `estimates` has the words to add to the source of each of the language model's steps, by its kind. */
function showSteps(result, estimates) {
  const bands = (result.category ?? result.verdict) ? model.bands : PLAIN_SCALE;
  const rows = result.steps.map((step, index) => stepRow(step, result.steps[index - 1], bands, estimates[step.kind]));
  rows.at(-1).classList.add("last");

  const heading = element("h2", "", "How it was reached");
  const names = bands.map(({ name }) => element("span", `band ${name}`, spaced(name)));
  const edges = bands.slice(1).map(({ from }) => {
    const edge = element("span", "", exactPercent(from));
    edge.style.left = `${100 * placeOnScale(from, bands)}%`;
    return edge;
  });
  byId("steps").replaceChildren(
    element("div", "key", heading, element("div", "names", ...names)),
    ...rows,
    element("div", "key", element("div", "edges quiet", ...edges)),
  );
}

function stepRow({ step, source, reason, probability }, previous, bands, estimate) {
  const place = placeOnScale(probability, bands);
  const track = element("div", "track", ...bands.map(({ name }) => element("span", `band ${name}`)));
  if (previous) track.append(mark("move", placeOnScale(previous.probability, bands), place));
  track.append(mark("dot", place));
  const title = element("div", "title", step, element("small", "quiet", estimate ? `${source}: ${estimate}` : source));
  if (reason) title.append(element("p", "reason", reason));
  return element("div", "step", title, element("b", "", percent(probability)), track);
}

/** As a fraction of the scale. Each band is as wide as the others, or the narrow low ones could not be read. */
function placeOnScale(probability, bands) {
  const position = bands.findIndex(({ to }) => probability <= to);
  const { from, to } = bands[position];
  return (position + (probability - from) / (to - from)) / bands.length;
}

/** A mark at one fraction of a track's width, or from one to another. */
function mark(className, from, to) {
  const node = element("i", className);
  node.style.left = `${100 * Math.min(from, to ?? from)}%`;
  if (to !== undefined) node.style.width = `${100 * Math.abs(to - from)}%`;
  return node;
}
