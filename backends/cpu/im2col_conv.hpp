#pragma once

#include "backends/lowering/conv_library.hpp"

namespace kerncheck::cpu {

/// f32 and f64 convolution as matrix products on OpenBLAS, one for each image and group.
std::unique_ptr<lowering::ConvLibrary> make_im2col_library();

std::string openblas_version();

}  // namespace kerncheck::cpu
