// Numbers for people, and the ways in which a trace's names reach the page as mere text.

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child != null && child !== ""));
  return made;
}

export function button(text, onclick) {
  return Object.assign(element("button", "", text), { type: "button", onclick });
}

// Backticks mark code in the prose that tracewh writes.
export const prose = (text) =>
  text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

// Plotly reads its labels as a subset of HTML, links included.
export function label(text, limit = 110) {
  const cut = text.length > limit ? text.slice(0, limit - 1) + "…" : text;
  return cut.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
}

// Kernels' names are full of brackets, so what is typed counts both as text and as a pattern.
export function matcher(typed) {
  const plain = (text) => text.toLowerCase().includes(typed.toLowerCase());
  try {
    const pattern = new RegExp(typed, "i");
    return (text) => plain(text) || pattern.test(text);
  } catch {
    return plain;
  }
}

export function searchBox(placeholder, name) {
  const box = Object.assign(element("input", ""), { type: "search", placeholder });
  box.setAttribute("aria-label", name);
  return box;
}

export const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
export const SIZE_UNITS = [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];
export const unitOf = (value, units) =>
  units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units.at(-1);
export const digits = (value) => Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
export const count = (value) => value.toLocaleString("en-US");
export const percent = (pct) => (pct > 0 && pct < 0.05 ? "<0.1%" : `${pct.toFixed(1)}%`);
export const duration = (ns) => scaled(ns, TIME_UNITS);
export const largest = (values) => values.reduce((a, b) => Math.max(a, b ?? 0), 0);
export const sum = (values) => values.reduce((a, b) => a + b, 0);

function scaled(value, units) {
  const [size, unit] = unitOf(value, units);
  return value ? `${size === 1 ? Math.round(value) : digits(value / size)} ${unit}` : "0";
}

export function cellText(column, value) {
  if (value == null) return "–";
  if (typeof value !== "number" || column === "step") return String(value);
  if (column === "delta_ns") return (value > 0 ? "+" : "") + duration(value);
  if (column.endsWith("_ns")) return duration(value);
  if (column.endsWith("bytes")) return scaled(value, SIZE_UNITS);
  if (column.includes("pct")) return percent(value);
  return Number.isInteger(value) ? count(value) : digits(value);
}
