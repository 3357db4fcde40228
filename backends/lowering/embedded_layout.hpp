#pragma once

#include "backends/lowering/fft_library.hpp"

namespace kerncheck::lowering {

/// One side of a transform as cuFFT and FFTW's advanced interface describe it:
/// element (b, i, j, k) lies at b * distance + ((i * embed[1] + j) * embed[2] + k) * stride.
struct EmbeddedSide {
  Dims embed;
  int64_t stride = 1;
  int64_t distance = 1;
};

struct EmbeddedLayout {
  Dims lengths;
  int64_t batch = 1;
  EmbeddedSide in;
  EmbeddedSide out;
};

/// Nothing if the problem's strides do not have that form.
std::optional<EmbeddedLayout> embedded_layout(const FftProblem& problem);

}  // namespace kerncheck::lowering
