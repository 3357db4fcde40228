#include "properties/diagnose/evidence.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "ops/geometry.hpp"
#include "ops/trial_json.hpp"

namespace kerncheck {
namespace {

// Together about half a megabyte of JSON at most, so that a report with dozens of findings is still easily sent.
constexpr int64_t most_kept_outputs = 4096;
constexpr size_t most_kept_inputs = 16'384;

/// All of them if they are few. Else wrong ones, the neighbours of the first, and a spread over the rest.
std::vector<int64_t> indices_to_keep(int64_t count, const std::vector<int64_t>& wrong) {
  std::set<int64_t> kept;
  const auto spread = [&](int64_t total, int64_t most, auto index_at) {
    const int64_t taken = std::min(total, most);
    for (int64_t i = 0; i < taken; ++i) kept.insert(index_at(i * total / taken));
  };
  constexpr int64_t quarter = most_kept_outputs / 4;
  if (count > most_kept_outputs && !wrong.empty()) {
    spread(std::ssize(wrong), 2 * quarter, [&](int64_t i) { return wrong[i]; });
    const int64_t first = std::clamp<int64_t>(wrong.front() - quarter / 2, 0, count - quarter);
    spread(quarter, quarter, [&](int64_t i) { return first + i; });
  }
  spread(count, most_kept_outputs - std::ssize(kept), [](int64_t i) { return i; });
  return {kept.begin(), kept.end()};
}

Values values_at(const Values& values, const std::vector<int64_t>& indices) {
  Values chosen(indices.size());
  std::ranges::transform(indices, chosen.begin(), [&](int64_t index) { return values[index]; });
  return chosen;
}

Json evidence_of(const Failure& failure, const Finding& finding) {
  const Case& problem = finding.trial.problem;
  const DType dtype = dtype_of(problem, output_role(problem.op));
  if (const auto& sample = failure.sample)
    return {
        {"probe", name_of(sample->probe)}, {"indices", sample->indices}, {"got", values_to_json(sample->got, dtype)}};
  Json evidence;
  if (!failure.judge) return evidence;
  if (!finding.trial.inputs) {
    evidence["probe"] = name_of(failure.judge->probe());
    size_t count = 0;
    for (const Values& values : failure.judge->inputs().items) count += values.size();
    if (count <= most_kept_inputs) evidence["inputs"] = operands_to_json(problem, failure.judge->inputs());
  }
  if (finding.got.empty() && !failure.got.empty()) {
    const std::vector<int64_t> indices = indices_to_keep(std::ssize(failure.got), failure.wrong);
    if (indices.size() < failure.got.size()) evidence["indices"] = indices;
    evidence["want"] = values_to_json(values_at(failure.judge->want(), indices), dtype);
    evidence["got"] = values_to_json(values_at(failure.got, indices), dtype);
  }
  return evidence;
}

}  // namespace

OutputSample sample_output(const TensorView& output, Probe probe, const Dims& wrong) {
  std::vector<int64_t> wrong_indices;
  if (!wrong.empty()) wrong_indices.push_back(offset_of(wrong, packed_strides(output.shape)));
  OutputSample sample{probe, indices_to_keep(element_count(output.shape), wrong_indices)};
  for (const int64_t index : sample.indices)
    sample.got.push_back(load_element(output.dtype, output.address(coordinates_of(index, output.shape))));
  return sample;
}

void add_evidence(const Outcome& outcome, Finding& finding) {
  if (!outcome.algorithm.name.empty()) finding.declaration = to_text(algorithm_to_json(outcome.algorithm));
  finding.plan = outcome.plan;
  const Json evidence = outcome.failure ? evidence_of(*outcome.failure, finding) : Json();
  finding.evidence = evidence.empty() ? "" : to_text(evidence);
}

}  // namespace kerncheck
