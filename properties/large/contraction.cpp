#include "properties/large/contraction.hpp"

#include <algorithm>
#include <atomic>

#include "core/parallel.hpp"
#include "properties/judge/random_values.hpp"
#include "properties/large/rows.hpp"

namespace kerncheck {
namespace {

/// Small enough for the first-level cache.
constexpr int64_t row_block = 1024;

struct AxisLoop {
  int64_t extent = 1;
  /// In parts of an element.
  int64_t step = 0;
  /// Null if the axis is kept.
  const double* weights = nullptr;
  /// In the sums.
  int64_t sum_step = 0;
};

/// The loops over a tensor, outermost in memory first, with the sums laid out in the same order.
struct LoopNest {
  LoopNest(const TensorView& tensor, const std::vector<AxisWeights>& weights)
      : sum_shape(contracted_shape(tensor.shape, weights)) {
    const int64_t parts = is_complex(tensor.dtype) ? 2 : 1;

    const Dims order = memory_order(tensor.strides);
    sum_strides = packed_strides(sum_shape, order);
    for (const int64_t axis : order) {
      const int64_t run = tensor.shape[axis] / sum_shape[axis];
      add({sum_shape[axis], tensor.strides[axis] * parts * run, nullptr, sum_strides[axis]});
      if (axis < std::ssize(weights) && !weights[axis].empty())
        add({run, tensor.strides[axis] * parts, weights[axis].data()});
    }
    if (loops.empty()) loops.emplace_back();
  }

  void add(const AxisLoop& loop) {
    if (loop.extent == 1) {
      if (loop.weights != nullptr) factor *= loop.weights[0];
      return;
    }
    AxisLoop* outer = loops.empty() ? nullptr : &loops.back();
    if (outer != nullptr && outer->weights == nullptr && loop.weights == nullptr &&
        outer->step == loop.step * loop.extent) {
      *outer = {outer->extent * loop.extent, loop.step, nullptr, loop.sum_step};
    } else {
      loops.push_back(loop);
    }
  }

  Dims sum_shape;
  Dims sum_strides;
  std::vector<AxisLoop> loops;
  double factor = 1;
};

/// One thread's pass over some of one part, real or imaginary.
struct Pass {
  void run(size_t depth, const std::byte* first, double* sums, double factor) {
    const AxisLoop& loop = loops[depth];
    if (depth + 1 < loops.size()) {
      for (int64_t i = 0; i < loop.extent; ++i) {
        run(depth + 1, first + i * loop.step * part_size, sums + i * loop.sum_step,
            loop.weights != nullptr ? factor * loop.weights[i] : factor);
      }
      return;
    }
    for (int64_t start = 0; start < loop.extent; start += row_block) {
      const int64_t count = std::min(row_block, loop.extent - start);
      load_row(part, first + start * loop.step * part_size, loop.step, count, row.data());
      if (snap) strays += snap_row(row.data(), count, snap->grid, snap->slack);
      if (loop.weights != nullptr) {
        *sums += factor * dot_row(row.data(), loop.weights + start, count);
      } else {
        add_row(sums + start, row.data(), count, factor);
      }
    }
  }

  std::vector<AxisLoop> loops;
  DType part;
  int64_t part_size;
  std::optional<Snap> snap;
  int64_t strays = 0;
  alignas(64) std::array<double, row_block> row{};
};

}  // namespace

Contraction contract(const TensorView& tensor, const std::vector<AxisWeights>& weights,
                     const std::optional<Snap>& snap) {
  const LoopNest nest(tensor, weights);
  const DType part = real_type(tensor.dtype);
  const int64_t parts = is_complex(tensor.dtype) ? 2 : 1;
  const int64_t sum_count = element_count(nest.sum_shape);
  std::vector<double> sums(parts * sum_count);
  // The threads share out the outermost kept axis. That also keeps each one's sums in its cache.
  const auto shared = std::ranges::find(nest.loops, nullptr, &AxisLoop::weights);
  const AxisLoop outer = shared != nest.loops.end() ? *shared : AxisLoop{};
  std::atomic<int64_t> strays = 0;
  const int64_t least_share = outer.step <= parts ? row_block : 1;
  const int64_t shares = (outer.extent + least_share - 1) / least_share;
  parallel_ranges(shares, element_count(tensor.shape) / shares, [&](int64_t first_share, int64_t last_share) {
    const int64_t first = first_share * least_share;
    Pass pass{nest.loops, part, size_of(part), snap};
    if (shared != nest.loops.end())
      pass.loops[shared - nest.loops.begin()].extent = std::min(outer.extent, last_share * least_share) - first;
    for (int64_t i = 0; i < parts; ++i) {
      pass.run(0, tensor.data + (first * outer.step + i) * pass.part_size,
               &sums[i * sum_count + first * outer.sum_step], nest.factor);
    }
    strays += pass.strays;
  });

  Contraction result{Values(sum_count), strays};
  for_each_offset(nest.sum_shape, nest.sum_strides, [&](int64_t i, int64_t at) {
    result.values[i] = {sums[at], parts == 2 ? sums[sum_count + at] : 0};
  });
  return result;
}

Dims contracted_shape(Dims shape, const std::vector<AxisWeights>& weights) {
  for (size_t axis = 0; axis < weights.size(); ++axis) shape[axis] /= std::max<int64_t>(1, std::ssize(weights[axis]));
  return shape;
}

AxisWeights random_weights(int64_t count, int bits, uint64_t key) {
  AxisWeights weights(count);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t random = mix_bits(mix_bits(key) + i * golden_step);
    weights[i] = ((random & 1U) != 0 ? -1 : 1) * static_cast<double>(1 + (random >> 1U) % ((uint64_t{1} << bits) - 1));
  }
  return weights;
}

}  // namespace kerncheck
