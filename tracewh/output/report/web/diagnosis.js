// The first screen: the plan, the step's make-up, the fixes, and what makes them doubtful.

import { plan, shares } from "report/bars.js";
import { button, count, duration, element, percent, prose, words } from "report/text.js";
import { evidenceOf } from "report/timeline/timeline.js";

function where({ rank, ranks }, all, which) {
  if (all === 1) return null;
  const many = ranks === all ? `all ${count(all)}` : `${count(ranks)} of ${count(all)}`;
  return element(
    "span",
    "scope",
    ranks === 1 ? `rank ${rank}` : `${many} ranks; ${which} rank ${rank}`,
  );
}

function makeUp({ title, batch, groups, mfu }) {
  return element(
    "div",
    "make-up",
    element("h3", "", title),
    batch && element("p", "", batch),
    ...groups.map(([heading, parts]) => shares(heading, parts)),
    mfu && element("p", "", mfu),
  );
}

export function overview(block) {
  return element("div", "overview", block.plan && plan(block.plan), ...block.make_ups.map(makeUp));
}

export function findings(block) {
  return element(
    "div",
    "",
    ...block.findings.map((each) => {
      const isFix = each.gain_ns != null, ns = isFix ? each.gain_ns : each.cost_ns;
      const whole = each.is_mean ? block.mean_step_ns : block.step_ns;
      const show = evidenceOf(each.finding);
      return element(
        "article",
        "finding",
        element(
          "div",
          "cost",
          element("small", "", isFix ? "gains" : "costs"),
          element("b", "", duration(ns)),
          element(
            "small",
            "",
            `${percent((100 * ns) / whole)} of the ${each.is_mean ? "mean " : ""}${block.period}`,
          ),
        ),
        element(
          "div",
          "",
          element(
            "h3",
            "",
            words(each.finding),
            where(each, block.ranks, "most on"),
            show && button("Show on the timeline", show),
          ),
          element("p", "", ...prose(each.evidence ?? "")),
          element("p", "advice", ...prose(each.advice ?? "")),
          isFix
            ? element(
              "p",
              "note",
              `It costs ${
                duration(each.cost_ns)
              }. The gain is that of a replay in which ${each.what_if}.`,
            )
            : null,
        ),
      );
    }),
  );
}

export function health(block) {
  return element(
    "div",
    "",
    ...block.problems.map((each) =>
      element(
        "p",
        "problem",
        element("span", `badge ${each.severity}`, each.severity),
        element("span", "", ...prose(each.message ?? ""), where(each, block.ranks, "as on")),
      )
    ),
  );
}
