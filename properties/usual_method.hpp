#pragma once

#include "backends/worker/backend.hpp"

namespace kerncheck {

/// Whether the usual test fails a backend, at PyTorch's default tolerances and at a flat 1e-2.
struct UsualVerdicts {
  bool fails_at_default = false;
  bool fails_at_loose = false;
};

/// The test that kerncheck is measured against: small random shapes with the parameters that a framework's convolution
/// and FFT take, packed tensors, a zeroed output, one call, and `allclose` against the exact answer.
/// A case that it fails for `control` too, if there is one, does not count: that is a false alarm, and no find.
UsualVerdicts run_usual_method(Backend& backend, Backend* control, uint64_t seed, int64_t cases);

}  // namespace kerncheck
