#pragma once

#include "properties/strategy.hpp"

namespace kerncheck {

extern const DrawStrategy& fft_drawing;
extern const ShrinkStrategy& fft_shrinking;
extern const ProjectStrategy& fft_projecting;
extern const ExplainStrategy& fft_explaining;
extern const ErrorModel& fft_errors;

/// Where c2r's half spectrum holds both an element and its mirror image, which must be conjugates, calls
/// `visit(the later's offset, the earlier's)`, by `steps`. An element may be its own image.
void for_each_mirror_pair(const Case& problem, const Dims& steps, const std::function<void(int64_t, int64_t)>& visit);

}  // namespace kerncheck
