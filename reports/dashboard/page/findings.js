// Each finding, with its minimal case, its picture and its replay line.

const FINDINGS_AT_FIRST = 12;
const FINDINGS_OPEN = 3;

function replayLine(command) {
  const code = element("code", {}, command);
  // The clipboard's own interface is not there on a page served without TLS.
  const onclick = ({ target }) => {
    getSelection().selectAllChildren(code);
    target.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  };
  return element("div", { class: "replay" }, code, element("button", { onclick }, "Copy"));
}

function findingCard(finding, isOpen) {
  const state = finding.known ? badge("known") : finding.isEarlier ? badge("not in the latest run") : badge("failed");
  const isDrawn = (label) => finding.got && ["want", "got"].includes(label);
  return element(
    "details",
    { class: "card finding", open: isOpen },
    element(
      "summary",
      {},
      state,
      element("b", {}, `${finding.kind} in ${finding.op}`),
      element("span", { class: "mono" }, finding.needs),
      muted(`${clipped(shortName(finding.backend ?? finding.report.backend), 32)} · ${revisionText(finding.report)}`),
    ),
    pair(factList(finding.facts.filter(([label]) => !isDrawn(label))), finding.got && picture(finding)),
    finding.replay && replayLine(finding.replay),
  );
}

// With those of the kernels that `bench` would not time.
function findingsOf(report) {
  const facts = (pairs) => pairs.filter(([, text]) => text);
  const untimed = rowsOf(report, "timings")
    .filter(({ status }) => status === "failed" || status === "known")
    .map((row) => ({
      kind: row.kind,
      op: row.op,
      needs: row.name,
      known: row.status === "known",
      backend: row.contender,
      facts: facts([
        ["case", row.case],
        ["what", row.message],
        ["via", row.algorithm],
      ]),
      replay: row.replay,
    }));
  return [...report.findings, ...untimed].map((finding) => ({ ...finding, report }));
}

// The last sighting of each finding that the latest runs of its series do not have.
function earlierFindings() {
  return SERIES.flatMap(({ reports, latest }) => {
    const keyOf = (finding) => `${finding.backend}\n${findingKey(finding)}`;
    const current = new Set(latest.flatMap(findingsOf).map(keyOf));
    const gone = reports.flatMap(findingsOf).filter((finding) => !current.has(keyOf(finding)));
    return [...groupBy(gone, keyOf).values()].map((sightings) => ({ ...sightings.at(-1), isEarlier: true }));
  });
}

function findingsSection(reports) {
  const current = reports.flatMap(findingsOf).sort((a, b) => a.known - b.known);
  const findings = [...current, ...(reports === LATEST ? earlierFindings() : [])];
  if (findings.length === 0) return null;
  const cardOf = (finding, place) =>
    (finding.card ??= findingCard(finding, place < FINDINGS_OPEN && !finding.known && !finding.isEarlier));
  const list = element("div", { class: "stack" });
  const { button, setItems } = pager(FINDINGS_AT_FIRST, (shown) =>
    fill(list, shown.length > 0 ? shown.map(cardOf) : muted("No finding has those words.")),
  );
  setItems(findings);
  const textOf = (finding) => [findingKey(finding), finding.backend ?? finding.report.backend, finding.facts].join(" ");
  const filter = filterBox("Findings", (matches) => setItems(findings.filter((finding) => matches(textOf(finding)))));
  return [heading("h2", "Findings", "each on the smallest case found to show it", filter), list, button];
}
