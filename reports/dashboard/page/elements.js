// The parts that the sections are built of. A string only ever becomes a text node, so no name is read as markup.

// `attributes` may hold listeners, as `onclick`. Children may be nested in arrays; false, null and "" are left out.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  fill(node, children);
  return node;
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
}

const TONES = new Map([
  ...["passed", "timed", "faster", "fixed_finding"].map((word) => [word, "good"]),
  ...["failed", "regression"].map((word) => [word, "bad"]),
  ...["incomplete", "nothing judged", "known", "slower", "too_noisy"].map((word) => [word, "notable"]),
]);

const toneOf = (word) => TONES.get(word) ?? "plain";

const badge = (word, tone = toneOf(word)) =>
  element("span", { class: "badge", "data-tone": tone }, word.replaceAll("_", " "));

const muted = (text) => element("span", { class: "muted" }, text);

const heading = (tag, title, note, ...controls) =>
  element(
    "div",
    { class: "heading" },
    element(tag, {}, title),
    note && muted(note),
    element("div", { class: "controls" }, controls),
  );

const pair = (...cards) => element("div", { class: "pair" }, cards);

const factList = (facts) =>
  element(
    "dl",
    { class: "facts" },
    facts.map(([label, text]) => [element("dt", {}, label), element("dd", { "data-fact": label }, text)]),
  );

// Calls `onChoice` with one of `choices`: now with the first, and again on each change.
function chooser(label, choices, nameOf, onChoice) {
  const onchange = (event) => onChoice(choices[event.target.selectedIndex]);
  onChoice(choices[0]);
  return element(
    "select",
    { "aria-label": label, onchange, hidden: choices.length < 2 },
    choices.map((choice) => element("option", {}, nameOf(choice))),
  );
}

// Calls `onFilter` with a test that a text has all the typed words.
function filterBox(label, onFilter) {
  const oninput = (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    onFilter((text) => words.every((word) => text.toLowerCase().includes(word)));
  };
  return element("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${label}`, oninput });
}

// Shows `first` items, and more at each press of its button, so that a long list costs nothing until it is read.
function pager(first, show) {
  let items = [];
  let count = first;
  const update = () => {
    show(items.slice(0, count));
    button.hidden = count >= items.length;
    button.textContent = `Show more (${countText(items.length - count)} left)`;
  };
  const button = element("button", {
    class: "more",
    onclick: () => {
      count *= 4;
      update();
    },
  });
  return {
    button,
    setItems: (newItems) => {
      items = newItems;
      update();
    },
  };
}
