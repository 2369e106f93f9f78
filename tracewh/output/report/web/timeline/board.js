// A timeline's canvas and its state: the scene, the stretch in view, what is lit and what is chosen.

import { onNewTheme } from "report/colours.js";
import { duration, element } from "report/text.js";
import { brief, details } from "report/timeline/details.js";
import { HELP, listenToKeys, listenToPointer } from "report/timeline/input.js";
import { paint } from "report/timeline/paint.js";
import { ROW_PX } from "report/timeline/scene.js";
import { View } from "report/timeline/view.js";

export class Board {
  canvas = Object.assign(element("canvas", ""), { tabIndex: 0 });
  range = element("span", "note range");
  #tip = Object.assign(element("div", "tip"), { hidden: true });
  #panel = Object.assign(element("div", "details"), { hidden: true });
  element = element("div", "board", this.canvas, this.#tip, this.#panel);
  #bounds;
  #onOpen;

  constructor(bounds, onOpen) {
    [this.#bounds, this.#onOpen] = [bounds, onOpen];
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-label", `Timeline. ${HELP}`);
    this.#panel.setAttribute("aria-live", "polite");
    listenToPointer(this.canvas, this);
    listenToKeys(this.canvas, this);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    onNewTheme(() => this.redraw());
  }

  show(scene, rank) {
    Object.assign(this, { scene, view: new View(scene.window_ns), light: null });
    this.open(scene.ranks.includes(rank) ? rank : scene.ranks[0]);
  }

  open(rank) {
    Object.assign(this, { rank, rows: this.scene.rows(rank) });
    this.canvas.style.height = `${(this.rows.at(-1)?.y ?? 0) + ROW_PX + 6}px`;
    this.#onOpen(rank);
    this.choose(null);
  }

  choose(chosen) {
    this.chosen = chosen;
    this.#panel.hidden = !chosen;
    if (chosen) {
      const { scene } = this, { span } = chosen;
      this.#panel.replaceChildren(...details(scene, span, this.#bounds, (other) => this.go(other)));
      this.view.reveal(scene.start(span), scene.end(span));
    }
    this.redraw();
  }

  go(span) {
    const rowOf = () => this.rows.find(({ spans }) => spans.includes(span));
    if (!rowOf()) this.open(this.scene.rank(span));
    this.choose({ row: rowOf(), span });
  }

  zoomToChosen() {
    if (!this.chosen) return;
    const from = this.scene.start(this.chosen.span), to = this.scene.end(this.chosen.span);
    this.view.show(2 * from - to, 2 * to - from);
    this.redraw();
  }

  reset() {
    this.view.show(0, this.scene.window_ns);
    this.choose(null);
  }

  hover(span, event) {
    this.#tip.hidden = span == null;
    if (span == null) return;
    this.#tip.replaceChildren(
      ...brief(this.scene, span, this.#bounds).map((line) => element("div", "", line)),
    );
    const left = Math.min(event.offsetX + 12, this.canvas.clientWidth - this.#tip.offsetWidth);
    Object.assign(this.#tip.style, {
      left: `${Math.max(left, 0)}px`,
      top: `${event.offsetY + 16}px`,
    });
  }

  redraw() {
    this.range.textContent = `${duration(this.view.length)} in view, from ${
      duration(this.view.from)
    }`;
    if (this.canvas.clientWidth) paint(this.canvas, this);
  }
}
