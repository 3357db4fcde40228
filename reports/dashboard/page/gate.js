// What `bench --against` and `compare` said.

const MOST_INTERVALS = 14;

const gateWord = (row) => (row.regression ? "regression" : row.verdict);

function drawIntervals({ draw }, rows) {
  const shown = rows.slice(0, MOST_INTERVALS);
  const isAlone = distinct(rows.map((row) => row.contender)).length === 1;
  const labels = shown.map((row) => (isAlone ? row.title : `${row.title} · ${shortName(row.contender)}`));
  const datasets = shown.map((row, line) => {
    const tip = [
      `${row.title} on ${shortName(row.contender)}`,
      `${changeText(row.ratio)} against ${shortName(row.against)}`,
    ];
    const data = [row.ratio_low ?? row.ratio, row.ratio, row.ratio_high ?? row.ratio].map((x) => ({ x, y: line, tip }));
    const tone = toneOf(gateWord(row));
    return dataset(row.title, styleValue(tone === "plain" ? "muted" : tone), data, {
      showLine: true,
      borderWidth: 2,
      pointRadius: [0, 4, 0],
      clip: 5,
    });
  });
  // One noisy case's interval must not squeeze all the others.
  const estimates = [1, ...shown.map((row) => row.ratio)];
  const x = {
    min: Math.max(0, smallest(estimates) - 0.2),
    max: largest(estimates) + 0.2,
    title: axisTitle("change in time"),
    ticks: { callback: changeText, includeBounds: false },
    mark: { value: 1, text: "", colour: styleValue("muted") },
  };
  draw(60 + 24 * shown.length, "scatter", datasets, {
    scales: { x, y: linesAxis(labels) },
    legend: { display: false },
  });
}

function gateSection(reports) {
  const comparisons = allRows(reports, "comparisons").sort((a, b) => b.regression - a.regression || b.ratio - a.ratio);
  const changes = allRows(reports, "changes").sort((a, b) => b.regression - a.regression);
  if (comparisons.length + changes.length === 0) return null;
  const intervals = chartCard("New against old", "the table's first rows, with their intervals");
  return [
    heading("h2", "Gate"),
    comparisons.length > 0 && [
      intervals.card,
      tableCard(
        "Comparisons",
        [
          caseColumn("title"),
          textColumn("Backend", "contender", shortName),
          textColumn("Against", "against", shortName),
          badgeColumn("Verdict", gateWord),
          figureColumn("Old", "against_seconds", durationText),
          figureColumn("New", "seconds", durationText),
          figureColumn("Change", "ratio", changeText),
          figureColumn("From", "ratio_low", changeText),
          figureColumn("To", "ratio_high", changeText),
          figureColumn("Could see", "detectable", percentText),
        ],
        comparisons,
        (shown) => drawIntervals(intervals, shown),
      ),
    ],
    changes.length > 0 &&
      tableCard(
        "Changes",
        [
          textColumn("Change", "change", (word, row) => badge(word, row.regression ? "bad" : toneOf(word))),
          textColumn("Of", "subject"),
          textColumn("What", "message"),
          textColumn("Replay", "replay", (command) => element("code", {}, command)),
        ],
        changes,
      ),
  ];
}
