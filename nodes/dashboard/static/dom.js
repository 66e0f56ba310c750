// Builds and updates elements. Strings only ever become text nodes or attribute values, so a name stays text.

const SVG = new Set(["svg", "path", "rect"]);
const HANDLERS = ["onclick", "oninput", "onsubmit"];

/** h("a.tab.current", { href }, "text", child, [more]). Children that are false or null are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(content));
  return element;
}

/** Makes `parent` hold this content. It changes only what differs, so focus and clicks outlive a refresh. */
export function render(parent, ...content) {
  const wanted = nodes(content);
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.childNodes]) if (keyOf(old) !== null && !keys.has(keyOf(old))) old.remove();
  wanted.forEach((node, at) => {
    const old = parent.childNodes[at];
    if (old?.nodeName === node.nodeName && keyOf(old) === keyOf(node)) patch(old, node);
    else parent.insertBefore(node, old ?? null);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const keyOf = (node) => node.dataset?.key ?? null;

const nodes = (content) =>
  content
    .flat(Infinity)
    .filter((item) => item !== false && item != null && item !== "")
    .map((item) => (item instanceof Node ? item : new Text(item)));

function patch(old, node) {
  if (node instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style")
      old.style.cssText = value; // the page's security policy forbids the attribute
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  render(old, ...node.childNodes);
}
