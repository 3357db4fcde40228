// Sorts the reports into series: runs of the same cases on the same backend, oldest first.

// By the time of each commit's first run, so that an old commit keeps its place when it is run again.
function inOrder(reports) {
  const byTime = [...reports].sort((a, b) => timeOf(a) - timeOf(b));
  const byCommit = groupBy(byTime, (report) => report.commit || report);
  return [...byCommit.values()].flat();
}

// Labels such as gcc and clang, which share commits and recur, are series. Others only name a run.
function splitByLabel(reports) {
  const spread = (runs, key) => distinct(runs.map((report) => report[key])).length > 1;
  const commits = [
    ...groupBy(
      reports.filter((report) => report.commit),
      (report) => report.commit,
    ).values(),
  ];
  if (!commits.some((runs) => spread(runs, "label"))) return new Map([["", reports]]);
  const recurring = new Set(
    [...groupBy(reports, (report) => report.label)]
      .filter(([, runs]) => spread(runs, "commit"))
      .map(([label]) => label),
  );
  return groupBy(reports, (report) => (recurring.has(report.label) ? report.label : ""));
}

// The runs of the last commit, or without git of the last label, but for those that were repeated since.
function latestOf(reports) {
  const revision = (report) => report.commit || report.label;
  const last = reports.filter((report) => revision(report) === revision(reports.at(-1)));
  return [...groupBy(last, (report) => JSON.stringify([report.label, report.seed])).values()].map((runs) =>
    runs.at(-1),
  );
}

function seriesOf(reports) {
  const keyOf = ({ kind, compares_accuracy, backend, device, scope }) =>
    JSON.stringify([kind, compares_accuracy, backend, device, scope]);
  return [...groupBy(reports, keyOf).values()].flatMap((alike) =>
    [...splitByLabel(alike)].map(([label, runs]) => ({
      kind: runs[0].kind,
      name: [label, runName(runs[0])].filter(Boolean).join(" · "),
      reports: runs,
      latest: latestOf(runs),
    })),
  );
}

// A run that gave no result knows no device, and so is in no series that a later run could put right.
function withoutPastErrors(reports) {
  const isError = (report) => report.facts.some(([label]) => label === "error");
  const repeats = (later, error) =>
    later.kind === error.kind &&
    timeOf(later) > timeOf(error) &&
    (later.commit !== error.commit || later.backend.startsWith(error.backend));
  return reports.filter((report) => !isError(report) || !reports.some((later) => repeats(later, report)));
}

const REPORTS = inOrder(withoutPastErrors(DATA.reports));
const SERIES = seriesOf(REPORTS);
const LATEST = SERIES.flatMap((series) => series.latest);
