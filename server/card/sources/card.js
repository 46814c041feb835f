// Shows the result of the chat's call, then asks the server again whenever the user changes a finding.
// An assessment is a tool's `result`, with the `explanation` of its fields once the card has fetched that.

const NO_CHANGES = "{}";

let givenArguments = {};
let given; // the assessment of the chat's call
let shownChanges = NO_CHANGES; // what the figures on the page answer for, as JSON
let newestQuestion = 0; // an answer that arrives after a newer question is dropped

/** The line under the headline. `retry` is what its button does, if it is to have one. */
function notify(text, { isError = false, retry = null } = {}) {
  byId("status").textContent = text;
  byId("notice").classList.toggle("error", isError);
  if (!retry && document.activeElement === byId("retry")) byId("edit").focus();
  byId("retry").hidden = !retry;
  byId("retry").onclick = retry;
}

/** Fades the figures for as long as they do not answer for what the controls hold. */
function fadeIfStale() {
  const { changes, problems } = readEditor();
  document.body.classList.toggle("stale", problems.size > 0 || JSON.stringify(changes) !== shownChanges);
}

/** Waits for `question` and hands its answer on, unless a newer one has been asked meanwhile. */
async function ask(question, onAnswer, failure) {
  newestQuestion += 1;
  const thisQuestion = newestQuestion;
  let answer;
  try {
    answer = await question();
  } catch {
    if (thisQuestion === newestQuestion) notify(failure.text, { isError: true, retry: failure.retry });
    return;
  }
  if (thisQuestion === newestQuestion) onAnswer(answer);
}

function onInput({ arguments: sent = {} }) {
  givenArguments = sent;
  clear();
  notify("Scoring…");
}

function clear() {
  newestQuestion += 1;
  shownChanges = NO_CHANGES;
  removeEditor();
  hideAnswer();
  fadeIfStale();
}

function onResult(toolResult) {
  clear();
  if (toolResult.isError) {
    notify(refusalInWords(toolResult._meta?.["heartfuse/problems"] ?? []), { isError: true });
    return;
  }
  given = { result: contentOf(toolResult) };
  showAnswer(given);
  notify("");
  if (hostCan.serverTools) loadEditor();
}

/** The explanation has each value as the server read it, however loosely the chat's call spelt it. */
function loadEditor() {
  notify("");
  const { llm_probability, llm_probability_from_fields, other_findings, ...patientAndOptions } = givenArguments;
  const onAnswer = (explanation) => {
    given.explanation = explanation;
    buildEditor(given);
    show(given, {});
  };
  const failure = { text: "The findings could not be loaded.", retry: loadEditor };
  ask(() => callTool("explain_features", patientAndOptions), onAnswer, failure);
}

function rescore() {
  const draft = readEditor();
  const { changes, problems } = draft;
  newestQuestion += 1;
  markRows(draft);
  fadeIfStale();
  if (problems.size > 0) {
    const titles = [...problems.keys()].map((name) => inSentence(fields.get(name).title));
    notify(`Not rescored. Check: ${titles.join(", ")}.`, { isError: true });
    return;
  }
  const onAnswer = (assessment) => {
    show(assessment, changes);
    tellOfWhatIf(changes, assessment.result);
  };
  if (JSON.stringify(changes) === NO_CHANGES) {
    onAnswer(given);
    return;
  }
  notify("Rescoring…");
  ask(() => assess(draft), onAnswer, { text: "Not rescored: the call failed.", retry: rescore });
}

/** A fusion is sent as the chat sent it, with the changes apart, so that the server keeps the judgement's own move. */
async function assess({ values, changes }) {
  const { prevalence } = given.result;
  const patientAndOptions = prevalence === null ? values : { ...values, prevalence };
  const [explanation, result] = await Promise.all([
    callTool("explain_features", patientAndOptions),
    isFusion(given.result)
      ? callTool("fuse_judgement", { ...givenArguments, what_if: changes })
      : callTool("score_patient", patientAndOptions),
  ]);
  return { result, explanation };
}

function show(assessment, changes) {
  shownChanges = JSON.stringify(changes);
  const whatIf = assessment === given ? null : { changes, before: given.result };
  keepingControlsStill(() => showAnswer(assessment, whatIf));
  showEffects(assessment.explanation.contributions);
  notify("");
  fadeIfStale();
}

function tellOfWhatIf(changes, result) {
  const whatIf = JSON.stringify({ changes, summary: result.summary });
  if (result === given.result) tellModel("The risk card is unchanged.");
  else tellModel(`The user tried a what-if on the risk card: ${whatIf}`);
}

byId("controls").addEventListener("input", fadeIfStale);
byId("controls").addEventListener("change", rescore);
byId("edit").addEventListener("click", () => openEditor(byId("editor").hidden));
byId("reset").addEventListener("click", () => {
  resetEditor();
  rescore();
  if (byId("editor").hidden) {
    byId("edit").focus(); // this button is about to go
    openEditor(false);
  }
});

connect({ onInput, onResult, onCancelled: () => notify("The call was cancelled.") });
