#pragma once

#include <algorithm>

#include "core/dims.hpp"

namespace kerncheck {

/// Elements that lie evenly spaced, both in row-major order and by their strides.
template <class Stride>
struct ElementRow {
  int64_t length = 1;
  int64_t index = 0;
  int64_t index_step = 1;
  Stride offset = 0;
  Stride step = 0;
};

/// Calls `visit` on rows that together have each element once. They are as long as may be, since the innermost axis of
/// a small tensor is often shorter than it takes to turn to the next row. So they are not in row-major order.
template <class Strides, class Visit>
void for_each_row(const Dims& shape, const Strides& strides, Visit visit) {
  using Stride = typename Strides::value_type;
  using Row = ElementRow<Stride>;
  if (element_count(shape) == 0) return;
  // From the innermost outwards, with those merged that go on where the one before ends.
  ShortVector<Row, 6> axes;
  int64_t inside = 1;
  for (size_t axis = shape.size(); axis-- > 0; inside *= shape[axis]) {
    if (shape[axis] == 1) continue;
    if (!axes.empty() && strides[axis] == axes.back().step * static_cast<Stride>(axes.back().length)) {
      axes.back().length *= shape[axis];
    } else {
      axes.push_back({.length = shape[axis], .index_step = inside, .step = strides[axis]});
    }
  }
  if (axes.empty()) return visit(Row{});
  // A large tensor keeps its order, for the sake of the caches.
  constexpr int64_t long_enough = 32;
  if (axes.front().length < long_enough) {
    const auto longest = std::ranges::max_element(axes, {}, &Row::length);
    std::rotate(axes.begin(), longest, longest + 1);
  }
  Dims at(axes.size());
  for (Row row = axes.front();;) {
    visit(row);
    size_t axis = 1;
    for (; axis < axes.size() && ++at[axis] == axes[axis].length; at[axis++] = 0) {
      row.index -= axes[axis].index_step * (axes[axis].length - 1);
      row.offset -= axes[axis].step * static_cast<Stride>(axes[axis].length - 1);
    }
    if (axis == axes.size()) return;
    row.index += axes[axis].index_step;
    row.offset += axes[axis].step;
  }
}

}  // namespace kerncheck
