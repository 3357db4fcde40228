// A table that sorts by any column and filters by words.

const ROWS_AT_FIRST = 10;
const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

const getter = (source) => (typeof source === "function" ? source : (row) => row[source]);

// `source` is a row's key, or a function of the row. `show` gives the cell's content from the value and the row.
const textColumn = (title, source, show = (text) => text) => ({ title, valueOf: getter(source), show });
const figureColumn = (title, source, show = (value) => figureText(value)) => ({
  ...textColumn(title, source, show),
  isFigure: true,
});
const badgeColumn = (title, source) => textColumn(title, source, (word) => badge(word));
const caseColumn = (source) => textColumn("Case", source, (text, row) => element("span", { title: row.case }, text));

// Rows without the figure come last either way.
function sortedRows(rows, { valueOf, isFigure }, direction) {
  const order = isFigure ? compare : NATURAL_ORDER.compare;
  const isMissing = (value) => value === null || Number.isNaN(value);
  return rows
    .map((row) => [valueOf(row), row])
    .sort(([a], [b]) => isMissing(a) - isMissing(b) || direction * order(a, b))
    .map(([, row]) => row);
}

// A column that is empty throughout is left out. `onRows` gets the rows that pass the filter, in their order, at first
// and after each change.
function tableCard(title, allColumns, rows, onRows = () => {}) {
  const columns = allColumns.filter(({ valueOf }) => rows.some((row) => ![null, ""].includes(valueOf(row))));
  const cellOf = (column, row) =>
    element("td", { class: column.isFigure && "figure" }, column.show(column.valueOf(row), row));
  const textOf = (row) =>
    columns
      .map(({ valueOf, show, isFigure }) =>
        isFigure ? show(valueOf(row), row) : `${valueOf(row)} ${valueOf(row).replaceAll("_", " ")}`,
      )
      .join(" ");
  const body = element("tbody");
  const count = muted("");
  const { button, setItems } = pager(ROWS_AT_FIRST, (shown) =>
    fill(
      body,
      shown.map((row) =>
        element(
          "tr",
          {},
          columns.map((column) => cellOf(column, row)),
        ),
      ),
    ),
  );
  let ordered = rows;
  let matches = null;
  const update = () => {
    const kept = matches ? ordered.filter((row) => matches(textOf(row))) : ordered;
    count.textContent =
      (kept.length < rows.length ? `${countText(kept.length)} of ` : "") + counted(rows.length, "row");
    setItems(kept);
    onRows(kept);
  };
  const heads = columns.map((column) => {
    const onclick = () => {
      const now = head.getAttribute("aria-sort");
      const descends = now ? now === "ascending" : column.isFigure;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", descends ? "descending" : "ascending");
      ordered = sortedRows(ordered, column, descends ? -1 : 1);
      update();
    };
    const head = element(
      "th",
      { class: column.isFigure && "figure", scope: "col" },
      element("button", { onclick }, column.title),
    );
    return head;
  });
  update();
  return element(
    "div",
    { class: "card", "data-table": title },
    heading(
      "h3",
      title,
      count,
      filterBox(title, (test) => {
        matches = test;
        update();
      }),
    ),
    element(
      "div",
      { class: "scroller" },
      element("table", { "aria-label": title }, element("thead", {}, element("tr", {}, heads)), body),
    ),
    button,
  );
}
