// Puts the page together, for the latest reports or for a chosen one.

// A section that has nothing to show gives null.
const SECTIONS = {
  Findings: findingsSection,
  Accuracy: errorsSection,
  Speed: speedSection,
  Gate: gateSection,
  History: historySection,
};

const CHOICES = [LATEST, ...[...REPORTS].reverse().map((report) => [report])];
const shownChoice = document.getElementById("shown");

function render() {
  const reports = CHOICES[shownChoice.selectedIndex];
  resetCharts();
  const sections = Object.entries(SECTIONS)
    .map(([name, contentOf]) => [name, name.toLowerCase(), contentOf(reports)])
    .filter(([, , content]) => content);
  fill(
    document.querySelector("main"),
    verdictSection(reports),
    sections.map(([, id, content]) => element("section", { id }, content)),
  );
  fill(
    document.querySelector("nav"),
    sections.map(([name, id]) => element("a", { href: `#${id}` }, name)),
  );
}

function showReport(report) {
  shownChoice.selectedIndex = CHOICES.findLastIndex(([first]) => first === report);
  render();
  scrollTo(0, 0);
}

const reportLink = (report, text) => element("button", { class: "link", onclick: () => showReport(report) }, text);

function start() {
  findRegressions();
  document.title = [DATA.title, "kerncheck"].filter(Boolean).join(" · ");
  document.getElementById("title").textContent = DATA.title;
  const nameOf = ([report]) =>
    clipped(`${revisionText(report)} · ${report.standing} · ${report.kind} · ${runName(report)}`, 100);
  fill(
    shownChoice,
    CHOICES.map((reports) => element("option", {}, reports === LATEST ? "Latest reports" : nameOf(reports))),
  );
  shownChoice.hidden = REPORTS.length < 2;
  shownChoice.onchange = render;
  matchMedia("(prefers-color-scheme: dark)").onchange = render;
  render();
}

start();
