#include <fmt/format.h>

#include "bench/compare.hpp"
#include "cli/option_values.hpp"
#include "cli/progress.hpp"
#include "cli/report_outputs.hpp"
#include "core/errors.hpp"
#include "reports/claim_text.hpp"
#include "reports/performance_json.hpp"
#include "reports/performance_text.hpp"

namespace kerncheck {
namespace {

struct CompareArguments {
  std::string old_path;
  std::string new_path;
  std::string threshold = "5%";
  std::optional<std::string> baseline;
  double error_growth = 2;
  std::optional<std::string> json;
  ReportOutputs outputs;
};

void check_comparable(const StoredReport& old, const StoredReport& fresh, const CompareArguments& arguments) {
  for (const StoredReport* report : {&old, &fresh}) {
    if (report->report.kind() == ReportKind::comparison)
      throw InputError(report->path + ": is a comparison itself; give two reports of check, or two of bench");
  }
  if (old.report.kind() != fresh.report.kind()) {
    throw InputError(fmt::format("{} is a report of {}, and {} one of {}; they cannot be compared", old.path,
                                 name_of(old.report.kind()), fresh.path, name_of(fresh.report.kind())));
  }
  if (arguments.baseline && old.report.kind() != ReportKind::performance)
    throw InputError("--baseline is for reports of bench");
}

int run_compare(const CompareArguments& arguments) {
  const double threshold = parse_share("--threshold", arguments.threshold);
  if (!(arguments.error_growth > 1)) throw InputError("--error-growth must be a factor above 1, such as 2");
  const StoredReport old = read_stored_report(arguments.old_path);
  const StoredReport fresh = read_stored_report(arguments.new_path);
  check_comparable(old, fresh, arguments);
  arguments.outputs.begin_run();

  ComparisonReport report = old.report.kind() == ReportKind::performance
                                ? compare_performance(old, fresh, threshold, arguments.baseline)
                                : compare_accuracy(old, fresh, arguments.error_growth);
  report.of = fresh.report.kind();
  report.environment = fresh.report.environment();
  report.old_environment = old.report.environment();
  report.baseline = arguments.baseline;
  report.claim = fresh.report.accuracy().claim;
  // What the old run refused or skipped, the new one may have gained.
  if (const auto& reason = old.report.stopped_because()) report.shortfalls.push_back("in the old run, " + *reason);
  for (const std::string& shortfall : shortfalls_of(fresh.report))
    report.shortfalls.push_back("in the new run, " + shortfall);
  report.warnings = compare_environments(old.report, fresh.report);
  if (arguments.baseline)
    print_out(fmt::format("new/old is the change in each time's ratio to that of {}\n", *arguments.baseline));
  print_out(comparison_report_text(report, threshold, output_palette()));
  arguments.outputs.write_with_json(arguments.json.value_or(""), comparison_report_json(report));
  return exit_status_of(conclusion_of(report));
}

}  // namespace

void add_compare_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<CompareArguments>();
  CLI::App& command = *app.add_subcommand("compare", "Gate a stored report of check or bench on an older one");
  command.add_option("OLD", arguments->old_path, "The older report")->type_name("")->required();
  command.add_option("NEW", arguments->new_path, "The newer one")->type_name("")->required();
  command.add_option("--threshold", arguments->threshold, "The slowdown that fails the gate. Default: 5%")
      ->type_name("PERCENT");
  command
      .add_option("--baseline", arguments->baseline,
                  "A backend that both runs timed: compare ratios to it, which hold\nacross machines")
      ->type_name("B");
  command
      .add_option("--error-growth", arguments->error_growth, "The factor by which an error may not grow. Default: 2")
      ->type_name("X");
  command.add_option("--json", arguments->json, "Where to write the comparison")->type_name("FILE");
  arguments->outputs.add_options(command);
  command.callback([arguments, &status] { status = run_compare(*arguments); });
}

}  // namespace kerncheck
