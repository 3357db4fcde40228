#include "tests/fuzz/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backends/worker/backend.hpp"
#include "core/errors.hpp"
#include "core/text_file.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "suites/import/readers.hpp"
#include "suites/trial_file.hpp"

namespace kerncheck {
namespace {

void expect(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it does not hold that {}", property));
}

/// Whatever is taken must survive the trip to a worker, and into a suite.
void expect_sound(Case problem) {
  problem.name.clear();
  try {
    expect(parse_case(to_text(case_to_json(problem))) == problem, "the canonical form reads back");
    expect(parse_trials(suite_line(problem), "line").trials.at(0).trial.problem == problem, "its line reads back");
  } catch (const InputError& error) {
    expect(false, fmt::format("{} reads back: {}", suite_line(problem), error.what()));
  }
  expect(operation_count(problem) >= 0 && ArenaLayout(problem).size > 0, "its sizes do not overflow");
}

bool exercise_suite(const std::string& bytes) {
  std::string text;
  try {
    text = decode_text(bytes);
  } catch (const InputError&) {
    return false;
  }
  try {
    for (const LocatedTrial& located : parse_trials(text, "suite").trials) expect_sound(located.trial.problem);
    return true;
  } catch (const InputError& error) {
    expect(std::string_view(error.what()).starts_with("suite:"), "an error names the file");
    return false;
  }
}

const Case& sample_case() {
  static const Case problem = parse_case(R"({"op": "conv_forward", "x_shape": [1, 2, 5], "w_shape": [2, 2, 3]})");
  return problem;
}

bool exercise_where(const std::string& text) {
  Domain domain;
  try {
    domain = parse_domain(text);
  } catch (const InputError&) {
    return false;
  }
  const Domain again = parse_domain(domain_text(domain));
  expect(domain_text(again) == domain_text(domain), "a domain's text reads back");
  static const Case transform = parse_case(R"({"op": "fft_r2c", "shape": [3, 10], "axes": [-1]})");
  for (const Case& problem : {sample_case(), transform}) {
    expect(again.contains(problem) == domain.contains(problem), "its text has the same cases");
    expect(domain.exclusion_of(problem).empty() || !domain.contains(problem), "only a case outside has a reason");
  }
  return true;
}

bool expect_sound(const Workload& workload) {
  for (const Case& problem : workload.cases()) expect_sound(problem);
  expect(workload.is_exact() || !workload.remarks_text().empty(), "what is not expressed is listed");
  return !workload.cases().empty();
}

/// The input's length picks the options, so that it stays a plain file.
Workload workload_for(const std::string& text) {
  Workload::Options options{.has_symmetric_padding = text.size() % 2 == 0};
  if (text.size() % 3 == 0) options.passes = parse_passes("all");
  return Workload(options);
}

bool exercise_benchdnn(const std::string& text) {
  // Lists multiply, and millions of valid problems would only be slow.
  if (std::ranges::count(text, ',') > 16) return false;
  const BatchOpener open_batch = [&](const std::filesystem::path& path) -> std::optional<std::string> {
    if (path == "self") return text;
    return path == "shapes" ? std::optional("ic2ih5oc2kh3 --mb=3") : std::nullopt;
  };
  Workload workload = workload_for(text);
  read_benchdnn(text, "self", "", open_batch, workload);
  return expect_sound(workload) && looks_like_benchdnn(text);
}

bool exercise_miopen(const std::string& text) {
  Workload workload = workload_for(text);
  read_miopen(text, "log", workload);
  return expect_sound(workload) && looks_like_miopen(text);
}

/// The input is all that a worker says. Once it has been started, nothing that it says may end the run.
bool exercise_replies(const std::string& lines) {
  std::optional<Backend> backend;
  try {
    const WorkerCommand command{"scripted", {"/bin/sh", "-c", R"(printf '%s\n' "$0" >&3)", lines}};
    backend.emplace(command, Seconds(60));
    if (backend->supports(sample_case(), every_algorithm).status != CallStatus::ok) return false;
  } catch (const InputError&) {
    return false;
  } catch (const BackendUnavailable&) {
    return false;
  }
  const auto is_ok = [](const Reply& reply) {
    expect(reply.status == CallStatus::ok || !reply.message.empty(), "a failure has a message");
    expect(reply.status != CallStatus::timeout, "an answer is no timeout");
    expect(reply.seconds.value_or(0) >= 0 && reply.workspace_bytes.value_or(0) >= 0, "no figure is negative");
    return reply.status == CallStatus::ok;
  };
  const bool has_run = is_ok(backend->prepare(sample_case(), "default")) && is_ok(backend->run()) &&
                       is_ok(backend->sample({.calls = {{}}})) && is_ok(backend->release());
  backend->statistics();
  return has_run;
}

/// Each line of the input is a request to the C worker, which must answer it and live.
bool exercise_requests(const std::string& lines) {
  Arena arena;
  arena.lay_out(sample_case());
  const FileDescriptor log = make_memory_file("log");
  WorkerProcess worker({"touch", {KERNCHECK_WORKER, KERNCHECK_TOUCH_PLUGIN}}, arena.descriptor(), log.get());
  bool has_run = false;
  for (std::string_view rest = lines; !rest.empty();) {
    const WorkerProcess::Answer answer = worker.exchange(std::string(take_line(rest)), Seconds(60));
    expect(answer.status == CallStatus::ok, "the worker answers; " + answer.text);
    const Json reply = parse_json(answer.text);
    expect(reply.at("status") == "ok" || reply.contains("message"), "a failure has a message");
    has_run = has_run || reply.contains("seconds");
  }
  return has_run;
}

}  // namespace

const FuzzTarget& fuzz_target(std::string_view name) {
  static constexpr auto targets = std::to_array<FuzzTarget>({{"json", exercise_suite, 3000},
                                                             {"csv", exercise_suite, 3000},
                                                             {"where", exercise_where, 3000},
                                                             {"benchdnn", exercise_benchdnn, 1000},
                                                             {"miopen", exercise_miopen, 1000},
                                                             {"replies", exercise_replies, 400},
                                                             {"requests", exercise_requests, 300}});
  const auto* found = std::ranges::find(targets, name, &FuzzTarget::name);
  if (found == targets.end()) throw InputError(fmt::format("there is no fuzz target \"{}\"", name));
  return *found;
}

}  // namespace kerncheck
