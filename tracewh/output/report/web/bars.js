// Small pictures of plain HTML, which show at once: shares of a whole, the plan, and changes.

import { coloursOf, GREEN, RED } from "report/colours.js";
import { cellText, duration, element, largest, percent, sum } from "report/text.js";

const LEAST_LISTED = 0.01;

export function coloured(made, colour, share) {
  made.style.background = colour;
  if (share != null) made.style.width = `${100 * share}%`;
  return made;
}

// `parts` are names and times, and `titles` what to call the names.
export function shares(heading, parts, titles = {}) {
  const total = sum(parts.map(([, ns]) => ns)), colours = coloursOf(parts.map(([name]) => name));
  const text = ([name, ns]) =>
    `${Object.hasOwn(titles, name) ? titles[name] : name} ${duration(ns)} (${
      percent((100 * ns) / total)
    })`;
  const blocks = parts.map((part, at) =>
    Object.assign(coloured(element("i", ""), colours[at], part[1] / total), { title: text(part) })
  );
  const legend = parts.map((part, at) =>
    part[1] >= LEAST_LISTED * total
      ? element("span", "", coloured(element("i", ""), colours[at]), text(part))
      : null
  );
  return element(
    "div",
    "shares",
    element("b", "", `${heading}: ${duration(total)}`),
    element("div", "strip", ...blocks),
    element("div", "legend", ...legend),
  );
}

function row(name, bar, figure) {
  return element(
    "div",
    "row",
    element("span", "", name),
    element("div", "track", ...bar),
    element("b", "", figure),
  );
}

export function plan({ title, stages, note }) {
  const now = stages[0][1];
  const rows = stages.map(([when, ns], at) => {
    const bar = [element("i", "left"), element("i", "gained")];
    bar[0].style.width = `${(100 * ns) / now}%`;
    bar[1].style.width = `${at ? (100 * (stages[at - 1][1] - ns)) / now : 0}%`;
    return row(
      when.replace("after", at > 1 ? "then" : "after fixing").replaceAll("_", " "),
      bar,
      duration(ns) + (at ? ` (−${Math.round(100 - (100 * ns) / now)}%)` : ""),
    );
  });
  return element(
    "div",
    "plan",
    element("h3", "", title),
    element("div", "rows", ...rows),
    note && element("p", "note", note),
  );
}

export function changes({ title, rows }) {
  const most = largest(rows.map(([, ns]) => Math.abs(ns))) || 1;
  return element(
    "div",
    "changes",
    element("h3", "", title),
    element(
      "div",
      "rows",
      ...rows.map(([name, ns]) => {
        const share = Math.abs(ns) / most / 2,
          bar = coloured(element("i", ""), ns > 0 ? RED : GREEN, share);
        bar.style.marginLeft = `${100 * (ns > 0 ? 0.5 : 0.5 - share)}%`;
        return row(name, [bar], cellText("delta_ns", ns));
      }),
    ),
  );
}
