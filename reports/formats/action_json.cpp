#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "ops/case_text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/named_rows.hpp"
#include "reports/formats/run_text.hpp"

namespace kerncheck::formats {
namespace {

Json action_entry(const std::string& name, const char* unit, double value, const std::string& extra) {
  return {{"name", visible(name)}, {"unit", unit}, {"value", value}, {"extra", visible(extra)}};
}

void add_range(Json& entry, Interval interval, double scale) {
  entry["range"] = fmt::format("± {:g}", scale * (interval.high - interval.low) / 2);
}

void add_worst_scores(Json& entries, const AccuracyReport& report) {
  // JSON has no infinity, and leaving the op out would hide that it got worse.
  constexpr double not_finite = 1e30;
  std::map<std::string, double> by_name;
  for (const auto& [op, counts] : report.by_op) {
    if (const auto worst = worst_score(report, op)) by_name.emplace(name_of(op), std::min(not_finite, *worst));
  }
  for (const auto& [op, score] : by_name) entries.push_back(action_entry(op, "worst score", score, "The limit is 8"));
}

}  // namespace

std::string action_json(const Report& report) {
  Json entries = Json::array();
  // No count of findings, which would be 0.
  if (const std::string& error = report.environment().error; !error.empty())
    return to_text(Json::array({action_entry("errors", "count", 1, error)}), 1) + "\n";
  const auto add_count = [&](const char* name, int64_t count) {
    entries.push_back(action_entry(name, "count", static_cast<double>(count), counts_text(report)));
  };
  if (report.kind() == ReportKind::accuracy) add_count("findings", new_finding_count(report.accuracy()));
  add_worst_scores(entries, report.accuracy());
  for (const auto& row : named_timings(report)) {
    if (row.status != TimingStatus::timed) continue;
    // One unit for all: the action compares values, whatever their units.
    entries.push_back(
        action_entry(row.benchmark, "ns", 1e9 * row.median, joined({case_summary(row.problem), row.algorithm}, "\n")));
    add_range(entries.back(), row.interval, 1e9);
  }
  if (report.kind() == ReportKind::comparison) {
    add_count("regressions", regression_count(report.speed_comparisons(), changes_of(report)));
    for (const auto& row : named_comparisons(report)) {
      const SpeedRatio& ratio = row.ratio;
      entries.push_back(action_entry(row.benchmark, "new/old", ratio.estimate, std::string(name_of(ratio.verdict))));
      if (ratio.interval) add_range(entries.back(), *ratio.interval, 1);
    }
  }
  return to_text(entries, 1) + "\n";
}

}  // namespace kerncheck::formats
