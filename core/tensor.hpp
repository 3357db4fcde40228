#pragma once

#include "core/dims.hpp"
#include "core/dtype.hpp"

namespace kerncheck {

/// A tensor's elements in logical row-major order, whatever its layout.
using Values = std::vector<Scalar>;

/// Strided memory that belongs to someone else.
struct TensorView {
  std::byte* data = nullptr;
  DType dtype = DType::f32;
  Dims shape;
  Dims strides;

  /// Indices [first, first + count) of an axis.
  [[nodiscard]] TensorView slice(size_t axis, int64_t first, int64_t count) const {
    TensorView part = *this;
    part.data += first * strides[axis] * size_of(dtype);
    part.shape[axis] = count;
    return part;
  }

  [[nodiscard]] std::byte* address(const Dims& coordinates) const {
    return data + offset_of(coordinates, strides) * size_of(dtype);
  }
};

Values read_values(const TensorView& tensor);
void write_values(const TensorView& tensor, const Values& values);

}  // namespace kerncheck
