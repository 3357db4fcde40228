// Want, got and their difference, as grids of shaded cells.

const MOST_LABELLED_CELLS = 16;
const WRAPPED_COLUMNS = 32;

const complexOf = (value) => (Array.isArray(value) ? value : [value, 0]).map(numberOf);
const modulus = ([re, im]) => Math.hypot(re, im);

// A NaN or an infinity that is wanted is no error.
const difference = (got, want) => got.map((part, place) => (Object.is(part, want[place]) ? 0 : part - want[place]));

function complexText([re, im], digits) {
  if (im === 0) return figureText(re, digits);
  return `${figureText(re, digits)}${im < 0 ? "-" : "+"}${figureText(Math.abs(im), digits)}i`;
}

function coordinatesOf(index, shape) {
  return shape.map((extent, axis) => Math.floor(index / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % extent);
}

// The fewest digits that show the largest error.
function digitsToTellApart(scale, worstError) {
  const needed = Math.ceil(Math.log10(scale / worstError)) + 1;
  return Number.isFinite(needed) ? Math.min(17, Math.max(3, needed)) : 3;
}

function grid(name, values, { shape, columns, scale, digits, hueOf }) {
  const isLabelled = values.length <= MOST_LABELLED_CELLS;
  const cells = values.map((value, index) => {
    const size = modulus(value);
    // The least error still shows, and a label stays legible.
    const strength = size > 0 ? 15 + (isLabelled ? 35 : 85) * (size / scale) : 0;
    return element(
      "div",
      {
        class: Number.isFinite(size) ? "cell" : "cell not-finite",
        title: `${name}[${coordinatesOf(index, shape)}] = ${complexText(value, 17)}`,
        style: `--hue: var(--${hueOf(value)}); --strength: ${strength}%`,
      },
      isLabelled && complexText(value, digits),
    );
  });
  const template = `grid-template-columns: repeat(${columns}, ${isLabelled ? "auto" : "minmax(0, 16px)"})`;
  return element(
    "figure",
    {},
    element("figcaption", {}, name),
    element("div", { class: "scroller" }, element("div", { class: "cells", style: template }, cells)),
  );
}

function picture(finding) {
  if (finding.got.length === 0 || finding.want.length !== finding.got.length) {
    return element("p", { class: "muted" }, "No picture: the kernel gave no output, or one too large for the report.");
  }
  const [want, got] = [finding.want, finding.got].map((values) => values.map(complexOf));
  const errors = got.map((value, index) => difference(value, want[index]));
  const scaleOf = (values) => largest([0, ...values.map(modulus).filter(Number.isFinite)]);
  const shape = finding.shape.reduce((a, b) => a * b, 1) === want.length ? finding.shape : [want.length];
  const rowLength = shape.filter((extent) => extent > 1).at(-1) ?? 1;
  const layout = { shape, columns: rowLength > 2 * WRAPPED_COLUMNS ? WRAPPED_COLUMNS : rowLength };
  const scale = scaleOf([...want, ...got]);
  const outputs = {
    ...layout,
    scale,
    digits: digitsToTellApart(scale, scaleOf(errors)),
    hueOf: ([re]) => (re < 0 ? "negative" : "positive"),
  };
  const differing = errors.filter((error) => modulus(error) !== 0).length;
  return element(
    "div",
    { class: "picture" },
    grid("want", want, outputs),
    grid("got", got, outputs),
    grid("difference", errors, { ...layout, scale: scaleOf(errors), digits: 3, hueOf: () => "bad" }),
    element(
      "p",
      { class: "muted" },
      `Output [${shape}]: ${differing} of ${counted(want.length, "element")} ` +
        `${differing === 1 ? "differs" : "differ"}. Point at one for its place and value.`,
    ),
  );
}
