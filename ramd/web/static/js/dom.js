// Making elements. Text only ever enters the page as text nodes, so a user's names stay text.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's children. Lists are flattened; null, undefined and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

/** Unchanged text is left alone, or else a screen reader would say it again. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Unlike `disabled`, this keeps the keyboard's focus where it is. */
export const enable = (button, isOn) => button.setAttribute("aria-disabled", !isOn);

document.addEventListener(
  "click",
  (event) => event.target.closest("[aria-disabled=true]") && event.stopPropagation(),
  true,
);

export const swatch = (tint, shape = "") => html("i", { class: `swatch ${shape}`, "--tint": tint });

let toastTimer;
export function toast(text, { isError = false, undo } = {}) {
  fill($("#toast"), text, undo && html("button", { onclick: undo }, "Undo"));
  $("#toast").classList.toggle("error", isError);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("#toast")), isError ? 12000 : 6000);
}
