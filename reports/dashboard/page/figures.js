// Numbers: summing them up, and writing them. A missing figure is null.

const SCORE_LIMIT = 8;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);
const distinct = (values) => [...new Set(values)];
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const countText = (count) => count.toLocaleString("en");
const plural = (count, noun) => (count === 1 ? noun : `${noun}s`);
const counted = (count, noun) => `${countText(count)} ${plural(count, noun)}`;
// In the middle, as names differ at either end.
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text);

function figureText(value, digits = 3) {
  if (value === null) return "";
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf");
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

function durationText(seconds) {
  if (seconds === null) return "";
  const units = [
    ["s", 1],
    ["ms", 1e-3],
    ["µs", 1e-6],
    ["ns", 1e-9],
  ];
  const [unit, size] = units.find((candidate) => seconds >= 0.9995 * candidate[1]) ?? units.at(-1);
  return `${figureText(seconds / size)} ${unit}`;
}

const gigaText = (value) => (value === null ? "" : figureText(value / 1e9));
const percentText = (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`);
const changeText = (ratio) => (ratio === null ? "" : (ratio >= 1 ? "+" : "") + percentText(ratio - 1));
