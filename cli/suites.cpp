#include "cli/suites.hpp"

#include <algorithm>

#include "backends/worker/locate.hpp"
#include "core/errors.hpp"
#include "ops/validate.hpp"
#include "properties/edit/case_edit.hpp"
#include "reports/replay_line.hpp"
#include "suites/import/source.hpp"

namespace kerncheck {
namespace {

TrialFile read_suite_file(const std::string& path) {
  try {
    return read_trial_file(path);
  } catch (const InputError& error) {
    if (!looks_like_workload(path)) throw;
    throw InputError(std::string(error.what()) + "\n  to make a suite of it: kerncheck import " + shell_word(path) +
                     " -o suite.jsonl");
  }
}

}  // namespace

std::vector<std::string> built_in_suites() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(support_directory() / "suites", ignored))
    names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

TrialFile read_suite(const std::string& name_or_path) {
  std::error_code ignored;
  const std::vector<std::string> names = built_in_suites();
  const bool is_name =
      name_or_path != "-" && name_or_path.find_first_of("/.") == std::string::npos &&
      (!std::filesystem::exists(name_or_path, ignored) || std::filesystem::is_directory(name_or_path, ignored));
  if (!is_name || names.empty()) return read_suite_file(name_or_path);
  if (std::ranges::count(names, name_or_path) == 0) {
    reject_unknown("suite (and no such file)", name_or_path, std::vector<std::string_view>(names.begin(), names.end()));
  }
  return read_trial_file(support_directory() / "suites" / (name_or_path + ".jsonl"));
}

void rescale_suite(TrialFile& suite, std::optional<DType> dtype, std::optional<int64_t> batch) {
  if (!dtype && !batch) return;
  for (auto& [trial, location] : suite.trials) {
    try {
      if (trial.inputs) throw InputError("a record has its own data");
      Draft draft(trial.problem);
      if (dtype)
        draft.retype(
            [&](DType old) { return is_complex(old) && !is_complex(*dtype) ? with_precision(old, *dtype) : *dtype; });
      // An FFT over all of its axes has no batch.
      if (batch && values_of(Attribute::batched, trial.problem) != Numbers{0})
        draft.set(Attribute::batch, static_cast<double>(*batch));
      validate(draft.problem);
      draft.problem.name = trial.problem.name;
      const std::optional<Case> rescaled = draft.finish();
      if (!rescaled) throw InputError("its strides do not allow it");
      trial.problem = *rescaled;
    } catch (const InputError& error) {
      throw InputError(location + ": cannot take --dtype or --batch: " + error.what());
    }
  }
}

}  // namespace kerncheck
