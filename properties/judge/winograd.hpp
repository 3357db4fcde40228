#pragma once

#include "ops/algorithm.hpp"

// How much a Winograd transform enlarges rounding errors, from its matrices.
namespace kerncheck {

/// For each of the outputs of F(outputs, taps) on one axis: its rms error over that of a direct sum, when every
/// transformed value is rounded.
std::vector<double> winograd_amplification(int64_t outputs, int64_t taps);

/// The same for each element of a tensor, in row-major order, if the first lies at `phase` in its tile.
/// With no phase, each gets that of the worst place.
std::vector<double> winograd_amplification(const Winograd& winograd, const Dims& shape, const Dims& phase);

}  // namespace kerncheck
