#include "properties/large/seeded_data.hpp"

#include <algorithm>

#include "backends/worker/passes/pattern.hpp"
#include "backends/worker/sparse_strides.hpp"
#include "ops/geometry.hpp"
#include "properties/edit/stride_pattern.hpp"
#include "properties/large/large_run.hpp"
#include "properties/strategy.hpp"

namespace kerncheck {
namespace {

/// Stored findings of large cases have the first. The second is quicker to fill than a smaller tensor.
constexpr int64_t large_window_places = 32'768;
constexpr int64_t few_window_places = 2048;

std::vector<std::byte> make_pool(const SeededTensor& seeded, int64_t count) {
  TensorView line{nullptr, seeded.view.dtype, {count}, {1}};
  Values values = random_values(line, seeded.distribution, seeded.key);
  const passes::DrawPool thinning{.density = seeded.density, .thinning_key = ~seeded.key};
  for (int64_t i = 0; i < count; ++i) {
    if (!thinning.keeps(i)) values[i] = 0;
  }
  std::vector<std::byte> pool(values.size() * size_of(line.dtype));
  line.data = pool.data();
  write_values(line, values);
  return pool;
}

}  // namespace

std::array<Dims, 2> stored_axes(const TensorView& tensor) {
  std::array<Dims, 2> axes;
  for (const int64_t axis : memory_order(tensor.strides)) {
    axes[0].push_back(tensor.strides[axis] == 0 ? 1 : tensor.shape[axis]);
    axes[1].push_back(tensor.strides[axis]);
  }
  return axes;
}

int64_t SeededTensor::chunk_count() const {
  return (bytes / size_of(view.dtype) + passes::chunk_elements - 1) / passes::chunk_elements;
}

const std::byte* SeededTensor::window(int64_t chunk) const {
  return &pool[passes::window_place(key, chunk, window_places) * size_of(view.dtype)];
}

bool SeededData::takes(const Case& problem) {
  if (with_gaps_closed(problem)) return false;
  // Each axis must lie wholly inside the next, as a pattern has it.
  return std::ranges::all_of(roles_of(problem), [&](Role role) {
    const Dims shape = shape_of(problem, role);
    const Dims strides = strides_of(problem, role);
    return element_count(shape) > 0 && spanned_elements(shape, StridePattern::of(shape, strides).strides_for(shape)) ==
                                           spanned_elements(shape, strides);
  });
}

SeededData::SeededData(Arena& arena, const Case& problem, const DataPlan& plan, const ProbeOrder& order)
    : arena_(arena),
      problem_(problem),
      filled_(roles_of(problem)),
      ties_(strategy_of(problem.op).projecting.ties(problem, plan, order)) {
  for (const Role role : filled_) {
    SeededTensor& seeded = tensors_[role];
    seeded.view = arena.view(role);
    seeded.bytes = spanned_elements(seeded.view.shape, seeded.view.strides) * size_of(seeded.view.dtype);
  }
  const bool in_place = is_in_place(problem);
  if (in_place) erase(filled_, Role::y);
  for (const Role role : filled_) {
    SeededTensor& seeded = tensors_[role];
    const int64_t elements = seeded.bytes / size_of(seeded.view.dtype);
    seeded.has_gaps = !in_place && elements != element_count(stored_axes(seeded.view)[0]);
    const ArenaLayout::Zone& zone = arena.layout().zones[in_place ? Role::y : role];
    std::byte* base = seeded.view.data - zone.first_element;
    const int64_t covered = std::max(seeded.bytes, in_place ? tensors_[Role::y].bytes : 0);
    seeded.guards = {{{base + zone.begin, seeded.view.data}, {seeded.view.data + covered, base + zone.end}}};
    if (!is_read(problem, role)) continue;
    seeded.key = mix_bits(data_key(order_for(order, role)) + static_cast<uint64_t>(role));
    seeded.distribution = plan.distributions[role];
    seeded.density = role == plan.thinned ? plan.density : 1;
    seeded.window_places = is_large(problem) ? large_window_places : std::min(elements, few_window_places);
    seeded.pool = make_pool(seeded, seeded.window_places + std::min(elements, passes::chunk_elements));
  }
}

bool SeededData::is_kept(Role role) const { return role != output_role(problem_.op) && !is_in_place(problem_); }

}  // namespace kerncheck
