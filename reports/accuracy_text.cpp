#include "reports/accuracy_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "ops/case_text.hpp"
#include "ops/geometry.hpp"
#include "reports/counted.hpp"
#include "reports/kept_findings_text.hpp"
#include "reports/known_file.hpp"
#include "reports/replay_line.hpp"

namespace kerncheck {
namespace {

using Texts = std::vector<std::string>;

std::string some_of(Texts items, size_t most, std::string_view separator = ", ") {
  if (items.size() > most) {
    items[most - 1] = fmt::format("... {} more", items.size() - most + 1);
    items.resize(most);
  }
  return fmt::format("{}", fmt::join(items, separator));
}

constexpr size_t most_values_shown = 12;

std::string values_text(const Values& values, DType dtype, size_t skipped = 0) {
  Texts items;
  if (skipped > 0) items.push_back(fmt::format("{} more ...", skipped));
  for (size_t i = skipped; i < values.size(); ++i) items.push_back(scalar_text(values[i], dtype));
  return "[" + some_of(items, most_values_shown) + "]";
}

/// How many outputs to leave out so that the one that is furthest off is shown.
size_t outputs_to_skip(const Finding& finding) {
  const auto error = [&](size_t i) {
    const double size = finding.got[i] == finding.want[i] ? 0 : std::abs(finding.got[i] - finding.want[i]);
    return std::isnan(size) ? HUGE_VAL : size;
  };
  const size_t count = std::min(finding.got.size(), finding.want.size());
  size_t worst = 0;
  for (size_t i = 1; i < count; ++i) worst = error(i) > error(worst) ? i : worst;
  return count <= most_values_shown || worst + 1 < most_values_shown ? 0 : worst - most_values_shown / 2;
}

std::string inputs_text(const Case& problem, const Operands& inputs) {
  Texts parts;
  for (const Role role : roles_of(problem)) {
    if (role == output_role(problem.op) || inputs[role].empty()) continue;
    parts.push_back(fmt::format("{}={}", name_of(role), values_text(inputs[role], dtype_of(problem, role))));
  }
  const Role output = output_role(problem.op);
  if (!inputs[output].empty())
    parts.push_back(
        fmt::format("{} before={}", name_of(output), values_text(inputs[output], dtype_of(problem, output))));
  return fmt::format("{}", fmt::join(parts, "  "));
}

/// Lines of a label and a text, which may have several lines itself.
class Entries {
 public:
  void add(std::string_view label, std::string_view value) {
    if (value.empty()) return;
    text += fmt::format("  {:<7} ", label);
    for (const char letter : value) {
      const bool is_control = static_cast<unsigned char>(letter) < ' ' && letter != '\t';
      text += letter == '\n' ? "\n          " : std::string(1, is_control ? ' ' : letter);
    }
    text += '\n';
  }

  std::string text;
};

std::string finding_text(const AccuracyReport& report, size_t index, const std::string& replay, Palette palette) {
  const Finding& finding = report.findings[index];
  const Lineage lineage = report.lineages.empty() ? Lineage{} : report.lineages[index];
  const Trial& trial = finding.trial;
  const Case& problem = trial.problem;
  const DType output = dtype_of(problem, output_role(problem.op));
  Texts history{fmt::format("found at case {}", finding.found_at)};
  if (!finding.original.name.empty()) history[0] += fmt::format(" ({})", finding.original.name);
  if (!lineage.corpus_file.empty()) history[0] = "from " + lineage.corpus_file;
  if (finding.shrink_steps > 0) history.push_back("shrunk in " + counted(finding.shrink_steps, "step"));
  if (finding.occurrences > 1) history.push_back(fmt::format("seen {} times", finding.occurrences));
  Entries entries{fmt::format("{}  {:<40} {}\n", finding.known_reason ? palette.notable("KNOWN") : palette.bad("FAIL"),
                              fmt::format("{}  {}", name_of(problem.op), name_of(finding.kind)),
                              fmt::join(history, ", "))};
  Texts calls;
  for (const Trial& call : trial.earlier_calls)
    calls.push_back(fmt::format("{}  {}", name_of(call.problem.op), case_summary(call.problem)));
  entries.add("after", some_of(calls, 4, "\n"));
  entries.add("case", case_summary(problem));
  if (trial.inputs) entries.add("inputs", inputs_text(problem, *trial.inputs));
  if (!finding.got.empty()) {
    const size_t skipped = outputs_to_skip(finding);
    entries.add("want", values_text(finding.want, output, skipped));
    entries.add("got", values_text(finding.got, output, skipped));
  }
  entries.add("what", finding.message);
  if (element_count(shape_of(problem, output_role(problem.op))) > 1) entries.add("where", finding.where);
  entries.add("needs", fmt::format("{}", fmt::join(finding.needs, ", ")));
  if (!finding.looks_like.empty()) entries.add("looks like:", finding.looks_like);
  entries.add("bits", finding.effective_precision);
  if (!finding.explained_by.empty())
    entries.add("note", fmt::format("it would pass if the algorithm declared {{{}}}", finding.explained_by));
  if (trial.algorithm != Algorithm{}.name)
    entries.add("via",
                finding.route.empty() ? trial.algorithm : fmt::format("{} ({})", trial.algorithm, finding.route));
  if (finding.shrink_steps > 0) {
    entries.add("first", case_summary(finding.original) +
                             (finding.original_where.empty() ? "" : "\nwrong there: " + finding.original_where));
  }
  if (report.environment.devices.size() > 1 && !lineage.device.empty())
    entries.add("device", lineage.device + ", but not every device");
  entries.add("printed", finding.backend_output);
  entries.add("known", finding.known_reason.value_or(""));
  if (!report.environment.known_file.empty() && !finding.known_reason)
    entries.add("entry", known_entry_line(entry_for(finding, "...")));
  entries.add("replay", replay);
  return entries.text;
}

std::string table_text(const AccuracyReport& report) {
  constexpr std::string_view row = "{:<21}{:>8}{:>8}{:>7}{:>13}{:>13}\n";
  std::string text = fmt::format(row, "op", "passed", "failed", "known", "unsupported", "worst score");
  for (const auto& [op, counts] : report.by_op) {
    std::optional<double> worst;
    for (const auto& [key, accuracy] : report.accuracy) {
      if (key.op != op) continue;
      for (const ErrorMeasures& errors : accuracy.errors) worst = std::max(worst.value_or(0), errors.score);
    }
    text += fmt::format(row, name_of(op), counts[Verdict::passed], counts[Verdict::failed], counts[Verdict::known],
                        counts[Verdict::unsupported], worst ? fmt::format("{:.3g}", *worst) : "-");
  }
  return text;
}

std::string output_rounding_text(const AccuracyReport& report) {
  std::set<std::string> by_steps;
  bool was_seen = false;
  for (const auto& [key, row] : report.accuracy) {
    was_seen |= row.output_rounding.has_value();
    if (row.output_rounding == OutputRounding::each_step) by_steps.insert(key.algorithm);
  }
  if (by_steps.empty()) return was_seen ? "output rounding seen: once\n" : "";
  by_steps.erase(Algorithm{}.name);
  return fmt::format("output rounding seen: each_step{}\n",
                     by_steps.empty() ? "" : ", in " + some_of({by_steps.begin(), by_steps.end()}, 5));
}

std::string omissions_text(const AccuracyReport& report) {
  std::vector<std::pair<int64_t, std::string>> reasons;
  for (const auto& [reason, count] : report.unsupported_reasons) reasons.emplace_back(count, reason);
  std::ranges::stable_sort(reasons, std::greater<>(), &decltype(reasons)::value_type::first);
  Texts lines;
  for (const auto& [count, reason] : reasons)
    lines.push_back(fmt::format("{} x {}", count, reason.substr(0, std::min<size_t>(160, reason.find('\n')))));
  std::string text = lines.empty() ? "" : fmt::format("unsupported:\n  {}\n", some_of(lines, 5, "\n  "));
  for (const Check check : {Check::projected, Check::sampled}) {
    const auto count = std::ranges::count(report.cases, check, &CaseResult::check);
    if (count > 0)
      text += fmt::format("{} judged {}\n", counted(count, "large case"),
                          check == Check::projected ? "in every element, by projection" : "on sampled elements only");
  }
  if (report.coverage && report.counts.judged() > 0) {
    const Coverage& coverage = *report.coverage;
    text += fmt::format("coverage: {} of {} features, and {} of their {} pairs\n",
                        coverage.features - std::ssize(coverage.not_covered), coverage.features,
                        coverage.pairs - std::ssize(coverage.holes), coverage.pairs);
    if (!coverage.not_covered.empty()) text += fmt::format("not covered: {}\n", some_of(coverage.not_covered, 14));
  }
  return text;
}

std::string verdict_text(const AccuracyReport& report, Palette palette) {
  const auto known =
      std::ranges::count_if(report.findings, [](const Finding& finding) { return finding.known_reason.has_value(); });
  const int64_t fresh = std::ssize(report.findings) - known;
  std::string text = counted(report.counts.judged(), "case") + " judged";
  if (!report.environment.description.stand_in) text += fmt::format(" in {:.1f} s", report.seconds);
  text += fresh > 0 ? ", " + counted(fresh, "finding") : ", no findings";
  if (known > 0) text += fmt::format(" ({} known)", known);
  if (report.stopped_because) text += "; incomplete: " + *report.stopped_because;
  if (fresh > 0) return palette.bad("FAILED") + "  " + text;
  if (report.counts.judged() == 0) {
    const std::string usual =
        report.counts[Verdict::unsupported] > 0 ? "every case was unsupported" : "there was no case to run";
    return palette.notable("NOTHING JUDGED") + "  " +
           (report.counts[Verdict::unsupported] > 0 ? usual : report.stopped_because.value_or(usual));
  }
  return (report.stopped_because ? palette.notable("INCOMPLETE") : palette.good("PASSED")) + "  " + text;
}

}  // namespace

std::string Palette::painted(std::string_view code, std::string_view text) const {
  return is_on ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string backend_text(const std::string& name, const Description& description) {
  Texts versions;
  for (const auto& [library, version] : description.versions)
    versions.push_back(fmt::format("{} {}", library, version));
  Texts details{description.stand_in ? "A STAND-IN, not real hardware" : "", description.device,
                fmt::format("{}", fmt::join(versions, ", "))};
  std::erase(details, "");
  return details.empty() ? name : fmt::format("{} ({})", name, fmt::join(details, "; "));
}

std::string accuracy_report_text(const AccuracyReport& report, const std::optional<std::string>& path,
                                 Palette palette) {
  std::string text;
  for (size_t i = 0; i < report.findings.size(); ++i)
    text += "\n" + finding_text(report, i, replay_line(report, i, path), palette);
  if (!report.by_op.empty()) text += "\n" + table_text(report);
  text += "\n" + output_rounding_text(report) + omissions_text(report) + kept_findings_text(report, palette);
  if (path) text += fmt::format("report: {}\n", *path);
  return text + verdict_text(report, palette) + "\n";
}

}  // namespace kerncheck
