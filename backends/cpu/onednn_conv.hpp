#pragma once

#include "backends/lowering/conv_library.hpp"

namespace kerncheck::cpu {

/// Which tensors oneDNN may lay out as it likes, at the price of a reorder. Its fast kernels need that of the filter.
enum class Reordered { filter, all };

/// f32 convolution on oneDNN 2.x or 3.x. An algorithm is one of its implementations, such as onednn/jit:avx2.
std::unique_ptr<lowering::ConvLibrary> make_onednn_library(Reordered reordered);

std::string onednn_version();

}  // namespace kerncheck::cpu
