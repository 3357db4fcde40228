#pragma once

#include "backends/lowering/fft_library.hpp"

namespace kerncheck::cpu {

enum class FftwLayouts {
  /// Any strides, as FFTW's guru interface takes them.
  any,
  /// Only what cuFFT could be asked, so that the lowering which the GPU needs runs on every machine. Its plans are
  /// never measured.
  embedded,
};

std::unique_ptr<lowering::FftLibrary> make_fftw_library(FftwLayouts layouts);

std::string fftw_library_version();

}  // namespace kerncheck::cpu
