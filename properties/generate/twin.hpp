#pragma once

#include "properties/edit/case_edit.hpp"
#include "properties/generate/rng.hpp"

namespace kerncheck {

/// A case that differs from `problem` in one thing that a cache might leave out of its key, if the change drawn
/// applies and does not make it far more work.
std::optional<Case> draw_twin(const Case& problem, Rng& rng);

// Changes for a family to list.

template <Attribute Named>
void take_another(Draft& draft, Rng& rng) {
  const auto count = std::ssize(value_names(Named));
  const int64_t shift = rng.between(1, count - 1);
  draft.remap(Named, [&](size_t /*position*/, double old) {
    return static_cast<double>((static_cast<int64_t>(old) + shift) % count);
  });
}

template <Attribute Number, int Usual>
void toggle(Draft& draft, Rng& /*rng*/) {
  draft.remap(Number, [](size_t /*position*/, double old) { return old == Usual ? Usual + 1 : Usual; });
}

}  // namespace kerncheck
