// The answer: what must not be missed, the probability and whom it is for, the other warnings, and the way to it.

const MOST_EFFECTS_NAMED = 4;

const isFusion = (result) => "llm_probability" in result;

/** `whatIf`, if this is one, has the `changes` and the chat's own result from `before` them. */
function showAnswer({ result, explanation }, whatIf) {
  fill("alerts", aboutAlerts(result, whatIf));
  say("probability", percent(result.probability));
  showBand(result);
  const verdictSaysMore = result.category && ["unlikely", "likely"].includes(result.verdict);
  say("verdict", verdictSaysMore ? `verdict: ${result.verdict}` : "");
  fill("setting", aboutSetting(result));
  fill("source", aboutSource(result, whatIf));
  say("changes", whatIf && changesInWords(whatIf.changes));

  const warnings = result.warnings.filter((warning) => !result.alerts.includes(warning));
  fill("warnings", warnings.map((warning) => element("li", "", warning)));
  showSteps(result, isFusion(result) && !whatIf ? estimatesInWords(result) : {});
  fill("effects", aboutEffects(explanation?.contributions ?? result.largest_effects ?? [], explanation ?? result));
  showNext(result);
  byId("population").textContent = result.population;
  byId("headline").hidden = false;
  byId("details").hidden = false;
}

/** A low number beside a positive test gets neither the word nor the colour that would reassure. */
function showBand({ category, verdict, low_but_not_reassuring: isNotReassuring }) {
  const words = category ? `${spaced(category)} likelihood` : (verdict ?? "no verdict");
  say("band", isNotReassuring ? "not ruled out" : words);
  byId("band").className = isNotReassuring ? "uncertain" : (category ?? verdict ?? "");
}

function hideAnswer() {
  for (const id of ["alerts", "headline", "details"]) byId(id).hidden = true;
}

/** Trying other findings never takes the real patient's alerts off the page. */
function aboutAlerts({ alerts }, whatIf) {
  const triedAway = whatIf?.before.alerts.filter((alert) => !alerts.includes(alert)) ?? [];
  return [
    ...alerts.map((alert) => element("li", "", alert)),
    ...triedAway.map((alert) => element("li", "tried-away", element("b", "", "Before the what-if: "), alert)),
  ];
}

function aboutSetting({ setting, prevalence }) {
  const line = (name, meaning) => [element("b", "", `${name}: `), meaning];
  if (prevalence !== null) return line("Prevalence", `${exactPercent(prevalence)}, as given`);
  const ownPrevalence = exactPercent(model.ownPrevalence);
  if (model.isCalibrated) return line("Calibrated for one site", `prevalence ${ownPrevalence}`);
  if (!model.setting) return line("Prevalence", `${ownPrevalence}, the model's own`);
  const level = model.setting.levels.find(({ name }) => name === setting);
  return line(capitalised(level.title), level.meaning);
}

function aboutSource(result, whatIf) {
  if (whatIf) return [element("span", "what-if", `What if: it was ${percent(whatIf.before.probability)}`)];
  if (!isFusion(result)) return ["Calculated, with no judgement by the language model"];
  const calculated = percent(result.served_probability);
  return [`Calculated ${calculated}; the language model judged ${percent(result.llm_probability)}`];
}

function changesInWords(changes) {
  const inWords = ([name, value]) => `${fieldNamed(name).title}: ${valueInWords(fieldNamed(name), value)}`;
  return `${Object.entries(changes).map(inWords).join(". ")}.`;
}

/** What the language model said, by the kind of step at which it counts. */
function estimatesInWords({ llm_probability: fromEverything, llm_probability_from_fields: fromFields }) {
  if (fromFields === null) return { pooled: percent(fromEverything) };
  return {
    pooled: `${percent(fromFields)} on the same findings`,
    other_findings: `${percent(fromEverything)} on all it was told`,
  };
}

function aboutEffects(contributions, { baseline }) {
  const largest = contributions.filter(({ effect }) => Math.abs(effect) >= SMALLEST_SHOWN_EFFECT);
  if (largest.length === 0) return [];
  const items = largest.slice(0, MOST_EFFECTS_NAMED).map(({ field: name, value, effect }) => {
    const field = fields.get(name);
    return element("span", "", `${field.title}: ${valueInWords(field, value)} `, effectLabel(effect));
  });
  const against = `against the patients whom the model learnt from, who average ${percent(baseline)}`;
  return [element("small", "quiet", `Largest effects in percentage points, ${against}`), ...items];
}

function effectLabel(effect) {
  if (Math.abs(effect) < SMALLEST_SHOWN_EFFECT) return element("b", "quiet", points(effect));
  return element("b", effect > 0 ? "raises" : "lowers", points(effect));
}
