#include "hunt/export/failing_data.hpp"

#include <algorithm>
#include <regex>

#include "core/text_file.hpp"
#include "ops/case_text.hpp"
#include "ops/constraint.hpp"
#include "ops/geometry.hpp"
#include "properties/judge/allowance.hpp"
#include "properties/large/large_run.hpp"
#include "properties/run/trial_runner.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// Filled in place, as for a kernel, and read back where the kernel would have run.
Judge large_judge(const Case& problem, const ProbeOrder& order) {
  Arena arena;
  arena.lay_out(problem);
  Operands inputs;
  run_large_probe(arena, problem, order, {}, [&] {
    for (const Role role : roles_of(problem)) {
      if (role != output_role(problem.op) || reads_old_output(problem)) inputs[role] = read_values(arena.view(role));
    }
    return false;
  });
  return {problem, std::move(inputs), order.probe};
}

Judge judge_of(const Trial& trial, Probe probe, const Declaration& declaration) {
  if (!is_judged_as_large(trial))
    return drawn_judge(trial, probe_order(trial, probe, declaration.algorithm, !declaration.ignores_non_hermitian));
  return large_judge(probe == Probe::exact ? projectable(trial.problem) : trial.problem,
                     {probe, trial.data_seed, accumulator_of(declaration.algorithm, trial.problem)});
}

std::vector<Probe> probes_run(const Trial& trial, const Declaration& declaration) {
  if (!is_judged_as_large(trial)) return probes_of(trial, declaration.algorithm, false);
  if (strategy_of(trial.problem.op).projecting.exact_variant(trial.problem)) return {Probe::rounding, Probe::exact};
  return {Probe::rounding};
}

/// By the wanted outputs, or where there are too many to record, by the one that the message quotes.
bool gives_recorded_answer(const Judge& judge, const StoredFinding& finding) {
  const Role output = output_role(judge.problem().op);
  const DType dtype = dtype_of(judge.problem(), output);
  const auto is_same = [](Scalar a, Scalar b) { return a == b || (!is_finite(a) && !is_finite(b)); };
  if (!finding.want.empty()) return std::ranges::equal(judge.want(), finding.want, is_same);

  static const std::regex quoted(R"(^\w+\[((?:\d{1,12},){0,7}\d{1,12})\] is \S+, not ([^ ,:]+))");
  constexpr size_t longest = 300;
  const std::string start = finding.message.substr(0, longest);
  std::smatch match;
  if (!std::regex_search(start, match, quoted)) return true;
  const Dims shape = shape_of(judge.problem(), output);
  Dims at;
  const std::string coordinates = match[1];
  for (const std::string_view word : split_trimmed(coordinates, ',')) at.push_back(std::stoll(std::string(word)));
  if (!std::ranges::equal(at, shape, std::less())) return false;
  return scalar_text(round_to(dtype, judge.exact()[offset_of(at, packed_strides(shape))]), dtype) == match[2];
}

/// The usual one first, and then those under which the data differs.
std::vector<Declaration> possible_declarations(const Trial& trial) {
  std::vector<Declaration> possible(1);
  if (trial.inputs) return possible;
  possible.push_back({.ignores_non_hermitian = true});
  for (const DType narrow : {DType::f16, DType::bf16}) possible.push_back({.algorithm = {.accumulator = narrow}});
  return possible;
}

}  // namespace

FailingData failing_data(const StoredFinding& finding, const std::optional<Declaration>& declaration) {
  const Trial& trial = finding.trial;
  std::optional<FailingData> first;
  for (const Declaration& possible : declaration ? std::vector{*declaration} : possible_declarations(trial)) {
    std::vector<Probe> probes = probes_run(trial, possible);
    // Small integers hide a lack of precision.
    if (finding.kind == FindingKind::precision && probes.size() > 1) std::erase(probes, Probe::exact);
    for (const Probe probe : probes) {
      FailingData data{judge_of(trial, probe, possible), possible};
      if (gives_recorded_answer(data.judge, finding)) return data;
      if (!first) first = FailingData{std::move(data.judge), possible, false};
    }
  }
  return first.value();
}

Operands last_inputs(const Trial& trial, const Declaration& declaration) {
  const std::vector<Probe> probes = probes_run(trial, declaration);
  return judge_of(trial, is_judged_as_large(trial) ? probes.front() : probes.back(), declaration).inputs();
}

}  // namespace kerncheck
