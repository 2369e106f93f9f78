// A table that sorts and filters.

import { button, cellText, count, element, matcher, searchBox } from "report/text.js";

const FIRST_ROWS = 10;
const LONG = ["shapes", "module"];

function line(columns, isNumber, { row, label }) {
  return element(
    "tr",
    "",
    ...row.map((value, at) => {
      const [column] = columns[at], text = cellText(column, value);
      if (!isNumber[at] && (!at || LONG.includes(column))) {
        // Focus shows the whole name, which may be shortened, or cut for want of room.
        const cell = element(
          "td",
          "name",
          element("span", "short", (!at && label) || text),
          element("span", "whole", text),
        );
        return Object.assign(cell, { tabIndex: 0, title: text });
      }
      const cell = element("td", isNumber[at] ? "number" : "", text);
      if (column === "pct") cell.style.setProperty("--share", `${value ?? 0}%`);
      return cell;
    }),
  );
}

function order(at, isNumber, isDown) {
  const key = (entry) => (!at && entry.label) || entry.row[at];
  return (first, second) => {
    const a = key(first), b = key(second);
    if (a == null || b == null) return (a == null) - (b == null);
    return (isNumber ? a - b : a.localeCompare(b, "en", { numeric: true })) * (isDown ? -1 : 1);
  };
}

export function table({ columns, rows, total, labels }) {
  const isNumber = columns.map((_, at) => rows.some((row) => typeof row[at] === "number"));
  const entries = rows.map((row, at) => ({ row, label: labels?.[at] }));
  const body = element("tbody", ""), status = element("span", "note");
  const filter = searchBox("Filter: text or regex", "Filter rows");
  filter.hidden = !rows.some((row) => row.some((value) => typeof value === "string"));
  status.setAttribute("role", "status");
  let showsAll = false;

  const fill = () => {
    const matches = matcher(filter.value);
    const kept = entries.filter(({ row, label }) =>
      !filter.value || [label, ...row].some((text) => typeof text === "string" && matches(text))
    );
    body.replaceChildren(
      ...(showsAll ? kept : kept.slice(0, FIRST_ROWS)).map((each) => line(columns, isNumber, each)),
    );
    more.hidden = kept.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : `Show all ${count(kept.length)}`;
    status.textContent = (kept.length ? "" : "No rows match. ") +
      (total > rows.length
        ? `The report holds the first ${count(rows.length)} of ${count(total)} rows.`
        : "");
  };
  const more = button("", () => {
    showsAll = !showsAll;
    fill();
  });
  const heads = columns.map(([, heading], at) => {
    const head = element(
      "th",
      isNumber[at] ? "number" : "",
      button(heading, () => {
        const now = head.getAttribute("aria-sort"),
          isDown = now ? now === "ascending" : isNumber[at];
        heads.forEach((each) => each.removeAttribute("aria-sort"));
        head.setAttribute("aria-sort", isDown ? "descending" : "ascending");
        entries.sort(order(at, isNumber[at], isDown));
        fill();
      }),
    );
    return head;
  });
  filter.oninput = fill;
  fill();
  return element(
    "div",
    "",
    element("div", "tools", filter, more, status),
    element(
      "div",
      "scroll",
      element("table", "", element("thead", "", element("tr", "", ...heads)), body),
    ),
  );
}
