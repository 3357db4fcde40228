#include "reports/stored_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/text_file.hpp"
#include "reports/private_values.hpp"

namespace kerncheck {

void check_format_version(const Json& file, std::string_view key) {
  const Json* version = find_key(file, key);
  if (version != nullptr && read_integer(*version, key, 1, INT32_MAX) > 1)
    throw InputError(fmt::format("its {} is {}, which needs a later kerncheck than this one", key, to_text(*version)));
}

std::optional<std::string> read_stop_reason(const JsonNode& root) {
  return root["complete"].flag(true) ? std::nullopt : std::optional(root["stopped_because"].text());
}

Report read_report(const Json& report) {
  if (!report.is_object() || !report.contains("schema"))
    throw InputError("it is no kerncheck report: it has no \"schema\"");
  check_format_version(report, "schema");
  const std::optional<Json> cleaned = without_private_values(report);
  const JsonNode root(cleaned ? *cleaned : report);
  const ReportKind kind = root["report"].name(ReportKind::accuracy);
  if (kind == ReportKind::accuracy) return {read_accuracy_report(root)};
  if (kind == ReportKind::performance) return {read_performance_report(root)};
  return {read_comparison_report(root)};
}

StoredReport read_stored_report(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  return {path, read_in(path, [&] { return read_report(parse_json(text)); })};
}

}  // namespace kerncheck
