#pragma once

#include "ops/case.hpp"

namespace kerncheck::gpu::fprop {

/// How a kernel finds the elements of a tile: from scratch, or by precomputed steps, for at most 32 taps an axis.
enum class Iterator { analytic, optimized };
constexpr auto names_of(Iterator /*tag*/) { return name_list("analytic", "optimized"); }

struct KernelSpec {
  /// Of x, w and y. f32 is multiplied as TF32.
  DType dtype;
  /// Elements in one access to x and y (A), and to w (B).
  int alignment_a;
  int alignment_b;
  /// More than 2 needs asynchronous copies, which move at least 4 bytes.
  int stages;
  Iterator iterator;
};

/// One line is one instantiation. The first that takes a case is preferred, so within a dtype the widest come first,
/// and the last must take every case.
constexpr auto kernel_table = std::to_array<KernelSpec>({
    {DType::f16, 8, 8, 3, Iterator::optimized},
    {DType::f16, 8, 8, 2, Iterator::optimized},
    {DType::f16, 8, 8, 3, Iterator::analytic},
    {DType::f16, 4, 4, 3, Iterator::optimized},
    {DType::f16, 8, 2, 3, Iterator::optimized},
    {DType::f16, 2, 2, 3, Iterator::optimized},
    {DType::f16, 1, 1, 2, Iterator::optimized},
    {DType::f16, 1, 1, 2, Iterator::analytic},
    {DType::bf16, 8, 8, 3, Iterator::optimized},
    {DType::bf16, 4, 4, 3, Iterator::optimized},
    {DType::bf16, 2, 2, 3, Iterator::optimized},
    {DType::bf16, 1, 1, 2, Iterator::analytic},
    {DType::f32, 4, 4, 3, Iterator::optimized},
    {DType::f32, 4, 4, 3, Iterator::analytic},
    {DType::f32, 2, 2, 3, Iterator::optimized},
    {DType::f32, 1, 1, 3, Iterator::analytic},
});

}  // namespace kerncheck::gpu::fprop
