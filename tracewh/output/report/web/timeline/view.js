// The stretch of time in view, and where on the canvas a time is.

const LEAST_NS = 200;

export class View {
  left = 0;
  width = 1;

  constructor(windowNs) {
    this.windowNs = windowNs;
    this.show(0, windowNs);
  }

  show(from, to) {
    this.length = Math.min(Math.max(to - from, LEAST_NS), this.windowNs);
    this.from = Math.min(Math.max((from + to - this.length) / 2, 0), this.windowNs - this.length);
    this.to = this.from + this.length;
  }

  x = (ns) => this.left + ((ns - this.from) / this.length) * this.width;
  time = (x) => this.from + ((x - this.left) / this.width) * this.length;
  pan = (ns) => this.show(this.from + ns, this.to + ns);

  zoom(factor, around = this.from + this.length / 2) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  reveal(from, to) {
    if (to < this.from || from > this.to) this.pan((from + to - this.from - this.to) / 2);
  }
}
