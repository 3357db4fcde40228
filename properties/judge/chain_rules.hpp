#pragma once

#include "properties/judge/judge.hpp"

// How the error of a sum goes through a pointwise chain. docs/judge.md derives each rule.
namespace kerncheck::chain_rules {

/// What all the elements of one output share.
struct Arithmetic {
  Arithmetic(const Case& problem, const Algorithm& algorithm);

  DType type;
  double roundoff;
  double underflow;
  DType output;
  /// To the nearest value of each.
  Rounding in_type;
  Rounding in_output;
  /// Whether the output is narrower than the arithmetic, so that rounding to it after a step costs something.
  bool has_narrow_output;
  bool rounds_each_step;
  bool approximates;
  bool keeps_subnormals;
};

/// Whether every step only picks one of its arguments, so that rounding before the chain is the same as after it.
bool only_selects(std::span<const Step> chain);

/// The allowance of an element, from that of the value that enters its chain. `values` are the exact ones on its way,
/// `operands` each step's slope, lower bound or right side, and `additions` those of its sum.
template <class Real>
Allowance carried_through(const Steps& chain, const reference::ChainValues<Real>& values,
                          const reference::ChainValues<Real>& operands, Allowance entering, double additions,
                          const Arithmetic& arithmetic);

}  // namespace kerncheck::chain_rules
