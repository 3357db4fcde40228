#pragma once

#include <array>

#include "reports/formats/file_kind.hpp"
#include "reports/records/any_report.hpp"

namespace kerncheck::formats {

std::string junit_xml(const Report& report);
std::string markdown_summary(const Report& report);
std::string csv_table(const Report& report);
std::string benchmark_json(const Report& report);
std::string action_json(const Report& report);

struct Format {
  const char* option;
  const char* description;
  std::string (*render)(const Report&);
  const FileKind* kind;
  /// Set for one that suits no other kind of report.
  std::optional<ReportKind> only_for;
};

inline constexpr std::array all_formats{
    Format{"--junit", "JUnit XML", junit_xml, &junit_file},
    Format{"--markdown", "a summary in Markdown, for a pull request or\n$GITHUB_STEP_SUMMARY", markdown_summary,
           &markdown_file},
    Format{"--csv", "a table in CSV", csv_table, &csv_file},
    Format{"--benchmark-json", "Google Benchmark's JSON", benchmark_json, &benchmark_file, ReportKind::performance},
    Format{"--action-json", "github-action-benchmark's customSmallerIsBetter JSON", action_json, &action_file},
};

}  // namespace kerncheck::formats
