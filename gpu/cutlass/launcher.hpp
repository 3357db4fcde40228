#pragma once

#include "ops/case.hpp"

// The line between the code that selects kernels and the code that needs CUTLASS's headers.
namespace kerncheck::gpu::fprop {

/// A 2-D forward convolution on packed channels-last tensors, in CUTLASS's terms. Pairs are height, then width.
struct Problem {
  /// N, H, W, C; K, R, S, C; and N, P, Q, K.
  std::array<int, 4> x_shape;
  std::array<int, 4> w_shape;
  std::array<int, 4> y_shape;
  /// At the low end. The high end follows from the shape of y.
  std::array<int, 2> padding;
  std::array<int, 2> stride;
  std::array<int, 2> dilation;
  Mode mode;
  float alpha;
  float beta;
};

struct Launcher {
  /// CUTLASS's own verdict, which needs no GPU. It does not look at pointers.
  bool (*can_implement)(const Problem& problem);
  void (*launch)(const Problem& problem, const ByRole<std::byte*>& data, void* stream);
};

/// For a line of kernel_table.
Launcher launcher_at(size_t line);

std::string cutlass_version_text();

}  // namespace kerncheck::gpu::fprop
