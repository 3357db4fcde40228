#include "suites/trial_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/json_parser.hpp"
#include "core/limits.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/suite_line.hpp"
#include "ops/trial_json.hpp"
#include "suites/csv_suite.hpp"

namespace kerncheck {
namespace {

constexpr int64_t newest_report_schema = 1;

/// Cuts a text into its top-level objects, so that an error can name the line on which one starts.
class ObjectScanner {
 public:
  explicit ObjectScanner(std::string_view text) : rest_(text) {}

  /// Moves to the next object; false at the end.
  bool find_next() {
    while (!rest_.empty()) {
      if (const size_t length = json_comment_length(rest_); length > 0) {
        take(length);
      } else if (rest_.front() == (in_array_ ? ']' : '[')) {
        in_array_ = !in_array_;
        take(1);
      } else if (std::string_view(" \t\r\n,").find(rest_.front()) != std::string_view::npos) {
        take(1);
      } else {
        return true;
      }
    }
    if (in_array_) throw InputError("the file ends before the ] that closes its list of cases");
    return false;
  }

  std::string_view take_object(bool is_first) {
    if (rest_.front() != '{') {
      throw InputError(fmt::format("expected a JSON object, which starts with {{, {}but found: \"{}\"",
                                   is_first ? "or a CSV header with the columns op and x_shape or shape, " : "",
                                   excerpt(rest_.substr(0, rest_.find('\n')))));
    }
    size_t length = 1;
    for (int64_t depth = 1; length < rest_.size() && depth > 0;) {
      const std::string_view ahead = rest_.substr(length);
      if (ahead[0] == '{' || ahead[0] == '[') ++depth;
      if (ahead[0] == '}' || ahead[0] == ']') --depth;
      length += std::max<size_t>({1, json_string_length(ahead), json_comment_length(ahead)});
    }
    return take(length);
  }

  [[nodiscard]] int64_t line() const { return line_; }

 private:
  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += std::ranges::count(taken, '\n');
    return taken;
  }

  std::string_view rest_;
  int64_t line_ = 1;
  bool in_array_ = false;
};

void add_trial(Trial trial, std::string location, TrialFile& file) {
  throw_if_interrupted();
  if (file.trials.size() == most_cases_in_file) {
    throw InputError(fmt::format("the file is over the limit of {} cases", most_cases_in_file));
  }
  file.trials.push_back({std::move(trial), std::move(location)});
}

void add_findings(const Json& report, const std::string& source, TrialFile& file) {
  const Json* backend = find_key(required_key(report, "environment"), "backend");
  file.report_backend = backend != nullptr ? read_string(*backend, "backend") : "";
  for (const std::string_view key : {"findings", "known_findings"}) {
    const Json* findings = key == "findings" ? &required_key(report, key) : find_key(report, key);
    if (findings == nullptr) continue;
    if (!findings->is_array()) reject_value(key, "a list", *findings);
    for (const Json& finding : *findings) {
      const std::string label = fmt::format("finding {}", file.trials.size());
      try {
        add_trial(trial_from_json(finding), fmt::format("{}: {}", source, label), file);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", label, error.what()));
      }
    }
  }
}

void add_timed_cases(const Json& report, const std::string& source, TrialFile& file) {
  const Json& results = required_key(report, "results");
  if (!results.is_array()) reject_value("results", "a list", results);
  std::set<std::string> seen;
  for (size_t index = 0; index < results.size(); ++index) {
    try {
      Case problem = case_from_json(required_key(results[index], "case"));
      if (!seen.insert(case_identity(problem)).second) continue;
      add_trial({.problem = std::move(problem)}, fmt::format("{}: result {}", source, index), file);
    } catch (const InputError& error) {
      throw InputError(fmt::format("result {}: {}", index, error.what()));
    }
  }
}

void add_report(const Json& report, const std::string& source, TrialFile& file) {
  const int64_t schema = read_integer(required_key(report, "schema"), "schema", 1, INT32_MAX);
  if (schema > newest_report_schema) {
    throw InputError(fmt::format("the report has schema {}, but this kerncheck reads up to {}; use a newer kerncheck",
                                 schema, newest_report_schema));
  }
  const Json* kind = find_key(report, "report");
  if (kind == nullptr || *kind == "accuracy") return add_findings(report, source, file);
  if (*kind != "performance") reject_value("a report that is to give cases", "of accuracy or performance", *kind);
  add_timed_cases(report, source, file);
}

/// `line` says where an InputError arose, and is 0 if it is about the whole file.
void read_json_trials(std::string_view text, const std::string& source, int64_t& line, TrialFile& file) {
  ObjectScanner scanner(text);
  for (; scanner.find_next(); line = 0) {
    line = scanner.line();
    const Json object = parse_json_at(scanner.take_object(file.trials.empty()), line);
    if (find_key(object, "schema") != nullptr) {
      add_report(object, source, file);
    } else {
      add_trial(trial_from_json(object), fmt::format("{}:{}", source, line), file);
    }
  }
}

}  // namespace

TrialFile parse_trials(const std::string& text, const std::string& source) {
  TrialFile file;
  int64_t line = 0;
  try {
    if (const std::optional<CsvHeader> header = starts_with_json_object(text) ? std::nullopt : find_csv_header(text)) {
      read_csv_cases(text, *header, line, [&](Case problem) {
        add_trial({.problem = std::move(problem)}, fmt::format("{}:{}", source, line), file);
      });
    } else {
      read_json_trials(text, source, line, file);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}{}: {}", source, line > 0 ? fmt::format(":{}", line) : "", error.what()));
  }
  if (file.trials.empty() && !file.report_backend) throw InputError(source + ": there are no cases in it");
  return file;
}

TrialFile read_trial_file(const std::filesystem::path& path) {
  return parse_trials(read_text_file(path), source_name(path));
}

}  // namespace kerncheck
