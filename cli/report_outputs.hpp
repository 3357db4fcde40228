#pragma once

#include "cli/commands.hpp"
#include "reports/verdict.hpp"

namespace kerncheck {

/// The options that ask for a report in other formats than its own JSON.
class ReportOutputs {
 public:
  void add_options(CLI::App& command);
  /// Throws InputError if a format does not suit the command, or a file cannot be written or is one that another of
  /// the command's arguments names. For use before a long run.
  void check_writable() const;
  void write(const Report& report) const;
  /// Writes a report's JSON to `path`, unless that is empty, and then the other formats.
  void write_with_json(const std::string& path, const std::string& json) const;

 private:
  const CLI::App* command_ = nullptr;
};

/// That of `bench` and `compare`, for which a run that is incomplete holds nothing.
ExitStatus exit_status_of(Conclusion conclusion);

}  // namespace kerncheck
