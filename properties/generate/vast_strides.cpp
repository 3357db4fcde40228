#include "properties/generate/vast_strides.hpp"

#include <algorithm>

#include "backends/worker/sparse_strides.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

/// Each piece of a tensor costs pages of guard to fill and compare in every call.
constexpr int64_t most_pieces = 24;

/// Past 2^32 elements every 32-bit offset is wrong. But a kernel may have a 64-bit path, and turn to it too late.
int64_t draw_reach(int64_t element_bytes, Rng& rng) {
  constexpr int64_t two_31 = int64_t{1} << 31;
  if (rng.percent(50)) return 2 * two_31;
  return rng.one_of({two_31, 2 * two_31 / element_bytes, two_31 / element_bytes});
}

std::optional<Dims> draw_strides(const Case& problem, Role role, Rng& rng) {
  const Dims shape = shape_of(problem, role);
  Dims strides = strides_of(problem, role);
  Dims order = memory_order(strides);
  erase_if(order, [&](int64_t axis) { return shape[axis] <= 1 || strides[axis] == 0; });
  Dims choices = order;
  erase_if(choices, [&](int64_t axis) { return shape[axis] > most_pieces; });
  if (choices.empty() || element_count(shape) == 0) return std::nullopt;
  // Many kernels take no other stride than the outermost.
  const int64_t axis = rng.percent(50) ? choices.front() : rng.one_of(choices);

  // The axes outside it are spread with it if they are short, and else it goes outside them.
  Dims spread(order.begin(), std::ranges::find(order, axis) + 1);
  int64_t pieces = 1;
  for (const int64_t outer : spread) pieces *= shape[outer];
  if (pieces > most_pieces) {
    spread = {axis};
    pieces = shape[axis];
  }
  // So that with three pieces or more, each stride may fit 32 bits although the last offset does not.
  int64_t stride = draw_reach(size_of(dtype_of(problem, role)), rng) / (pieces - 1) + rng.between(1, 4096);
  // Rows that stay aligned keep a kernel on its fast path.
  if (rng.percent(60)) stride = next_base(stride);
  for (auto next = spread.rbegin(); next != spread.rend(); ++next) {
    strides[*next] = stride;
    stride *= shape[*next];
  }
  return strides;
}

}  // namespace

std::optional<Case> with_vast_strides(const Case& small, Rng& rng) {
  Case vast = small;
  // One tensor alone may be all that a kernel takes so, or checks.
  const Roles roles = rng.percent(40) ? roles_of(small) : Roles{rng.one_of(roles_of(small))};
  for (const Role role : roles) {
    const std::optional<Dims> strides = draw_strides(small, role, rng);
    if (!strides) continue;
    vast.storage[role].strides = *strides;
    if (has_one_view(small)) vast.storage[Role::x].strides = vast.storage[Role::y].strides = *strides;
  }
  return is_valid(vast) && has_vast_strides(vast) ? std::optional(vast) : std::nullopt;
}

}  // namespace kerncheck
