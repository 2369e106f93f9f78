// What is lit up. Each light says which spans stay strong, and which stretches get a band.

import { matcher } from "report/text.js";

export const pathLight = (scene) => ({
  has: (span) => scene.isPath(span) || scene.spans.on_path[span] > 0,
});

export function nameLight(scene, typed) {
  const matches = matcher(typed);
  const hits = scene.texts.map((text, at) => matches(text) || matches(scene.labels[at]));
  return { has: (span) => !scene.isPath(span) && Boolean(hits[scene.spans.name[span]]) };
}

export function evidenceLight(scene, { bit, stretches, late_ranks, waits }) {
  const starts = new Map();
  for (const stretch of stretches) {
    if (!starts.has(stretch[0])) starts.set(stretch[0], []);
    starts.get(stretch[0]).push(stretch);
  }
  // Whether the span is at least half inside the last stretch that starts before its middle.
  const isInside = (span) => {
    const own = starts.get(scene.rank(span)) ?? [],
      [from, to] = [scene.start(span), scene.end(span)];
    let low = 0, high = own.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (own[middle][1] <= (from + to) / 2) low = middle + 1;
      else high = middle;
    }
    return low > 0 &&
      2 * (Math.min(own[low - 1][2], to) - Math.max(own[low - 1][1], from)) >= to - from;
  };
  const lit = scene.spans.lit.map((bits, span) =>
    (bits & bit) > 0 || (!scene.isPath(span) && (late_ranks.includes(scene.rank(span)) ||
      (waits && scene.spans.wait_ns[span] > 0) || (scene.isHost(span) && isInside(span))))
  );
  return { has: (span) => lit[span], stretches, isEmpty: !stretches.length && !lit.includes(true) };
}
