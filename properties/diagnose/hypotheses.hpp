#pragma once

#include <span>

#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// The first of the usual mistakes that reproduces every one of these wrong outputs, or an empty text.
std::string matching_mistake(std::span<const FailingTrial> samples);

/// Whether `got` is what the same algorithm, working correctly, could give where the right answer were `supposed`.
bool could_be(const FailingTrial& failing, const Values& supposed);

}  // namespace kerncheck
