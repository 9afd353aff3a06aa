// Numbers as people read them.

const UNKNOWN = "–";
const UNITS = [
  ["h", 3600, 7200],
  ["min", 60, 120],
  ["s", 1, 1],
  ["ms", 1e-3, 1e-3],
  ["µs", 1e-6, 0],
];

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const shortNumbers = new Intl.NumberFormat("en", { notation: "compact" });

const count = (number) => (number == null ? UNKNOWN : wholeNumbers.format(number));
const rounded = (number) => (Math.abs(number) >= 100 ? count(number) : threeDigits.format(number));
const plural = (number, noun) => (number === 1 ? noun : `${noun}s`);
const counted = (number, noun) => `${count(number)} ${plural(number, noun)}`;
const unitFor = (seconds) => UNITS.find(([, , least]) => Math.abs(seconds) >= least);

function duration(seconds) {
  if (!seconds) {
    return seconds == null ? UNKNOWN : "0";
  }
  const [unit, size] = unitFor(seconds);
  return `${rounded(seconds / size)} ${unit}`;
}

/** A moment, with the digits that tell it from others in the window. */
function moment(seconds, [from, to]) {
  const [unit, size] = unitFor(Math.min(to, 1));
  const digits = Math.max(0, Math.ceil(-Math.log10((to - from) / size)) + 2);
  return `${seconds ? (seconds / size).toLocaleString("en", { maximumFractionDigits: digits }) : 0} ${unit}`;
}
