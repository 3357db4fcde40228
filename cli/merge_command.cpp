#include <fmt/format.h>

#include "cli/accuracy_run.hpp"
#include "cli/environment.hpp"
#include "cli/progress.hpp"
#include "core/text.hpp"
#include "properties/report/shards.hpp"
#include "reports/formats/named_rows.hpp"
#include "reports/performance_json.hpp"
#include "reports/shard_set.hpp"

namespace kerncheck {
namespace {

struct MergeArguments {
  std::vector<std::string> files;
  std::string json = default_report_path("merge");
  ReportOutputs outputs;
};

int merge_accuracy(const std::vector<StoredReport>& shards, const MergeArguments& arguments) {
  std::vector<AccuracyReport> reports;
  for (const StoredReport& shard : shards) {
    reports.push_back(shard.report.accuracy());
    if (shards.size() > 1 && reports.back().environment.plan.empty())
      print_out(fmt::format(
          "note: {} lacks for_merge, so medians are estimates and findings are joined by their needs\n", shard.path));
  }
  AccuracyReport whole = merge_shards(reports);
  whole.environment = merged_environment(shards, current_environment().command);
  whole.stopped_because = merged_stop(shards);
  print_out(fmt::format("backend {}, seed {}, {}\n",
                        backend_text(whole.environment.backend, whole.environment.description), whole.environment.seed,
                        counted(std::ssize(shards), "shard")));
  return publish_accuracy_report(whole, arguments.json, arguments.outputs);
}

/// In CI the shards' logs lie elsewhere, so this one has to say what failed the run.
std::string failures_text(const Report& report, Palette palette) {
  std::string text;
  for (const auto& row : formats::named_timings(report)) {
    if (!fails_run(report.performance(), row)) continue;
    text += fmt::format("{}  {}  {} on {}\n  what    {}\n  replay  {}\n", palette.bad("FAIL"), on_one_line(row.title),
                        on_one_line(row.kind), on_one_line(row.contender), on_one_line(row.message),
                        on_one_line(row.replay));
  }
  for (const auto& row : formats::named_comparisons(report)) {
    if (!row.ratio.is_regression) continue;
    text += fmt::format("{}  {} on {}: {}\n", palette.bad("SLOWER"), on_one_line(row.title), on_one_line(row.contender),
                        formats::change_text(row.ratio));
  }
  return text;
}

int merge_performance(const std::vector<StoredReport>& shards, const MergeArguments& arguments) {
  const Report report{merge_performance_shards(shards, current_environment().command)};
  const PerformanceReport& whole = report.performance();
  print_out(failures_text(report, output_palette()));
  arguments.outputs.write_with_json(arguments.json, performance_report_json(whole));
  print_out(fmt::format("report: {}\n{}  {} timed, {} wrong, {} regressed\n", arguments.json,
                        conclusion_text(conclusion_of(whole), output_palette()),
                        status_count(whole, TimingStatus::timed), failure_count(whole),
                        regression_count(whole.comparisons, lost_cases(whole))));
  return exit_status_of(conclusion_of(whole));
}

int run_merge(const MergeArguments& arguments) {
  arguments.outputs.begin_run();
  const std::vector<StoredReport> shards = read_shards(arguments.files);
  const bool is_accuracy = shards.front().report.kind() == ReportKind::accuracy;
  return is_accuracy ? merge_accuracy(shards, arguments) : merge_performance(shards, arguments);
}

}  // namespace

void add_merge_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<MergeArguments>();
  CLI::App& command = *app.add_subcommand("merge", "Join the reports of a run's shards into that of the whole run");
  command.add_option("FILE", arguments->files, "The report of each shard, in any order")->required()->type_name("");
  command.add_option("--json", arguments->json, "Where to write the report. Default: " + arguments->json)
      ->type_name("FILE");
  arguments->outputs.add_options(command);
  command.footer(
      "Example:\n"
      "  kerncheck check --shard 0/2 --json shard-0.json\n"
      "  kerncheck check --shard 1/2 --json shard-1.json\n"
      "  kerncheck merge shard-*.json --json report.json");
  command.callback([arguments, &status] { status = run_merge(*arguments); });
}

}  // namespace kerncheck
