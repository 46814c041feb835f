// One control for each field, and the reading of what a person typed or chose in it.

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/;
const THOUSANDS_OR_DECIMALS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;

function controlFor(field) {
  const control = emptyControl(field);
  control.id = `field-${field.name}`;
  control.title = field.description;
  return control;
}

function emptyControl(field) {
  if (field.kind === "list") return checklist(field);
  return field.levels.length > 0 ? choice(field) : numberBox(field);
}

/** Like the other controls it has a `value`: the names of the ticked items, with commas between them. */
function checklist(field) {
  const group = element("fieldset", "");
  group.ariaLabel = field.title;
  const boxes = field.levels.map(({ name, title, meaning }) => {
    const box = Object.assign(element("input", ""), { type: "checkbox", value: name });
    group.append(Object.assign(element("label", "", box, capitalised(title)), { title: meaning }));
    return box;
  });
  return Object.defineProperty(group, "value", {
    get: () => boxes.flatMap((box) => (box.checked ? [box.value] : [])).join(","),
    set: (names) => boxes.forEach((box) => (box.checked = names.split(",").includes(box.value))),
  });
}

function choice(field) {
  const options = field.levels.map(({ name, title, meaning }) => {
    const option = new Option(title, name);
    option.title = meaning;
    return option;
  });
  if (!field.required) options.unshift(new Option("unknown", ""));
  return element("select", "", ...options);
}

function numberBox(field) {
  // Not type="number": it reads "1,5" as 15 in some locales, and a slip of the finger as unknown.
  const box = element("input", "");
  box.autocomplete = "off";
  box.placeholder = field.required ? "" : "unknown";
  return box;
}

/** Gives the `value` as text, which is empty if unknown, or else the `problem`. */
function readControl(field, control) {
  if (field.levels.length > 0) return { value: control.value };
  const typed = control.value.normalize("NFKC").toLowerCase().replace("−", "-").trim();
  const advice = `Enter ${field.allowed}.`;
  if (model.unknownWords.includes(typed)) return field.required ? { problem: advice } : { value: "" };

  const unit = field.unit.toLowerCase();
  const digits = unit && typed.endsWith(unit) ? typed.slice(0, -unit.length).trim() : typed;
  const decimal = digits.replace(",", ".");
  if (!NUMBER.test(decimal)) return { problem: advice };
  const number = Number(decimal);
  const [low, high] = field.limits;
  const asThousands = Number(digits.replace(/[.,]/, ""));
  if (THOUSANDS_OR_DECIMALS.test(digits) && low <= asThousands && asThousands <= high) {
    const asDecimals = THOUSANDS_OR_DECIMALS.test(String(number)) ? `${number}0` : number;
    return { problem: `${digits} could mean two things. Enter ${asThousands} or ${asDecimals}.` };
  }
  if (number < low) return { problem: `${advice} ${field.tooLowHint}`.trim() };
  if (number > high || (field.kind === "integer" && !Number.isInteger(number))) return { problem: advice };
  return { value: String(number) };
}
