#pragma once

#include <fmt/format.h>

#include "ops/case.hpp"

namespace kerncheck {

/// How a language writes a value.
struct Spelling {
  std::string_view nan;
  std::string_view infinity;
  /// Formats of a real and an imaginary part: if both are finite, and otherwise.
  std::string_view complex;
  std::string_view any_complex;
  /// A format of a whole number.
  std::string_view square_root;
  std::string_view yes = "true";
  std::string_view no = "false";
  /// In place of a tensor that a case does not have.
  std::string_view absent;
  /// A number for each axis, given in the order of a case.
  std::string (*axes)(const Dims& values);
  std::array<std::string_view, names_of(Activation{}).size()> activations;

  [[nodiscard]] std::string number(Scalar value, DType dtype = DType::f64) const;
  [[nodiscard]] std::string_view truth(bool value) const { return value ? yes : no; }
};

extern const Spelling python_spelling;
/// Julia's arrays have their axes in the opposite order.
extern const Spelling julia_spelling;
extern const Spelling cpp_spelling;

}  // namespace kerncheck
