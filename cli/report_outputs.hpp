#pragma once

#include <string>

#include "cli/commands.hpp"
#include "reports/verdict.hpp"

namespace kerncheck {

/// The files that a command writes its report to: that of --json, and those of the other formats.
class ReportOutputs {
 public:
  /// Those of the other formats.
  void add_options(CLI::App& command);

  /// For the start of a run. Throws InputError if a format does not suit the command, or a file cannot be written, is
  /// of another kind, or is one that another argument names. Otherwise makes the files of an earlier run say that this
  /// one has not finished, which is all that a kill would leave.
  void begin_run() const;
  void write(const Report& report) const;
  /// Writes a report's JSON to `path`, unless that is empty, and then the other formats.
  void write_with_json(const std::string& path, const std::string& json) const;

 private:
  const CLI::App* command_ = nullptr;
};

/// Writes the JSON of a run that goes on, unless `path` is a stream. A later error leaves it in place.
void write_report_draft(const std::string& path, const std::string& json);

/// Where a command writes its report without --json. Empty for nowhere.
std::string default_report_path(std::string_view command);

/// For a command that has failed: puts the error in each output that it has not written, and that may be written.
void write_error_to_outputs(const CLI::App& command, const std::string& error);

/// That of `bench` and `compare`, for which a run that is incomplete holds nothing.
ExitStatus exit_status_of(Conclusion conclusion);

}  // namespace kerncheck
