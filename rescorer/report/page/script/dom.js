/** Making elements. Text is only ever set as text. */

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child || child === 0) made.append(child);
  return made;
}

export const byId = (id) => document.getElementById(id);

const formats = [0, 1, 2].map(
  (places) =>
    new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places }),
);

export function number(value, places = 0) {
  return Number.isNaN(value) ? "" : formats[places].format(value).replace("-", "−");
}

export const signed = (value, places) => (value > 0 ? "+" : "") + number(value, places);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (part, whole) => (whole ? (100 * part) / whole : Number.NaN);

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
