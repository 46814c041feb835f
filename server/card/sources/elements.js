// What the other scripts share. Text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const model = JSON.parse(byId("model").textContent);
const fields = new Map(model.fields.map((field) => [field.name, field]));
const fieldNamed = (name) => fields.get(name) ?? model.setting;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** Shows text in an element, or hides the element if there is none. */
function say(id, text) {
  byId(id).textContent = text || "";
  byId(id).hidden = !text;
}

/** Shows these children in an element, or hides the element if there are none. */
function fill(id, children) {
  byId(id).replaceChildren(...children);
  byId(id).hidden = children.length === 0;
}
