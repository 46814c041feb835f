// What the other scripts share. Text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const fields = new Map(model.fields.map((field) => [field.name, field]));

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** A mark that covers a track from one fraction of its width to another. */
function mark(className, from, to = from) {
  const node = element("i", className);
  node.style.left = `${100 * Math.min(from, to)}%`;
  if (to !== from) node.style.width = `${100 * Math.abs(to - from)}%`;
  return node;
}

/** Shows text in an element, or hides the element if there is none. */
function say(id, text) {
  Object.assign(byId(id), { textContent: text || "", hidden: !text });
}

/** Never 0% or 100%, which would claim a certainty that no estimate has. */
function percent(probability, decimals = 0) {
  const step = 10 ** -decimals;
  if (100 * probability < step) return `<${step}%`;
  if (100 * probability > 100 - step) return `>${100 - step}%`;
  return `${(100 * probability).toFixed(decimals)}%`;
}
