// Builds elements. Strings become text nodes, so nothing that is stored is ever parsed as markup.

/** `el("p.note", { title }, ...children)`. Attributes are optional, and blank children are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Number.POSITIVE_INFINITY).filter(isPresent));
  return element;
}

export function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}

/** Moves the keyboard to an element that is not a control. */
export function focus(element, options) {
  element?.setAttribute("tabindex", "-1");
  element?.focus(options);
}

/** Makes `children` an element's children, and leaves in place those that it has, with their focus. */
export function arrange(element, children) {
  const kept = new Set(children);
  for (const child of [...element.children]) if (!kept.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

export const isAtEnd = () => scrollY + innerHeight > document.documentElement.scrollHeight - 80;
export const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);
