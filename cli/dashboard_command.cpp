#include <fmt/format.h>

#include "backends/worker/locate.hpp"
#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "core/errors.hpp"
#include "core/interrupt.hpp"
#include "core/text_file.hpp"
#include "reports/dashboard/page_data.hpp"
#include "reports/dashboard/report_files.hpp"
#include "reports/formats/output_file.hpp"
#include "reports/plain_text.hpp"
#include "reports/replay_line.hpp"
#include "reports/stored_report.hpp"

namespace kerncheck {
namespace {

struct DashboardArguments {
  std::vector<std::string> reports;
  std::string output = "kerncheck-out/index.html";
  std::string title;
};

std::string empty_dashboard() {
  const std::filesystem::path path = support_directory() / "dashboard.html";
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    throw InputError(
        "this kerncheck has no dashboard, as it was built without Chart.js 3. Install libjs-chart.js, or give CMake "
        "-DKERNCHECK_CHART_JS=FILE and -DKERNCHECK_CHART_JS_LICENCE=FILE, and configure and build again");
  }
  return read_text_file(path);
}

bool is_other_json(const std::filesystem::path& path) {
  try {
    return !formats::report_file.recognises(read_text_file(path));
  } catch (const InputError&) {
    return false;
  }
}

int run_dashboard(const DashboardArguments& arguments) {
  const std::string page = empty_dashboard();
  const formats::OutputFile output("--output", arguments.output, formats::dashboard_file);
  dashboard::PageData data;
  int64_t count = 0;
  for (const auto& [path, is_found] : dashboard::report_files(arguments.reports)) {
    throw_if_interrupted();
    try {
      data.add(read_stored_report(path).report, path);
      ++count;
    } catch (const InputError&) {
      if (!is_found || !is_other_json(path)) throw;
      if (path.parent_path().filename() != replay_folder)
        print_error(fmt::format("note: {} is no report, and is left out\n", path.string()));
    }
  }
  if (count == 0) throw InputError(fmt::format("there is no report in {}", fmt::join(arguments.reports, ", ")));
  output.check();
  output.write(data.inserted_into(page, arguments.title));
  if (!output.is_stream()) fmt::print("dashboard of {}: {}\n", counted(count, "report"), arguments.output);
  return exit_held;
}

}  // namespace

void add_dashboard_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<DashboardArguments>();
  CLI::App& command =
      *app.add_subcommand("dashboard", "Show reports and their history on one HTML page that works offline");
  command.add_option("REPORTS", arguments->reports, "JSON reports of any kind, or folders to search for them")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", arguments->output, "Where to write the page. Default: " + arguments->output)
      ->type_name("FILE");
  command.add_option("--title", arguments->title, "Your own heading for the page")->type_name("TEXT");
  command.footer(
      "It exits 0 once the page is written, whatever the verdict on it.\n\n"
      "Examples:\n"
      "  kerncheck dashboard kerncheck-out/report.json -o index.html\n"
      "  kerncheck dashboard history/ --title 'Nightly runs' -o public/index.html");
  command.callback([arguments, &status] { status = run_dashboard(*arguments); });
}

}  // namespace kerncheck
