#pragma once

#include <span>

#include "properties/diagnose/experiments.hpp"

// What to say about an error that is over the limit but small.
namespace kerncheck {

/// Such as "declared f32, behaves like 10 mantissa bits (TF32)", from several outputs of one small case.
std::string effective_precision(std::span<const FailingTrial> samples);

/// A change to what an algorithm declares.
struct Redeclaration {
  /// As a backend would write it.
  std::string_view json;
  void (*apply)(Algorithm&);
};

/// The mildest one under which all of the outputs pass.
const Redeclaration* explaining_redeclaration(std::span<const FailingTrial> samples);
bool explains(const Redeclaration& redeclaration, const FailingTrial& failing);

}  // namespace kerncheck
