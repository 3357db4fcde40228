#include "core/dims.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace kerncheck {

Dims all_axes(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

void renumber_without(Dims& axes, int64_t axis) {
  erase(axes, axis);
  for (int64_t& listed : axes) listed -= listed > axis ? 1 : 0;
}

Dims packed_strides(const Dims& shape, const Dims& order) {
  Dims strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    strides[*axis] = stride;
    stride *= std::max<int64_t>(1, shape[*axis]);
  }
  return strides;
}

Dims packed_strides(const Dims& shape) { return packed_strides(shape, all_axes(shape.size())); }

Dims memory_order(const Dims& strides) {
  Dims order = all_axes(strides.size());
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t axis) { return strides[axis]; });
  return order;
}

int64_t spanned_elements(const Dims& shape, const Dims& strides) {
  if (element_count(shape) == 0) return 0;
  int64_t last = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

bool overlaps_itself(const Dims& shape, const Dims& strides) {
  if (element_count(shape) == 0) return false;
  Dims stored = shape;
  bool nested = true;
  int64_t inner_span = 1;
  const Dims order = memory_order(strides);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (strides[*axis] == 0) stored[*axis] = 1;
    if (stored[*axis] == 1) continue;
    nested = nested && strides[*axis] >= inner_span;
    inner_span += (shape[*axis] - 1) * strides[*axis];
  }
  if (nested) return false;

  // Interleaved axes may still miss each other, which only listing the addresses tells.
  constexpr int64_t most_listed = 1 << 22;
  if (element_count(stored) > most_listed) return true;
  Dims offsets;
  for_each_element(stored, [&](int64_t /*index*/, const Dims& at) { offsets.push_back(offset_of(at, strides)); });
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets) != offsets.end();
}

bool is_broadcast(const Dims& shape, const Dims& strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

bool address_alike(const Dims& shape, const Dims& first, const Dims& second) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && first[axis] != second[axis]) return false;
  }
  return true;
}

int64_t largest_prime_factor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    while (n % factor == 0 && n > factor) n /= factor;
  }
  return n;
}

Dims coordinates_of(int64_t index, const Dims& shape) {
  Dims coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

}  // namespace kerncheck
