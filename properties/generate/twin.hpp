#pragma once

#include "ops/case.hpp"
#include "properties/generate/dice.hpp"

namespace kerncheck {

/// A case that differs from `problem` in one thing that a cache might leave out of its key, if the change drawn
/// applies.
std::optional<Case> draw_twin(const Case& problem, Dice& dice);

}  // namespace kerncheck
