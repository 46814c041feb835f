// Probabilities on a scale from 0 to 100%, over the bands of the three verdicts.

const { unlikely_below: lowCut, likely_above: highCut } = model.cuts;
const bands = [
  { verdict: "unlikely", from: 0, to: lowCut, text: `unlikely below ${percent(lowCut)}` },
  { verdict: "uncertain", from: lowCut, to: highCut, text: "uncertain" },
  { verdict: "likely", from: highCut, to: 1, text: `likely above ${percent(highCut)}` },
].filter(({ from, to }) => from < to);

/** Each reading is a name and a probability, and may have a range. The last is the answer. */
function showGauge(readings, hasBands) {
  const rows = readings.map(({ name, probability, range }) => {
    const track = element("span", "track");
    if (hasBands) track.append(...bands.map(({ verdict, from, to }) => mark(`band ${verdict}`, from, to)));
    if (range) track.append(mark("range", ...range));
    track.append(mark("dot", probability));
    return element("div", "reading", element("span", "name", name), element("b", "", percent(probability)), track);
  });
  const key = hasBands
    ? bands.map(({ verdict, text }) => element("span", verdict, text))
    : [0, 50, 100].map((value) => element("span", "quiet", `${value}%`));
  byId("gauge").replaceChildren(...rows, element("div", "key", ...key));
}
