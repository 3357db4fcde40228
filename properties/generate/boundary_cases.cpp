#include "properties/generate/boundary_cases.hpp"

#include "ops/geometry.hpp"
#include "properties/edit/boundary_ends.hpp"

namespace kerncheck {

std::optional<Case> with_end_on_boundary(const Case& small, const Domain& domain, int64_t reads_past_end, Rng& rng) {
  // Offsets cost nothing and serve every tensor at once, but they may also turn a kernel away from its vector path.
  if (rng.percent(50)) {
    Case shifted = small;
    for (const Role role : roles_of(small)) {
      const std::optional<Case> next = ending_on_boundary(shifted, role, 0, reads_past_end);
      if (next && domain.contains(*next)) shifted = *next;
    }
    if (shifted.storage != small.storage) return shifted;
  }
  Roles inputs = roles_of(small);
  erase_if(inputs, [&](Role role) { return !is_read(small, role); });
  const Role role = rng.one_of(inputs);
  // Mostly the outermost size, as it is the inner ones whose last vector is partly filled.
  const size_t skipped = rng.percent(70) ? 0 : rng.between(0, ways_to_end_on_boundary - 2);
  for (size_t turn = 0; turn + 1 < ways_to_end_on_boundary; ++turn) {
    const size_t way = 1 + (skipped + turn) % (ways_to_end_on_boundary - 1);
    std::optional<Case> grown = ending_on_boundary(small, role, way, reads_past_end);
    if (grown && domain.contains(*grown)) return grown;
  }
  return std::nullopt;
}

}  // namespace kerncheck
