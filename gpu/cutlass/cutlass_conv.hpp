#pragma once

#include "backends/lowering/conv_library.hpp"

namespace kerncheck::gpu::fprop {

/// 2-D forward convolution on the kernels of kernel_table, such as cutlass/f16-a8-b8-3stage-optimized.
std::unique_ptr<lowering::ConvLibrary> make_cutlass_library();

}  // namespace kerncheck::gpu::fprop
