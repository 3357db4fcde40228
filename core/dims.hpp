#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/short_vector.hpp"

namespace kerncheck {

/// One integer an axis: a shape, strides in elements, coordinates, or a list of axes.
using Dims = ShortVector<int64_t, 6>;

inline int64_t element_count(const Dims& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, [](int64_t a, int64_t b) { return a * b; });
}

/// 0, 1, ..., rank - 1.
Dims all_axes(size_t rank);

/// Takes an axis out of a list of axes, and closes the gap in their numbers.
void renumber_without(Dims& axes, int64_t axis);

/// Strides without gaps, for axes that lie in memory in `order`, outermost first.
Dims packed_strides(const Dims& shape, const Dims& order);
Dims packed_strides(const Dims& shape);

/// The axes, by falling stride.
Dims memory_order(const Dims& strides);

/// Elements from the first of a tensor to just past its last.
int64_t spanned_elements(const Dims& shape, const Dims& strides);

/// Whether two elements share an address, other than along a broadcast axis (stride 0).
bool overlaps_itself(const Dims& shape, const Dims& strides);

bool is_broadcast(const Dims& shape, const Dims& strides);

/// Whether two sets of strides differ only on axes of at most one element.
bool address_alike(const Dims& shape, const Dims& first, const Dims& second);

/// 1 for 1.
int64_t largest_prime_factor(int64_t n);

/// The coordinates of the element at `index` in row-major order.
Dims coordinates_of(int64_t index, const Dims& shape);

inline int64_t offset_of(const Dims& coordinates, const Dims& strides) {
  return std::inner_product(coordinates.begin(), coordinates.end(), strides.begin(), int64_t{0});
}

/// Steps to the next element in row-major order.
inline void advance(Dims& coordinates, const Dims& shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (++coordinates[axis] < shape[axis]) return;
    coordinates[axis] = 0;
  }
}

/// Calls `visit(index, coordinates)` for each element in row-major order.
template <class Visit>
void for_each_element(const Dims& shape, Visit visit) {
  Dims coordinates(shape.size());
  const int64_t count = element_count(shape);
  for (int64_t index = 0; index < count; ++index, advance(coordinates, shape)) visit(index, coordinates);
}

/// Calls `visit(index, offset)` for each element in row-major order: the same walk, and faster, where the coordinates
/// themselves are not needed.
template <class Strides, class Visit>
void for_each_offset(const Dims& shape, const Strides& strides, Visit visit) {
  using Stride = typename Strides::value_type;
  const int64_t count = element_count(shape);
  size_t inner = shape.size() - 1;
  while (inner > 0 && shape[inner] == 1) --inner;
  const int64_t row_length = shape[inner];
  const Stride step = strides[inner];
  Dims coordinates(inner);
  Stride row = 0;
  for (int64_t index = 0; index < count;) {
    Stride offset = row;
    for (const int64_t end = index + row_length; index < end; ++index, offset += step) visit(index, offset);
    for (size_t axis = inner; axis-- > 0; coordinates[axis] = 0) {
      row += strides[axis];
      if (++coordinates[axis] < shape[axis]) break;
      row -= strides[axis] * static_cast<Stride>(shape[axis]);
    }
  }
}

}  // namespace kerncheck
