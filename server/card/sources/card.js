// Shows the result of the chat's call, then asks the server again whenever the user changes a field.

let options = {}; // the call's arguments that are not the patient's
let givenPatient = {};
let givenResult;
let newestView = 0; // an answer that arrives after a newer question is dropped

/** Everything that the card shows for a patient. */
async function assess(patient, result) {
  const { llm_probability, prevalence } = options;
  const fused = isFusion(givenResult);
  const [explanation, score, fusion] = await Promise.all([
    callTool("explain_features", patient),
    (!fused && result) || callTool("score_patient", { ...patient, prevalence }),
    fused && (result ?? callTool("fuse_judgement", { ...patient, prevalence, llm_probability })),
  ]);
  return { explanation, score, result: fusion || score };
}

function show({ explanation, score, result }, isWhatIf) {
  showSummary(result, score, isWhatIf && givenResult);
  showEffects(explanation, isRescaled(result));
  const advice = isWhatIf && isFusion(result) ? "The language model is not asked again." : "Change a field to rescore.";
  say("hint", `In percentage points. ${advice}`);
}

/** Under the row that caused it, if one did. The figures fade, since they no longer match the controls. */
function showError(message, step) {
  say("error", message);
  if (step) step.row.append(byId("error"));
  else byId("status").after(byId("error"));
  document.body.classList.toggle("stale", Boolean(step));
  for (const { control } of steps.values()) control.ariaInvalid = control === step?.control;
}

async function onResult(toolResult) {
  const view = ++newestView;
  say("status", "");
  showError("");
  byId("summary").hidden = byId("effects").hidden = byId("reset").hidden = true;
  try {
    givenResult = contentOf(toolResult);
    showSummary(givenResult);
  } catch (error) {
    return showError(`Not scored: ${error.message}`);
  }
  if (!hostCan.serverTools) return;
  try {
    const assessment = await assess(givenPatient, givenResult);
    if (view !== newestView) return;
    buildWaterfall(assessment.explanation, rescore);
    show(assessment, false);
  } catch (error) {
    if (view === newestView) say("status", `The effects and controls could not be loaded. ${error.message}`);
  }
}

async function rescore(changedName) {
  const view = ++newestView;
  const patient = [];
  const changes = [];
  for (const [name, { row, control }] of steps) {
    if (valueOf(control)) patient.push([name, valueOf(control)]);
    if (row.classList.toggle("changed", isChanged(control))) changes.push([name, valueOf(control) || null]);
  }
  byId("reset").hidden = changes.length === 0;
  try {
    const assessment = await assess(Object.fromEntries(patient));
    if (view !== newestView) return;
    showError("");
    show(assessment, changes.length > 0);
    const whatIf = JSON.stringify({ changes: Object.fromEntries(changes), probability: assessment.result.probability });
    tellModel(changes.length ? `The user tried a what-if on the risk card: ${whatIf}` : "The risk card is unchanged.");
  } catch (error) {
    const blamed = steps.get(error.message.split(" ")[0]) ?? steps.get(changedName); // an earlier slip may remain
    if (view === newestView) showError(`Not rescored: ${error.message}`, blamed);
  }
}

byId("reset").addEventListener("click", () => {
  const [name, { control: first }] = [...steps].find(([, { row }]) => row.classList.contains("changed"));
  for (const { control } of steps.values()) control.value = control.dataset.given;
  first.focus(); // the button is about to vanish
  rescore(name);
});

connect({
  onInput({ arguments: { llm_probability, prevalence, ...patient } = {} }) {
    options = { llm_probability, prevalence };
    givenPatient = patient;
  },
  onResult,
  onCancelled: () => say("status", "The call was cancelled."),
});
