#pragma once

#include "backends/lowering/fft_library.hpp"

namespace kerncheck::gpu {

/// f16, f32 and f64 transforms on cuFFT, with 64-bit sizes and the caller's workspace.
std::unique_ptr<lowering::FftLibrary> make_cufft_library();

std::string cufft_version_text();

}  // namespace kerncheck::gpu
