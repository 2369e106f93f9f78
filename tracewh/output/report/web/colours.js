// One colour for one kind of thing, in every chart. All carry white text, on both themes.

export const [BLUE, ORANGE, GREEN, PURPLE, RED, GOLD, TEAL, SLATE, GREY] = [
  "#2f6fd0",
  "#cf6a0a",
  "#23875f",
  "#8059c4",
  "#cf3c55",
  "#9a7d00",
  "#14879c",
  "#64778c",
  "#868f9c",
];
export const PALETTE = [BLUE, GREEN, PURPLE, GOLD, TEAL, RED, ORANGE, SLATE];

const KINDS = [
  [
    BLUE,
    "Compute kernels",
    "compute",
    "gpu_compute_bound",
    "gemm",
    "forward",
    "Step time",
    "decode",
  ],
  [ORANGE, "Communication", "communication", "gpu_communication_bound"],
  [TEAL, "Copies", "memory", "copy"],
  [GREEN, "Host ops", "op", "cpu_bound", "elementwise", "backward", "host work", "prefill"],
  [SLATE, "annotation", "between queued kernels"],
  [PURPLE, "Runtime calls", "runtime", "attention", "optimizer", "after blocking calls"],
  [RED, "Data loading", "data loading", "data", "gpu_kernel_launch_overhead"],
  [GOLD, "gpu_kernel_kernel_overhead"],
  [GREY, "Other", "Idle", "other", "not recorded"],
];
const COLOURS = new Map(KINDS.flatMap(([colour, ...names]) => names.map((name) => [name, colour])));

export const colourOf = (name) => COLOURS.get(name) ?? GREY;

// Names with no colour of their own take those that the others leave.
export function coloursOf(names) {
  const free = PALETTE.filter((colour) => !names.some((name) => COLOURS.get(name) === colour));
  return names.map((name) => COLOURS.get(name) ?? free.shift() ?? GREY);
}

export const themed = (name) =>
  getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

export const onNewTheme = (redraw) =>
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
