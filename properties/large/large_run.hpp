#pragma once

#include <functional>

#include "backends/worker/arena.hpp"
#include "properties/judge/probe_data.hpp"
#include "properties/large/large_check.hpp"

namespace kerncheck {

/// One probe of a large case: fills the arena, calls `run`, and judges what that leaves. Nothing if `run` returns
/// false. The exact probe is for a convolution that is projectable.
std::optional<LargeJudgement> run_large_probe(Arena& arena, const Case& problem, const ProbeOrder& order,
                                              const Algorithm& algorithm, const std::function<bool()>& run);

/// Fills the arena with a probe's data, by the quickest way for the case's size.
void load_probe(Arena& arena, const Case& problem, const ProbeOrder& order);

/// The bytes that judging a case takes, its tensors included.
double memory_to_judge(const Case& problem, bool as_large);

}  // namespace kerncheck
