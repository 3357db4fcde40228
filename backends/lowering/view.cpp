#include "backends/lowering/view.hpp"

#include <numeric>

#include "ops/geometry.hpp"

namespace kerncheck::lowering {

View View::slice(size_t axis, int64_t first, int64_t count) const {
  View part = *this;
  part.byte_offset += first * strides[axis] * size_of(dtype);
  part.shape[axis] = count;
  return part;
}

View View::reversed(size_t axis) const {
  View mirror = slice(axis, shape[axis] - 1, shape[axis]);
  mirror.strides[axis] = -strides[axis];
  return mirror;
}

int64_t View::alignment() const { return std::gcd(byte_offset, base_alignment); }

bool View::is_packed(const Dims& order) const {
  const Dims packed = packed_strides(shape, order);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != packed[axis]) return false;
  }
  return true;
}

View case_view(const Case& problem, Role role) {
  const DType dtype = dtype_of(problem, role);
  return {static_cast<Buffer>(role), problem.storage[role].offset * size_of(dtype), dtype, shape_of(problem, role),
          strides_of(problem, role)};
}

}  // namespace kerncheck::lowering
