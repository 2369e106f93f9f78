// Builds the page from the figures that page.py packed.
"use strict";

const FIRST_ROWS = 10;
const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
// Backticks mark code in the prose that tracewh writes.
const prose = (text) =>
  text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));

function where({ rank, ranks }, all, which) {
  if (all === 1) return null;
  const many = ranks === all ? `all ${count(all)}` : `${count(ranks)} of ${count(all)}`;
  return element("span", "scope", ranks === 1 ? `rank ${rank}` : `${many} ranks; ${which} rank ${rank}`);
}

function findings(block) {
  return element("div", "", ...block.findings.map((each) => {
    const isFix = each.gain_ns != null;
    const ns = isFix ? each.gain_ns : each.cost_ns;
    const whole = each.is_mean ? block.mean_step_ns : block.step_ns;
    return element("article", "finding",
      element("div", "cost", element("small", "", isFix ? "gains" : "costs"), element("b", "", duration(ns)),
        element("small", "", `${percent(100 * ns / whole)} of the ${each.is_mean ? "mean " : ""}${block.period}`)),
      element("div", "",
        element("h3", "", words(each.finding), where(each, block.ranks, "most on")),
        element("p", "", ...prose(each.evidence ?? "")),
        element("p", "advice", ...prose(each.advice ?? "")),
        isFix ? element("p", "gain", `It costs ${duration(each.cost_ns)}. The gain is a replay in which ${each.what_if}.`) : null));
  }));
}

function health(block) {
  return element("div", "", ...block.problems.map((each) => element("p", "problem",
    element("span", `badge ${each.severity}`, each.severity),
    element("span", "", ...prose(each.message ?? ""), where(each, block.ranks, "as on")))));
}

function shares({ rows }) {
  return element("p", "shares", "Critical path:", ...rows.map(([name, ns, pct]) => {
    const swatch = element("i", "");
    swatch.style.background = COLOURS[name];
    return element("span", "", swatch, `${name} ${duration(ns)} (${percent(pct)})`);
  }));
}

function table({ columns, rows, total, labels }) {
  const isNumber = columns.map((_, at) => rows.some((row) => typeof row[at] === "number"));
  const entries = rows.map((row, at) => ({ row, label: labels?.[at] }));
  const body = element("tbody", ""), status = element("span", "note"), more = element("button", "");
  const filter = Object.assign(element("input", ""), { type: "search", placeholder: "Filter" });
  filter.setAttribute("aria-label", "Filter rows");
  let showsAll = false;

  const line = ({ row, label }) => element("tr", "", ...row.map((value, at) => {
    const isLong = !isNumber[at] && (!at || ["shapes", "module"].includes(columns[at][0]));
    const cell = element("td", isNumber[at] ? "number" : isLong ? "name" : "",
      (!at && label) || cellText(columns[at][0], value));
    if (value != null) cell.title = value;
    if (columns[at][0] === "pct") cell.style.setProperty("--share", `${value ?? 0}%`);
    return cell;
  }));
  const fill = () => {
    const wanted = filter.value.toLowerCase();
    const kept = entries.filter(({ row, label }) =>
      [label, ...row].some((text) => typeof text === "string" && text.toLowerCase().includes(wanted)));
    body.replaceChildren(...(showsAll ? kept : kept.slice(0, FIRST_ROWS)).map(line));
    more.hidden = kept.length <= FIRST_ROWS;
    more.textContent = showsAll ? "Show fewer" : `Show all ${count(kept.length)}`;
    status.textContent = total > rows.length
      ? `The report holds the first ${count(rows.length)} of ${count(total)} rows.` : "";
  };
  const heads = columns.map(([, heading], at) => {
    const head = element("th", isNumber[at] ? "number" : "", element("button", "", heading));
    head.onclick = () => {
      const now = head.getAttribute("aria-sort");
      const down = now ? now === "ascending" : isNumber[at];
      heads.forEach((each) => each.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", down ? "descending" : "ascending");
      const key = (entry) => (!at && entry.label) || entry.row[at];
      entries.sort((first, second) => {
        const a = key(first), b = key(second);
        if (a == null || b == null) return (a == null) - (b == null);
        return (isNumber[at] ? a - b : a.localeCompare(b, "en", { numeric: true })) * (down ? -1 : 1);
      });
      fill();
    };
    return head;
  });
  filter.oninput = fill;
  more.onclick = () => ((showsAll = !showsAll), fill());
  fill();
  return element("div", "", element("div", "tools", filter, more, status),
    element("div", "scroll",
      element("table", "", element("thead", "", element("tr", "", ...heads)), body)));
}

const paragraph = ({ block, text }) => element("p", block, ...prose(text));
const BLOCKS = { findings, health, shares, table, note: paragraph, empty: paragraph, lead: paragraph };

async function build() {
  const packed = Uint8Array.from(atob(document.getElementById("figures").text), (c) => c.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { run, facts, sections } = await new Response(stream).json();
  const main = document.querySelector("main"), nav = document.querySelector("nav"), charts = [];
  nav.append(element("b", "", "tracewh"));
  main.append(element("header", "", element("h1", "", run), element("dl", "",
    ...facts.map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value))))));
  for (const { key, title, scope, blocks, sql } of sections) {
    const isEmpty = blocks.every(({ block }) => block === "empty");
    const link = element("a", isEmpty ? "faint" : "", key === "diff" ? "Changes" : title);
    nav.append(Object.assign(link, { href: `#${key}` }));
    const section = element("section", "", element("h2", "", title, scope && element("span", "scope", scope)));
    section.id = key;
    for (const block of blocks) {
      const made = block.block in CHARTS ? element("div", "chart") : BLOCKS[block.block](block);
      if (block.block in CHARTS) charts.push([block, made]);
      section.append(made);
    }
    if (sql) section.append(element("details", "", element("summary", "", "SQL"), element("pre", "", sql)));
    main.append(section);
  }
  for (const [block, target] of charts) {
    // Let the findings show while the charts are drawn.
    await new Promise((resume) => setTimeout(resume));
    try {
      await CHARTS[block.block](block, target);
    } catch (error) {
      console.error(error);
      target.replaceWith(element("p", "empty", `This chart could not be drawn: ${error}`));
    }
  }
  document.body.dataset.ready = "true";
}

build();
