// What is known of one span, in words.

import { button, count, duration, element } from "report/text.js";

// What an event waited for last, by the kind of the graph's edge. Each takes that event's name.
const REASONS = {
  stream: (name) => ["It was already queued, behind ", name, ", and began % after that ended."],
  stream_wait: (
    name,
  ) => ["It waited for ", name, " on another stream, and began % after that ended."],
  launch: (
    name,
  ) => [
    "Its stream was idle, waiting for the host. It began % after its launch, ",
    name,
    ", returned.",
  ],
  launch_start: (
    name,
  ) => ["Its stream was idle, waiting for the host. It began % into its launch, ", name, "."],
  hand_off: (name) => ["It waited for another thread, and began % after ", name, " there."],
};
// A device starts work sooner than this once it can, so after longer something else held it up.
const LONGEST_LATENCY_NS = 500_000;
const unexplained = (
  name,
) => [
  "The last thing that it is known to wait for, ",
  name,
  ", was % earlier. The trace does not show what held it up since.",
];
const otherReason = (name) => ["It waited for ", name, ", and began % after that."];

export function brief(scene, span, bounds) {
  const { events, dur_ns, wait_ns } = scene.spans, kind = scene.text("class", span);
  const name = (events[span] > 1 ? `${count(events[span])} short events, such as ` : "") +
    scene.label(span);
  const waited = wait_ns[span] ? `, of which ${duration(wait_ns[span])} is a wait` : "";
  return [name, `${bounds[kind] ?? kind}, ${duration(dur_ns[span])}${waited}`];
}

// `go` chooses another span.
export function details(scene, span, bounds, go) {
  const of = (column) => scene.spans[column][span], text = (column) => scene.text(column, span);
  const rank = scene.rank(span), [title, summary] = brief(scene, span, bounds);
  const linked = (name, eventId) => {
    const other = scene.find(rank, eventId);
    return other == null
      ? name
      : Object.assign(button(name, () => go(other)), { className: "link" });
  };
  const facts = [
    ["Name", text("name") !== scene.label(span) && text("name")],
    [
      "Time",
      `${summary}, from ${duration(scene.start(span))}${
        scene.ranks.length > 1 ? ` on rank ${rank}` : ""
      }` +
      (of("on_path") && !scene.isPath(span) ? "; on the critical path" : ""),
    ],
    [
      "Waited for",
      of("wait_ns") != null &&
      (of("last_rank") === rank
        ? "no one: it arrived last"
        : `rank ${of("last_rank")}, which arrived last`),
    ],
    [
      "Launch",
      text("launch") &&
      [
        linked(text("launch"), of("launch_id")),
        `, ${duration(Math.abs(of("since_launch_ns")))} ${
          of("since_launch_ns") < 0 ? "after" : "before"
        } its start`,
      ],
    ],
    ["Op", text("op")],
    ["Shapes", text("input_dims")],
    ["Module", text("module")],
    ["Source", text("source_line")],
    ["Why then", why(scene, span, linked)],
  ];
  const pairs = facts.filter(([, value]) => value).flatMap((
    [name, value],
  ) => [element("dt", "", name), element("dd", "", ...[value].flat())]);
  return [element("h3", "", title), element("dl", "", ...pairs)];
}

function why(scene, span, linked) {
  const edge = scene.text("edge", span), { after_id, delay_ns, is_inferred } = scene.spans;
  if (!edge) return null;
  const name = scene.text("after", span) == null
    ? "work that was not recorded"
    : scene.label(span, "after");
  // The name is a node, so that nothing in it is taken for the mark of the delay.
  const parts = (delay_ns[span] > LONGEST_LATENCY_NS ? unexplained : REASONS[edge] ?? otherReason)(
    element("span", "", linked(name, after_id[span])),
  );
  return [
    ...parts.map((part) =>
      typeof part === "string" ? part.replace("%", duration(delay_ns[span])) : part
    ),
    is_inferred[span] ? " That wait is inferred from the times, and not recorded." : "",
  ];
}
