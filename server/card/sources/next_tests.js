// What to find out next: the guideline's tests with the probability after each result, unknown findings, and what else to do.

const MOST_UNKNOWNS_NAMED = 3;

function showNext(result) {
  say("unknown", aboutUnknown(result));
  fill("tests", result.next_tests.map(testItem));
  byId("next").hidden = byId("unknown").hidden && byId("tests").hidden;
  fill("considerations", result.also_consider.map((advice) => element("li", "", advice)));
  byId("also").hidden = byId("considerations").hidden;
}

function aboutUnknown({ unknown, most_worth_finding_out: mostWorth, range_once_known: range, next_tests: tests }) {
  const title = (name) => inSentence(fields.get(name).title);
  if (tests.length > 0) {
    // With imaging still to come the range is nearly the whole scale, and the tests say more.
    const isAmongTheTests = tests.some(({ test }) => test === mostWorth);
    return mostWorth && !isAmongTheTests ? `Also worth finding out: ${title(mostWorth)}.` : "";
  }
  if (unknown.length === 0) return "";
  const named = unknown.length > MOST_UNKNOWNS_NAMED ? `${unknown.length} findings` : unknown.map(title).join(", ");
  const sentences = [`Not known: ${named}.`];
  if (range) sentences.push(`Once known, the probability could be ${range.map(percent).join(" to ")}.`);
  if (unknown.length > 1 && mostWorth) sentences.push(`Most worth finding out: ${title(mostWorth)}.`);
  return sentences.join(" ");
}

function testItem({ test, title, advice, probability_if: afterResult }) {
  const item = element("li", "", element("div", "", element("b", "", title), element("p", "", advice)));
  if (Object.keys(afterResult).length > 0) item.append(resultsTable(fields.get(test), afterResult));
  return item;
}

/** One row a result. A test that comes in kinds, as stress imaging does, gets one column a kind. */
function resultsTable(field, afterResult) {
  const kinds = new Set();
  const cellsOfResults = new Map();
  for (const [value, probability] of Object.entries(afterResult)) {
    const { result = valueInWords(field, value), kind } = field.levels.find(({ name }) => name === value) ?? {};
    if (kind) kinds.add(kind);
    if (!cellsOfResults.has(result)) cellsOfResults.set(result, []);
    cellsOfResults.get(result).push(element("td", "", percent(probability)));
  }
  const row = ([result, cells]) => element("tr", "", element("th", "", `If ${result}`), ...cells);
  const rows = [...cellsOfResults].map(row);
  const table = element("table", "", element("tbody", "", ...rows));
  if (kinds.size > 0) {
    const headings = [...kinds].map((kind) => element("th", "", kind));
    table.prepend(element("thead", "", element("tr", "", element("td", ""), ...headings)));
  }
  return table;
}
