// Numbers for people, and the two ways in which a trace's names reach the page as mere text.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child != null));
  return made;
}

// Plotly reads its labels as a subset of HTML, links included.
function label(text, limit = 110) {
  const cut = text.length > limit ? text.slice(0, limit - 1) + "…" : text;
  return cut.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
}

const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
const SIZE_UNITS = [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]];
const unitOf = (value, units) => units.find(([size]) => Math.abs(value) >= size) ?? units.at(-1);
const digits = (value) => (Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3));
const count = (value) => value.toLocaleString("en-US");
const percent = (pct) => (pct > 0 && pct < 0.05 ? "<0.1%" : `${pct.toFixed(1)}%`);
const duration = (ns) => scaled(ns, TIME_UNITS);

function scaled(value, units) {
  const [size, unit] = unitOf(value, units);
  return value ? `${size === 1 ? Math.round(value) : digits(value / size)} ${unit}` : "0";
}

function cellText(column, value) {
  if (value == null) return "–";
  if (typeof value !== "number") return String(value);
  if (column === "delta_ns") return (value > 0 ? "+" : "") + duration(value);
  if (column.endsWith("_ns")) return duration(value);
  if (column.endsWith("bytes")) return scaled(value, SIZE_UNITS);
  if (column.includes("pct")) return percent(value);
  return Number.isInteger(value) ? count(value) : digits(value);
}
