// The what-if panel: each field's control, with its effect and any problem beside it.

/** By field name: the field, the value that the chat's call gave it, and its elements. */
const rows = new Map();

function buildEditor({ result, explanation }) {
  const givenValues = new Map(explanation.contributions.map(({ field, value }) => [field, String(value)]));
  const editable = [...fields.values()];
  if (model.setting && result.setting) {
    editable.unshift({ ...model.setting, required: true });
    givenValues.set(model.setting.name, result.setting);
  }
  rows.clear();
  const groups = new Map();
  for (const field of editable) {
    const row = buildRow(field, givenValues.get(field.name) ?? "");
    rows.set(field.name, row);
    if (!groups.has(field.group)) groups.set(field.group, groupBox(field.group));
    groups.get(field.group).append(row.box);
  }
  byId("controls").replaceChildren(...groups.values());

  const hints = ["Effects are in percentage points. They describe the model, and not what a treatment would do."];
  if (isFusion(result)) hints.push("The language model is not asked again: its judgement moves the odds as far as it did before.");
  say("hint", hints.join(" "));
  byId("edit").hidden = false;
}

function groupBox(heading) {
  const box = element("div", "group");
  if (heading) box.append(element("h2", "quiet", capitalised(heading)));
  return box;
}

function buildRow(field, given) {
  const control = controlFor(field);
  control.value = given;
  const label = element("label", "", field.title);
  label.htmlFor = control.id;
  if (field.unit) label.append(" ", element("small", "quiet", field.unit));
  const effect = element("span", "effect figure");
  const problem = element("p", "problem");
  problem.id = `problem-${field.name}`;
  problem.role = "alert";
  control.setAttribute("aria-describedby", problem.id);
  return { field, given, control, effect, problem, box: element("div", "row", label, control, effect, problem) };
}

/** What the controls hold: the tools' `values`, those that are `changes`, and the `problems` by field name. */
function readEditor() {
  const values = {};
  const changes = {};
  const problems = new Map();
  for (const [name, { field, control, given }] of rows) {
    const { value, problem } = control.value === given ? { value: given } : readControl(field, control);
    if (problem) problems.set(name, problem);
    if (value) values[name] = value;
    if (value !== given) changes[name] = value || null;
  }
  return { values, changes, problems };
}

function markRows({ changes, problems }) {
  for (const [name, { box, control, problem }] of rows) {
    box.classList.toggle("changed", Object.hasOwn(changes, name));
    control.ariaInvalid = problems.has(name);
    problem.textContent = problems.get(name) ?? "";
    if (problems.has(name) && control === document.activeElement) box.scrollIntoView({ block: "nearest" });
  }
}

function showEffects(contributions) {
  for (const { effect } of rows.values()) effect.replaceChildren();
  for (const { field, effect } of contributions) rows.get(field).effect.append(effectLabel(effect));
}

/** An alert that appears above the controls pushes them down, so they scroll back to lie under the pointer. */
function keepingControlsStill(redraw) {
  const controls = byId("controls");
  const before = controls.getBoundingClientRect().top;
  redraw();
  const pushedDown = controls.getBoundingClientRect().top - before;
  const roomLacking = pushedDown - (controls.scrollHeight - controls.clientHeight - controls.scrollTop);
  const padding = parseFloat(getComputedStyle(controls).paddingBottom);
  if (roomLacking > 0) controls.style.paddingBottom = `${padding + roomLacking}px`;
  controls.scrollTop += pushedDown;
}

function resetEditor() {
  for (const { control, given } of rows.values()) control.value = given;
}

function openEditor(isOpen) {
  byId("editor").hidden = !isOpen;
  byId("edit").ariaExpanded = isOpen;
  const isChanged = Object.keys(readEditor().changes).length > 0;
  byId("reset").hidden = !isOpen && !isChanged;
}

function removeEditor() {
  rows.clear();
  openEditor(false);
  byId("edit").hidden = true;
}
