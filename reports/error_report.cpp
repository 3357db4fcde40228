#include "reports/error_report.hpp"

#include "reports/accuracy_json.hpp"
#include "reports/performance_json.hpp"

namespace kerncheck {

Report error_report(ReportKind kind, Environment environment, const std::string& error) {
  environment.error = error;
  if (kind == ReportKind::accuracy) return {AccuracyReport{.environment = environment, .stopped_because = error}};
  if (kind == ReportKind::performance) return {PerformanceReport{.environment = environment, .stopped_because = error}};
  return {ComparisonReport{.environment = environment, .warnings = {error}}};
}

std::string error_report_json(const Report& report) {
  if (report.kind() == ReportKind::accuracy) return accuracy_report_json(report.accuracy());
  if (report.kind() == ReportKind::performance) return performance_report_json(report.performance());
  return comparison_report_json(report.comparison());
}

}  // namespace kerncheck
