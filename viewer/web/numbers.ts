// Arithmetic on lists, and numbers as the page prints them.

export const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** Unlike Math.max(...values), this takes a list of any length. */
export const largest = (values: readonly number[]): number =>
  values.reduce((a, b) => Math.max(a, b), -Infinity);

export const smallest = (values: readonly number[]): number =>
  values.reduce((a, b) => Math.min(a, b), Infinity);

export const clamp = (value: number, least: number, most: number): number =>
  Math.max(least, Math.min(value, most));

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** How many of the rising values are at most `limit`. */
export function countUpTo(sorted: ArrayLike<number>, limit: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The first of 1, 2, 5, 10, 20, ... that is at least `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0, signDisplay: "negative" });
const SHORT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const whole = (value: number): string => WHOLE.format(value);

/** With a decimal only where it is a large part of the value. */
export const amount = (value: number): string =>
  Math.abs(value) >= 10 ? whole(value) : String(Math.round(value * 10) / 10);

export const significant = (value: number): string => (value >= 1000 ? whole(value) : SHORT.format(value));

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export const signed = (value: number, format: (size: number) => string): string =>
  (value < 0 ? "−" : "+") + format(Math.abs(value));

export const plural = (count: number, noun: string): string =>
  `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Whole numbers with their runs drawn together, as in "0–3, 8". */
export function ranges(values: readonly number[]): string {
  const runs: [first: number, last: number][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.[1] === value - 1) run[1] = value;
    else runs.push([value, value]);
  }
  return runs.map(([first, last]) => (first === last ? String(first) : `${first}–${last}`)).join(", ");
}
