// The pointer and the keyboard on a timeline's canvas. `board` is what they act on.

import { ROW_PX } from "report/timeline/scene.js";

export const HELP =
  "Drag to pan. Ctrl+wheel, Shift+drag or a double click zooms. Click an event for its " +
  "details, or a rank's name to open it. Keys: arrows choose an event, Enter zooms to it, W and S zoom, " +
  "A and D pan, and Esc goes back. Hatching is a wait for another rank.";
const NEAR_PX = 3;

function nearest(scene, row, ns) {
  const distance = (span) => Math.max(scene.start(span) - ns, ns - scene.end(span), 0);
  const span = row.spans.reduce((best, each) => (distance(each) <= distance(best) ? each : best));
  return { row, span, distance: distance(span) };
}

function under({ scene, rows, view }, { offsetX: x, offsetY: y }) {
  const row = rows.find((each) => y >= each.y && y < each.y + ROW_PX);
  if (!row || x < view.left) return { row };
  const found = nearest(scene, row, view.time(x));
  return found.distance <= (NEAR_PX * view.length) / view.width ? found : {};
}

export function listenToPointer(canvas, board) {
  let drag = null;
  canvas.onpointerdown = (event) => {
    drag = { x: event.offsetX, last: event.offsetX, zooms: event.shiftKey, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return board.hover(under(board, event).span, event);
    drag.hasMoved ||= Math.abs(event.offsetX - drag.x) > NEAR_PX;
    if (!drag.hasMoved) return;
    if (drag.zooms) board.marquee = [drag.x, event.offsetX].sort((a, b) => a - b);
    else board.view.pan(board.view.time(drag.last) - board.view.time(event.offsetX));
    drag.last = event.offsetX;
    board.hover();
    board.redraw();
  };
  canvas.onpointerup = (event) => {
    if (board.marquee) board.view.show(...board.marquee.map(board.view.time));
    else if (drag && !drag.hasMoved) {
      const found = under(board, event);
      if (found.span == null && found.row?.rank != null) board.open(found.row.rank);
      else board.choose(found.span == null ? null : found);
    }
    drag = board.marquee = null;
    board.redraw();
  };
  canvas.onpointercancel = () => (drag = board.marquee = null);
  canvas.onpointerleave = () => board.hover();
  canvas.ondblclick = () => board.zoomToChosen();
  canvas.addEventListener("wheel", (event) => {
    const { view } = board;
    if (event.ctrlKey || event.metaKey) {
      view.zoom(Math.exp(event.deltaY / 250), view.time(event.offsetX));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      view.pan((event.deltaX * view.length) / view.width);
    } else return;
    event.preventDefault();
    board.redraw();
  }, { passive: false });
}

export function listenToKeys(canvas, board) {
  const middle = () => {
    const { scene, chosen, view } = board;
    const [from, to] = chosen
      ? [scene.start(chosen.span), scene.end(chosen.span)]
      : [view.from, view.to];
    return (Math.max(from, view.from) + Math.min(to, view.to)) / 2;
  };
  const move = (down, along) => {
    const { scene, rows, chosen } = board;
    if (!chosen) return board.choose(nearest(scene, rows[0], middle()));
    const row = rows[rows.indexOf(chosen.row) + down];
    if (down) return row && board.choose(nearest(scene, row, middle()));
    board.choose({ row, span: row.spans[row.spans.indexOf(chosen.span) + along] ?? chosen.span });
  };
  const actions = {
    arrowleft: () => move(0, -1),
    arrowright: () => move(0, 1),
    arrowup: () => move(-1, 0),
    arrowdown: () => move(1, 0),
    w: () => board.view.zoom(0.5, middle()),
    s: () => board.view.zoom(2, middle()),
    a: () => board.view.pan(-board.view.length / 4),
    d: () => board.view.pan(board.view.length / 4),
    enter: () => board.zoomToChosen(),
    escape: () => board.reset(),
  };
  canvas.onkeydown = (event) => {
    const act = actions[event.key.toLowerCase()];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
    board.redraw();
  };
}
