// Builds the page from the figures that page.py packed.

import { changes } from "report/bars.js";
import { CHARTS } from "report/charts.js";
import { findings, health, overview } from "report/diagnosis.js";
import { flame } from "report/flame.js";
import { unpacked } from "report/packed.js";
import { placeFor } from "report/plots.js";
import { table } from "report/table.js";
import { element, prose } from "report/text.js";
import { timeline } from "report/timeline/timeline.js";

const paragraph = ({ block, text }) => element("p", block, ...prose(text));
const BLOCKS = {
  changes,
  findings,
  flame,
  health,
  overview,
  table,
  timeline,
  empty: paragraph,
  lead: paragraph,
  note: paragraph,
  verdict: paragraph,
};

function drawn(block) {
  try {
    return block.block in CHARTS
      ? placeFor(CHARTS[block.block](block))
      : BLOCKS[block.block](block);
  } catch (error) {
    console.error(error);
    return element("p", "empty", `This could not be drawn: ${error}`);
  }
}

function section({ key, title, scope, blocks, sql }) {
  const statements = sql.map((text) =>
    Object.assign(element("pre", "", `${text};`), { tabIndex: 0 })
  );
  const made = element(
    "section",
    "",
    element("h2", "", title, scope && element("span", "scope", scope)),
    ...blocks.map(drawn),
    sql.length ? element("details", "", element("summary", "", "SQL"), ...statements) : null,
  );
  return Object.assign(made, { id: key });
}

function link({ key, title, blocks }) {
  const isEmpty = blocks.every(({ block }) => block === "empty");
  return Object.assign(element("a", isEmpty ? "faint" : "", key === "diff" ? "Changes" : title), {
    href: `#${key}`,
  });
}

const { run, facts, sections } = await unpacked("figures").json();
// The timeline is made first, as the fixes link to what it has.
const timelines = new Map(
  sections.filter(({ key }) => key === "timeline").map((each) => [each, section(each)]),
);
document.querySelector("nav").append(element("b", "", "tracewh"), ...sections.map(link));
document.querySelector("main").append(
  element(
    "header",
    "",
    element("h1", "", run),
    element(
      "dl",
      "",
      ...facts.map(([name, value]) =>
        element("div", "", element("dt", "", name), element("dd", "", value))
      ),
    ),
  ),
  ...sections.map((each) => timelines.get(each) ?? section(each)),
);
// The browser looked for the section before it was there.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
document.body.dataset.ready = Math.round(performance.now());
