#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/backend_choice.hpp"
#include "cli/progress.hpp"
#include "cli/suites.hpp"
#include "core/errors.hpp"
#include "ops/geometry.hpp"
#include "ops/trial_json.hpp"

namespace kerncheck {
namespace {

struct EvalArguments {
  BackendChoice backend{.name = "reference"};
  std::string source;
};

int run_eval(const EvalArguments& arguments) {
  const TrialFile file = read_file_or_case(arguments.source);
  for (const LocatedTrial& record : file.trials) {
    if (!record.trial.inputs) {
      throw InputError(record.location +
                       R"(: the key inputs is missing; eval takes records: {"case": ..., "inputs": {"x": [...]}})");
    }
  }
  if (arguments.backend.algorithm == every_algorithm)
    throw InputError("eval prints one output a record, so --algo must name one algorithm");
  const std::unique_ptr<Backend> backend = arguments.backend.start().backend;
  TrialRunner trial_runner(*backend, {});
  bool has_failure = false;
  bool has_output = false;
  for (const LocatedTrial& record : file.trials) {
    Trial trial = record.trial;
    trial.algorithm = arguments.backend.algorithm;
    const auto [outcome, output] = trial_runner.evaluate(trial);
    Json line;
    if (outcome.refusal) {
      line["unsupported"] = *outcome.refusal;
    } else if (outcome.failure) {
      line = {{"error", outcome.failure->message}, {"kind", name_of(outcome.failure->kind)}};
      has_failure = true;
    } else {
      line["output"] = values_to_json(output, dtype_of(trial.problem, output_role(trial.problem.op)));
      has_output = true;
    }
    print_out(to_text(line) + "\n");
  }
  if (std::ferror(stdout) != 0) throw InputError("cannot write to standard output");
  if (has_failure) return exit_finding;
  return has_output ? exit_held : exit_nothing_judged;
}

}  // namespace

void add_eval_command(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<EvalArguments>();
  CLI::App& command = *app.add_subcommand("eval", "Print a backend's output for each record, as a line of JSON");
  command.add_option("FILE", arguments->source, "A file of records, - for standard input, or a record as JSON")
      ->required()
      ->type_name("");
  arguments->backend.add_options(command, "reference");
  command.footer(R"(Example:
  kerncheck eval '{"case": {"op": "fft_r2c", "shape": [4]}, "inputs": {"x": [1, 2, 3, 4]}}')");
  command.callback([arguments, &status] { status = run_eval(*arguments); });
}

}  // namespace kerncheck
