// The top of the card: the answer, what is unknown, and the server's warnings.

const isFusion = (result) => "llm_probability" in result;

/** `score` is the ensemble's own result, if there is one yet; `before` is the chat's, if a field has changed since. */
function showSummary(result, score, before) {
  const fused = isFusion(result);
  say("probability", percent(result.probability));
  say("verdict", result.verdict ?? "no verdict");
  byId("verdict").className = result.verdict ?? "";
  const source = fused ? "ensemble and language model, fused" : "from the ensemble";
  say("source", before ? `what if · it was ${percent(before.probability)}` : source);

  const range = score?.range_once_known;
  const readings = [{ name: "Ensemble", probability: result.ensemble_probability ?? result.probability, range }];
  if (fused) {
    readings.push({ name: "Language model", probability: result.llm_probability });
    readings.push({ name: "Fused", probability: result.probability });
  }
  showGauge(readings, result.verdict != null);

  const reach = range ? ` Once known, the ensemble could give ${range.map((end) => percent(end)).join(" to ")}.` : "";
  say("unknown", result.unknown.length > 0 && `Unknown: ${listed(result.unknown)}.${reach}`);

  byId("warnings").replaceChildren(...result.warnings.map((warning) => element("li", "", warning)));
  byId("cautions").hidden = result.warnings.length === 0;
  byId("addressee").hidden = !result.warnings.some((warning) => /\byour?\b/i.test(warning) && fused);
  byId("population").textContent = result.population;
  byId("summary").hidden = false;
}

function listed(names, most = 4) {
  const titles = names.map((name) => fields.get(name)?.title ?? name);
  return titles.length > most ? `${titles.length} of ${fields.size} fields` : titles.join(", ");
}
