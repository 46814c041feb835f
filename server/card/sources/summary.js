// The top of the card: the answer, what is unknown, and the server's warnings.

const isFusion = (result) => "llm_probability" in result;
const isRescaled = (result) => result.verdict == null;

/** `score` is the ensemble's own result, if there is one yet; `before` is the chat's, if a field has changed since. */
function showSummary(result, score, before) {
  const fused = isFusion(result);
  say("probability", percent(result.probability));
  say("verdict", result.verdict ?? "no verdict");
  byId("verdict").className = result.verdict ?? "";
  const source = fused ? "ensemble and language model, fused" : "from the ensemble";
  say("source", before ? `what if: it was ${percent(before.probability)}` : source);
  byId("source").classList.toggle("what-if", Boolean(before));

  const ensemble = result.ensemble_probability ?? result.probability;
  const readings = [{ name: "Ensemble", probability: ensemble, range: score?.range_once_known }];
  if (fused) {
    readings.push({ name: "Language model", probability: result.llm_probability });
    readings.push({ name: "Fused", probability: result.probability });
  }
  showGauge(readings, !isRescaled(result));

  say("unknown", aboutUnknown(result.unknown, score));
  byId("warnings").replaceChildren(...result.warnings.map(warningItem));
  byId("warnings").hidden = result.warnings.length === 0;
  byId("population").textContent = result.population;
  byId("summary").hidden = false;
}

function aboutUnknown(names, score) {
  if (names.length === 0) return "";
  const title = (name) => fields.get(name).title;
  const sentences = [`Unknown: ${names.length > 4 ? `${names.length} fields` : names.map(title).join(", ")}.`];
  if (score) {
    const [low, high] = score.range_once_known;
    sentences.push(`Once known, the ensemble could give ${percent(low)} to ${percent(high)}.`);
    if (names.length > 1) sentences.push(`Most worth finding out: ${title(score.most_worth_finding_out)}.`);
  }
  return sentences.join(" ");
}

/** Some warnings speak to the language model, and the reader should not take them personally. */
function warningItem(warning) {
  const item = element("li", "", warning);
  if (/\byour (judgement|probability)\b/i.test(warning)) item.prepend(element("span", "quiet", "To the model: "));
  return item;
}
