#pragma once

#include <span>

#include "properties/diagnose/experiments.hpp"

namespace kerncheck {

/// A case and its inputs, to be changed as a mistaken kernel would see them.
struct Mutant {
  Case problem;
  Operands inputs;

  void conjugate(Role role) {
    for (Scalar& value : inputs[role]) value = std::conj(value);
  }
};

struct Hypothesis {
  std::string text;
  std::function<void(Mutant&)> mutate;
};

/// The first of the usual mistakes that reproduces every one of these wrong outputs, or an empty text.
std::string matching_mistake(std::span<const FailingTrial> samples);

/// Whether `got` is what the same algorithm, working correctly, could give where the right answer were `supposed`.
bool could_be(const FailingTrial& failing, const Values& supposed);

}  // namespace kerncheck
