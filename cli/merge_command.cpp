#include <fmt/format.h>

#include "cli/accuracy_run.hpp"
#include "cli/environment.hpp"
#include "cli/progress.hpp"
#include "properties/report/shards.hpp"
#include "reports/accuracy_restore.hpp"
#include "reports/atomic_file.hpp"
#include "reports/counted.hpp"
#include "reports/formats/plain_text.hpp"
#include "reports/json_node.hpp"
#include "reports/performance_merge.hpp"
#include "reports/readable_json.hpp"
#include "reports/stored_report.hpp"
#include "reports/text_table.hpp"

namespace kerncheck {
namespace {

struct MergeArguments {
  std::vector<std::string> files;
  std::string json = "kerncheck-out/report.json";
  ReportOutputs outputs;
};

int merge_accuracy(const std::vector<StoredShard>& shards, const Json& environment, const MergeArguments& arguments) {
  std::vector<AccuracyReport> reports;
  for (const StoredShard& shard : shards) {
    reports.push_back(read_in(shard.path, [&] { return restore_accuracy_report(shard.report); }));
    if (shards.size() > 1 && !shard.report.contains("for_merge"))
      print_out(fmt::format(
          "note: {} lacks for_merge, so medians are estimates and findings are joined by their needs\n", shard.path));
  }
  AccuracyReport whole = merge_shards(reports);
  whole.stopped_because = merged_stop(shards);
  whole.environment.description.device = environment["device"];
  whole.environment.started = environment["started"];
  whole.environment.command = environment["command"];
  whole.environment.shard_count = 1;
  print_out(fmt::format("backend {}, seed {}, {}\n",
                        backend_text(whole.environment.backend, whole.environment.description), whole.environment.seed,
                        counted(std::ssize(shards), "shard")));
  return publish_accuracy_report(whole, arguments.json, arguments.outputs);
}

/// In CI the shards' logs lie elsewhere, so this one has to say what failed the run.
std::string failures_text(const formats::Digest& digest, Palette palette) {
  std::string text;
  for (const formats::TimingRow& row : digest.timings) {
    if (row.status != "failed") continue;
    text += fmt::format("{}  {}  {} on {}\n  what    {}\n  replay  {}\n", palette.bad("FAIL"),
                        on_one_line(row.entry.problem.title), on_one_line(row.kind), on_one_line(row.entry.contender),
                        on_one_line(row.message), on_one_line(row.replay));
  }
  for (const formats::ComparisonRow& row : digest.comparisons) {
    if (!row.is_regression) continue;
    text += fmt::format("{}  {} on {}: {}\n", palette.bad("SLOWER"), on_one_line(row.entry.problem.title),
                        on_one_line(row.entry.contender), formats::change_text(row));
  }
  return text;
}

int merge_performance(const Json& whole, const MergeArguments& arguments) {
  const Palette palette = output_palette();
  print_out(failures_text(formats::digest_of(whole), palette));
  write_atomically(arguments.json, readable_json(whole));
  arguments.outputs.write(whole);
  const PerformanceTally tally = tally_merged_performance(whole);
  const auto conclude = [&](int status, const std::string& verdict) {
    print_out(fmt::format("report: {}\n{}  {} timed, {} wrong, {} regressed\n", arguments.json, verdict,
                          to_text(whole["summary"]["timed"]), tally.wrong, tally.regressions));
    return status;
  };
  if (tally.wrong + tally.regressions > 0) return conclude(exit_finding, palette.bad("FAILED"));
  if (tally.judged == 0) return conclude(exit_nothing_judged, palette.notable("NOTHING JUDGED"));
  if (whole["complete"] == false) return conclude(exit_nothing_judged, palette.notable("INCOMPLETE"));
  return conclude(exit_held, palette.good("PASSED"));
}

int run_merge(const MergeArguments& arguments) {
  for (const std::string& file : arguments.files) refuse_to_overwrite(arguments.json, file);
  const std::vector<StoredShard> shards = read_shards(arguments.files);
  check_writable(arguments.json);
  arguments.outputs.check_writable();
  const std::string command = current_environment().command;
  const int status = kind_of(shards.front().report) == ReportKind::accuracy
                         ? merge_accuracy(shards, merged_environment(shards, command), arguments)
                         : merge_performance(merge_performance_shards(shards, command), arguments);
  return status == exit_held && was_cut_short(shards) ? exit_nothing_judged : status;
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
