#include "cli/accuracy_run.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "cli/environment.hpp"
#include "cli/option_values.hpp"
#include "cli/progress.hpp"
#include "core/errors.hpp"
#include "core/machine.hpp"
#include "ops/trial_json.hpp"
#include "properties/report/corpus_results.hpp"
#include "reports/accuracy_json.hpp"
#include "reports/atomic_file.hpp"
#include "reports/corpus.hpp"
#include "reports/fingerprint.hpp"
#include "reports/known_file.hpp"
#include "reports/replay_line.hpp"

namespace kerncheck {
namespace {

void record_usage(AccuracyReport& report) {
  const auto cpu_seconds = [](const rusage& usage) {
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  };
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  report.worker_cpu_seconds = cpu_seconds(usage);
  getrusage(RUSAGE_SELF, &usage);
  report.harness_cpu_seconds = cpu_seconds(usage);
  report.harness_peak_bytes = peak_resident_bytes();
}

/// Someone else's kernel may not expect to be loaded twice, and a device is not for sharing.
int64_t default_jobs(const std::string& backend) {
  return backend == "cpu" || backend == "reference" ? std::clamp<int64_t>(usable_cores(), 1, 4) : 1;
}

using Workers = std::vector<std::unique_ptr<Backend>>;

/// One for each device. Prints which backend it is.
Workers start_workers(AccuracyRun& run, const TrialFile* file) {
  const std::vector<BackendChoice> choices = run.backend.by_device();
  if (choices.size() > 1 && run.jobs.value_or(choices.size()) != std::ssize(choices))
    throw InputError("several devices get one worker each, so --jobs cannot be given with them");
  Workers workers;
  std::string note;
  for (const BackendChoice& choice : choices) {
    BackendChoice::Started started = choice.start();
    workers.push_back(std::move(started.backend));
    note = started.note;
    if (choice.device) run.options.device_names.push_back(*choice.device);
  }
  const Backend& worker = *workers.front();
  run.options.jobs = run.jobs.value_or(default_jobs(worker.name()));
  const std::vector<std::string>& devices = run.options.device_names;
  print_out(fmt::format("backend {}, seed {}{}{}\n", backend_text(worker.name(), worker.description()),
                        run.options.seed, devices.empty() ? "" : ", device ", fmt::join(devices, ",")));
  if (!note.empty()) print_out(note + "\n");
  if (file != nullptr && file->report_backend.value_or(worker.name()) != worker.name())
    print_out(fmt::format("note: the report was made on backend {}\n", *file->report_backend));
  return workers;
}

std::map<std::string, std::string> plan_of(const CampaignOptions& options, const TrialFile* file) {
  const auto text = [](const auto& value) { return value ? fmt::format("{}", *value) : "none"; };
  std::string entries;
  for (const KnownEntry& entry : options.known) entries += known_entry_line(entry);
  std::map<std::string, std::string> plan{{"--cases", text(options.cases)},
                                          {"--time", options.time ? fmt::format("{}s", options.time->count()) : "none"},
                                          {"--max-memory", text(options.most_memory)},
                                          {"--known", entries.empty() ? "none" : fingerprint_of(entries)}};
  if (file == nullptr) return plan;
  std::string trials;
  for (const LocatedTrial& located : file->trials) trials += fingerprint_of(to_text(trial_to_json(located.trial)));
  plan["suite's cases"] = fingerprint_of(trials);
  return plan;
}

Environment environment_of(const AccuracyRun& run, const TrialFile* file, const std::string& file_name) {
  const CampaignOptions& options = run.options;
  Environment environment = current_environment();
  record_settings(run.backend.settings(), environment);
  environment.where = domain_text(options.where);
  environment.algorithm = options.algorithm;
  environment.hazards = run.hazards;
  environment.seed = options.seed;
  environment.label = run.label;
  environment.suite = file_name;
  environment.rescaling = run.rescaling;
  environment.shard_index = options.shard_index;
  environment.shard_count = options.shard_count;
  environment.devices = options.device_names;
  environment.known_file = run.known_file.value_or("");
  if (options.shard_count > 1) environment.plan = plan_of(options, file);
  return environment;
}

/// A report for each device, up to the first that ends the run.
std::vector<AccuracyReport> replay_on_each(const std::vector<LocatedTrial>& corpus, Workers& workers,
                                           CampaignOptions& options) {
  std::vector<AccuracyReport> replays;
  Progress progress;
  for (size_t device = 0; !corpus.empty() && device < workers.size(); ++device) {
    AccuracyReport& replay = replays.emplace_back(replay_corpus(corpus, *workers[device], options, device, progress));
    if (options.time) *options.time = std::max(Seconds(1e-9), *options.time - Seconds(replay.seconds));
    if (options.stops_at_first && replay.counts[Verdict::failed] > 0 && !replay.stopped_because)
      replay.stopped_because = stopped_at_first_finding;
    if (replay.stopped_because) break;
    workers[device]->refresh_worker();
  }
  return replays;
}

AccuracyReport run_campaign(Workers& workers, const CampaignOptions& options, const TrialFile* file) {
  Progress progress;
  Campaign campaign(*workers.front(), options, progress);
  for (size_t device = 1; device < workers.size(); ++device) campaign.add_device(*workers[device]);
  return file != nullptr ? campaign.run_listed(file->trials) : campaign.run_generated();
}

void write_draft(AccuracyReport draft, Environment environment, const std::vector<AccuracyReport>& replays,
                 const std::string& json) {
  environment.description = std::move(draft.environment.description);
  draft.environment = std::move(environment);
  for (const AccuracyReport& replay : replays) add_corpus_results(draft, replay);
  try {
    // A finding that is still being shrunk gets no file of its own.
    set_replay_lines(draft, std::nullopt);
    write_report_draft(json, accuracy_report_json(draft));
  } catch (const InputError&) {
    // The last write meets the same error, and prints the findings before it gives up.
  }
}

void store_new_findings(const std::string& folder, AccuracyReport& report, const std::vector<AccuracyReport>& replays) {
  for (size_t i = 0; i < report.findings.size(); ++i) {
    if (!is_new_to_corpus(report, i, replays)) continue;
    const std::optional<std::string> path = store_in_corpus(
        folder, report.findings[i], report.provenances[i].variants.front(), report.environment.description.name);
    if (path) report.corpus[*path] = CorpusStatus::added;
  }
}

void add_findings_as_known(const std::string& path, const std::string& reason, const AccuracyReport& report) {
  std::vector<KnownEntry> entries;
  for (size_t i = 0; i < report.findings.size(); ++i) {
    if (report.findings[i].known_reason) continue;
    if (report.provenances[i].variants.empty())
      print_out(fmt::format("not added to {}: finding {}, as its needs are not known\n", path, i));
    for (const Finding& variant : report.provenances[i].variants) {
      if (const std::string objection = objection_to_entry(variant); objection.empty()) {
        entries.push_back(entry_for(variant, reason));
      } else {
        print_out(fmt::format("not added to {}: finding {}, as {}\n", path, i, objection));
      }
    }
  }
  for (const KnownEntry& entry : add_to_known_file(path, entries))
    print_out(fmt::format("added to {}: {}\n", path, known_entry_line(entry)));
}

}  // namespace

void AccuracyRun::add_options(CLI::App& command) {
  backend.add_options(command, "cuda where a GPU works, else cpu");
  command.add_option("--seed", seed, "A number, or random. It fixes the cases and their data. Default: 0")
      ->type_name("S");
  command.add_option("--hazards", hazards, "Also check concurrent (callers). non_finite (NaN, Inf) is always on")
      ->type_name("H,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--json", json, "Where to write the report" + (json.empty() ? "" : ". Default: " + json))
      ->type_name("FILE");
  command.add_option("--label", label, "Your own name for this run, kept in the report")->type_name("TEXT");
  command.add_option("--corpus", corpus, "Replay the findings in this folder first, and store new ones there")
      ->type_name("DIR");
  CLI::Option* known = command.add_option("--known", known_file, "A file of known findings, which do not fail the run")
                           ->type_name("FILE");
  command.add_option("--add-known", add_known, "Add this run's findings to that file, with this reason")
      ->type_name("REASON")
      ->needs(known);
  outputs.add_options(command);
}

int AccuracyRun::run(const TrialFile* file, const std::string& file_name) {
  options.seed = parse_seed(seed);
  options.algorithm = backend.algorithm;
  for (const std::string& hazard : hazards) options.hazards.insert(parse_name<Hazard>("hazard", hazard));
  outputs.begin_run();
  if (add_known) {
    if (options.shard_count > 1) throw InputError("--add-known is not for a shard; replay the merged report with it");
    options.adds_known = true;
    check_writable(*known_file);
    add_to_known_file(*known_file, {});
  }
  if (known_file) options.known = read_known_file(*known_file, check_known_entry);
  const std::vector<LocatedTrial> stored = corpus ? open_corpus(*corpus) : std::vector<LocatedTrial>{};

  Workers workers = start_workers(*this, file);
  if (judges_fallbacks && options.algorithm == preferred_algorithm && workers.front()->description().falls_back)
    options.algorithm = every_algorithm;
  Environment environment = environment_of(*this, file, file_name);
  environment.backend = workers.front()->name();
  if (options.shard_count > 1) record_builds({workers.front()->command()}, environment);
  std::vector<AccuracyReport> replays;
  if (!json.empty())
    options.save_draft = [&](AccuracyReport draft) { write_draft(std::move(draft), environment, replays, json); };
  replays = replay_on_each(stored, workers, options);
  const bool has_stopped = !replays.empty() && replays.back().stopped_because;
  AccuracyReport report =
      has_stopped ? AccuracyReport{.environment = replays.back().environment} : run_campaign(workers, options, file);
  environment.description = std::move(report.environment.description);
  report.environment = std::move(environment);
  for (const AccuracyReport& replay : replays) add_corpus_results(report, replay);
  if (corpus) add_corpus_to_claim(report, *corpus);
  // A worker's time counts only once it has ended.
  workers.clear();
  record_usage(report);

  try {
    if (corpus) store_new_findings(*corpus, report, replays);
    if (add_known) add_findings_as_known(*known_file, *add_known, report);
  } catch (const InputError&) {
    // The report may lie on another disk.
    publish_accuracy_report(report, json, outputs);
    throw;
  }
  return publish_accuracy_report(report, json, outputs);
}

int publish_accuracy_report(AccuracyReport& report, const std::string& json, const ReportOutputs& outputs) {
  const std::optional<std::string> path = json.empty() ? std::nullopt : std::optional(json);
  try {
    set_replay_lines(report, path);
    outputs.write_with_json(json, accuracy_report_json(report));
  } catch (const InputError&) {
    // The findings must not be lost with the report.
    set_replay_lines(report, std::nullopt);
    print_out(accuracy_report_text(report, std::nullopt, output_palette()));
    throw;
  }
  print_out(accuracy_report_text(report, path, output_palette()));
  return exit_status_of(conclusion_of(report));
}

}  // namespace kerncheck
