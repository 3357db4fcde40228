#pragma once

#include <variant>

#include "reports/records/performance.hpp"

namespace kerncheck {

/// A report of any kind, as every output renders it.
struct Report {
  /// In the order of ReportKind.
  std::variant<AccuracyReport, PerformanceReport, ComparisonReport> content;

  [[nodiscard]] ReportKind kind() const { return static_cast<ReportKind>(content.index()); }
  [[nodiscard]] const Environment& environment() const {
    return std::visit([](const auto& report) -> const Environment& { return report.environment; }, content);
  }

  // Each is empty in a report of another kind, so that an output need not ask which it has.
  [[nodiscard]] const AccuracyReport& accuracy() const { return or_empty<AccuracyReport>(); }
  [[nodiscard]] const PerformanceReport& performance() const { return or_empty<PerformanceReport>(); }
  [[nodiscard]] const ComparisonReport& comparison() const { return or_empty<ComparisonReport>(); }

  [[nodiscard]] const std::vector<SpeedComparison>& speed_comparisons() const {
    return kind() == ReportKind::comparison ? comparison().comparisons : performance().comparisons;
  }
  [[nodiscard]] const std::optional<std::string>& stopped_because() const {
    return kind() == ReportKind::accuracy ? accuracy().stopped_because : performance().stopped_because;
  }

 private:
  template <class Kind>
  [[nodiscard]] const Kind& or_empty() const {
    static const Kind empty{};
    return std::holds_alternative<Kind>(content) ? std::get<Kind>(content) : empty;
  }
};

}  // namespace kerncheck
