#pragma once

#include "backends/lowering/fft_library.hpp"
#include "backends/lowering/lower_conv.hpp"

namespace kerncheck::lowering {

/// The program for an FFT case, in passes of at most three axes. Nothing if the library cannot do it at all.
std::optional<Lowered> lower_fft(const Case& problem, FftLibrary& library, ForEach for_each);

/// The same in f16 arithmetic, as the algorithm LIBRARY/half. Nothing unless the case and the library are fit for it.
std::optional<Lowered> lower_half_fft(const Case& problem, FftLibrary& library, ForEach for_each);

}  // namespace kerncheck::lowering
