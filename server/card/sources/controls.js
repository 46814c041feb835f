// One control for each field. Values go to the server as typed, so that it alone decides what is valid.

function controlFor(field, value) {
  const control = field.numeric ? numberBox(field) : choice(field);
  control.id = `field-${field.name}`;
  control.title = field.description;
  control.value = control.dataset.given = value ?? "";
  return control;
}

function numberBox(field) {
  // Not type="number": it reads "1,5" as 15 in some locales, and a slip of the finger as unknown.
  const box = document.createElement("input");
  return Object.assign(box, { type: "text", autocomplete: "off", placeholder: field.required ? "" : "unknown" });
}

function choice(field) {
  const levels = field.levels.map(({ name, meaning }) =>
    Object.assign(new Option(name.replaceAll("_", " "), name), { title: meaning }),
  );
  const options = levels.length ? levels : [new Option("no", "false"), new Option("yes", "true")];
  return element("select", "", ...(field.required ? [] : [new Option("unknown", "")]), ...options);
}

const valueOf = (control) => control.value.trim();
const isChanged = (control) => valueOf(control) !== control.dataset.given;
