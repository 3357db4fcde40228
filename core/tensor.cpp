#include "core/tensor.hpp"

#include "core/element_rows.hpp"

namespace kerncheck {
namespace {

/// Calls `move`, which is a format's load or store, on each row of each part. `parts` are those of the Values.
void move_parts(const TensorView& tensor, auto* parts, auto move) {
  const int64_t size = size_of(tensor.dtype);
  const int64_t part_size = row_of(tensor.dtype).part.size;
  for_each_row(tensor.shape, tensor.strides, [&](const ElementRow<int64_t>& row) {
    for (int64_t part = 0; part * part_size < size; ++part) {
      move(tensor.data + row.offset * size + part * part_size, row.step * size, parts + 2 * row.index + part,
           2 * row.index_step, row.length);
    }
  });
}

}  // namespace

Values read_values(const TensorView& tensor) {
  Values values(element_count(tensor.shape));
  move_parts(tensor, reinterpret_cast<double*>(values.data()), row_of(tensor.dtype).part.load);
  return values;
}

void write_values(const TensorView& tensor, const Values& values) {
  move_parts(tensor, reinterpret_cast<const double*>(values.data()), row_of(tensor.dtype).part.store);
}

}  // namespace kerncheck
