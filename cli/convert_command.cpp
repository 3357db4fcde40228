#include <fmt/format.h>

#include "cli/report_outputs.hpp"
#include "core/errors.hpp"
#include "reports/formats/formats.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

struct ConvertArguments {
  std::string report;
  ReportOutputs outputs;
};

void check_some_format_is_asked(const CLI::App& command) {
  std::vector<std::string_view> options;
  for (const formats::Format& format : formats::all_formats) {
    if (command.count(format.option) > 0) return;
    options.emplace_back(format.option);
  }
  throw InputError(fmt::format("convert needs one or more of {}, each with a file", fmt::join(options, ", ")));
}

}  // namespace

void add_convert_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<ConvertArguments>();
  CLI::App& command = *app.add_subcommand("convert", "Write a stored report as JUnit XML, Markdown, CSV or other JSON");
  command.add_option("REPORT", arguments->report, "The JSON report of check, replay, bench, compare or merge")
      ->required()
      ->type_name("");
  arguments->outputs.add_options(command);
  command.footer(
      "It exits 0 once the files are written, whatever the report's verdict.\n\n"
      "Examples:\n"
      "  kerncheck convert kerncheck-out/report.json --junit junit.xml --markdown \"$GITHUB_STEP_SUMMARY\"\n"
      "  kerncheck convert times.json --csv -");
  command.callback([arguments, &command, &status] {
    check_some_format_is_asked(command);
    arguments->outputs.write(read_stored_report(arguments->report).report);
    status = exit_held;
  });
}

}  // namespace kerncheck
