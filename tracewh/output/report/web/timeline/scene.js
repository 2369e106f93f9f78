// A scene's spans, and the rows that they are drawn in. A span is its index in the columns.

import { sum } from "report/text.js";

const [PATH, HOST, DEVICE] = [0, 1, 2];
export const ROW_PX = 18, AXIS_PX = 22;

export class Scene {
  constructor(data) {
    Object.assign(this, data);
    this.lanes = data.lanes.map((lane) => ({ ...lane, spans: [] }));
    data.spans.lane.forEach((lane, span) => this.lanes[lane].spans.push(span));
    this.ranks = [
      ...new Set(this.lanes.filter(({ side }) => side !== PATH).map(({ rank }) => rank)),
    ];
  }

  start = (span) => this.spans.ts_ns[span];
  end = (span) => this.spans.ts_ns[span] + this.spans.width_ns[span];
  lane = (span) => this.lanes[this.spans.lane[span]];
  rank = (span) => this.spans.path_rank[span] ?? this.lane(span).rank;
  isPath = (span) => this.lane(span).side === PATH;
  isHost = (span) => this.lane(span).side === HOST;
  text = (column, span) => this.texts[this.spans[column][span]] ?? null;
  label = (span, column = "name") =>
    this.labels[this.spans[column][span]] || this.text(column, span) ||
    (this.isPath(span) ? "(between events)" : "");

  find(rank, eventId) {
    const found = this.spans.event_id.findIndex((id, span) =>
      id === eventId && !this.isPath(span) && this.rank(span) === rank
    );
    return eventId == null || found < 0 ? null : found;
  }

  // The path, then one rank in full, then each of the others in up to three rows.
  rows(openRank) {
    const path = this.lanes.filter(({ side }) => side === PATH);
    const rows = path.map(({ label, spans }) => ({ label, spans }));
    for (const rank of [openRank, ...this.ranks.filter((each) => each !== openRank)]) {
      const lanes = this.lanes.filter((lane) => lane.rank === rank);
      const own = rank === openRank ? this.#inFull(lanes) : this.#inBrief(lanes);
      if (this.ranks.length > 1 && own.length) Object.assign(own[0], { heading: `rank ${rank}` });
      rows.push(...own.map((row, at) => ({ ...row, rank, isFirst: !at })));
    }
    let y = AXIS_PX;
    for (const row of rows) {
      row.y = y += row.isFirst ? 8 : row.label ? 2 : 0;
      y += ROW_PX;
    }
    return rows;
  }

  #inFull(lanes) {
    return lanes.map(({ label, track, spans }, at) => ({
      label: lanes[at - 1]?.track === track ? "" : label,
      spans,
    }));
  }

  #inBrief(lanes) {
    const talks = (span) => this.text("class", span) === "communication";
    const inOrder = (spans) => spans.sort((a, b) => this.start(a) - this.start(b));
    const hosts = lanes.filter(({ side }) => side === HOST);
    // On each thread, the first level that says more than "the step".
    const tops = [...new Set(hosts.map(({ track }) => track))].map((track) => {
      const own = hosts.filter((lane) => lane.track === track);
      return own.find(({ spans }) => spans.length > 3) ?? own.at(-1);
    });
    const spansOf = (some) => some.flatMap(({ spans }) => spans);
    // Other threads fill in where the busiest has nothing to show, as in a backward pass.
    const time = ({ spans }) => sum(spans.map((span) => this.spans.dur_ns[span]));
    const [main = { spans: [] }, ...others] = tops.sort((a, b) => time(b) - time(a));
    const covers = main.spans.filter((span) => this.spans.width_ns[span] > this.window_ns / 200);
    const isCovered = (span) =>
      covers.some((own) => this.start(own) <= this.start(span) && this.end(span) <= this.end(own));
    const work = [...main.spans, ...spansOf(others).filter((span) => !isCovered(span))];
    const devices = lanes.filter(({ side }) => side === DEVICE);
    const collectives = spansOf(lanes).filter((span) =>
      talks(span) && (!this.isHost(span) || this.spans.wait_ns[span] != null)
    );
    return [
      { label: "host", spans: inOrder(work.filter((span) => !talks(span))) },
      { label: "device", spans: inOrder(spansOf(devices).filter((span) => !talks(span))) },
      { label: "collectives", spans: inOrder(collectives) },
    ].filter(({ spans }) => spans.length);
  }
}
