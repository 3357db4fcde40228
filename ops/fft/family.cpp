#include "ops/fft/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"

namespace kerncheck {
namespace {

bool is_real_side(Op op, Role role) { return op != Op::fft_c2c && role == real_side(op); }

class FftFamily final : public Family {
  std::span<const CaseKey> keys() const override { return fft_keys(); }
  std::span<const AttributeRow> attributes() const override { return fft_attributes(); }

  Case blank(Op op) const override {
    Case problem{.op = op, .parameters = Fft{.forward = op != Op::fft_c2r}};
    for (const Role role : roles(problem)) problem.storage[role].dtype = tensor_dtype(op, role, DType::c64);
    return problem;
  }

  void validate(const Case& problem) const override {
    const Fft& fft = problem.fft();
    validate_size("shape", fft.shape);
    require(problem.op == Op::fft_c2c || !fft.axes.empty(), "axes is empty, but {} needs an axis to halve",
            name_of(problem.op));
    for (const int64_t axis : fft.axes) {
      require(std::ranges::count(fft.axes, axis) == 1, "axes lists axis {} twice", axis);
      require(fft.shape[axis] >= 1, "shape is 0 on axis {}, which is transformed; only other axes may be empty", axis);
    }
    for (const Role role : {Role::x, Role::y}) {
      const bool complex = !is_real_side(problem.op, role);
      require(is_complex(dtype_of(problem, role)) == complex, "dtype of {} is {}, but {} needs a {} one", name_of(role),
              name_of(dtype_of(problem, role)), name_of(problem.op), complex ? "complex" : "real");
      require(!is_fp8(dtype_of(problem, role)), "dtype of {} is {}, which no FFT takes", name_of(role),
              name_of(dtype_of(problem, role)));
    }
    if (!fft.in_place) return;
    if (problem.op != Op::fft_c2c) validate_size("shape, pitched for in_place,", pitched_real_shape(fft));
    const Storage& x = problem.storage[Role::x];
    const Storage& y = problem.storage[Role::y];
    require(real_type(x.dtype) == real_type(y.dtype), "in_place needs one precision, but dtype has {} and {}",
            name_of(x.dtype), name_of(y.dtype));
    require(x.offset * size_of(x.dtype) == y.offset * size_of(y.dtype),
            "in_place needs x and y at one address, but offset puts them at bytes {} and {}",
            x.offset * size_of(x.dtype), y.offset * size_of(y.dtype));
  }

  std::vector<std::string> summary(const Case& problem) const override {
    const Fft& fft = problem.fft();
    std::vector<std::string> words{fmt::format("axes=[{}]", fmt::join(written_axes(fft), ",")),
                                   fft.forward ? "forward" : "inverse"};
    if (fft.norm != Norm::none) words.push_back(fmt::format("norm={}", name_of(fft.norm)));
    if (fft.in_place) words.emplace_back("in_place");
    return words;
  }

  Roles roles(const Case& /*problem*/) const override { return {Role::x, Role::y}; }

  Dims shape(const Case& problem, Role role) const override {
    const Fft& fft = problem.fft();
    Dims extents = fft.shape;
    if (problem.op != Op::fft_c2c && role != real_side(problem.op))
      extents[fft.axes.back()] = extents[fft.axes.back()] / 2 + 1;
    return extents;
  }

  Dims default_strides(const Case& problem, Role role) const override {
    const bool is_pitched = problem.fft().in_place && is_real_side(problem.op, role);
    return packed_strides(is_pitched ? pitched_real_shape(problem.fft()) : shape(problem, role));
  }

  bool is_in_place(const Case& problem) const override { return problem.fft().in_place; }
  bool dtype_is_precision() const override { return true; }
  DType named_dtype(Op op, DType of_tensor) const override {
    return op == Op::fft_c2c ? of_tensor : real_type(of_tensor);
  }

  DType tensor_dtype(Op op, Role role, DType named) const override {
    if (op == Op::fft_c2c) return named;
    require(complex_type(named).has_value(),
            R"(dtype {} has no complex counterpart; give each side, as in {{"x": ..., "y": ...}})", name_of(named));
    return is_real_side(op, role) ? real_type(named) : *complex_type(named);
  }

  double operation_count(const Case& problem) const override {
    return elements_in(problem, Role::y) * 4 * std::log2(static_cast<double>(transform_size(problem.fft())) + 1);
  }

  /// 5 n log2 n, and half of that if one side is real.
  double nominal_flops(const Case& problem) const override {
    return (problem.op == Op::fft_c2c ? 5 : 2.5) * static_cast<double>(element_count(problem.fft().shape)) *
           std::log2(static_cast<double>(transform_size(problem.fft())));
  }

  bool drop_axis(Case& problem, size_t axis) const override {
    Fft& fft = problem.fft();
    fft.shape.erase(fft.shape.begin() + axis);
    renumber_without(fft.axes, axis);
    for (size_t i = axis; i + 1 < max_rank; ++i) fft.counted_from_end[i] = fft.counted_from_end[i + 1];
    return true;
  }

  bool add_leading_axis(Case& problem) const override {
    Fft& fft = problem.fft();
    if (fft.shape.size() == max_rank) return false;
    fft.shape.insert(fft.shape.begin(), 1);
    for (int64_t& axis : fft.axes) ++axis;
    fft.counted_from_end <<= 1;
    return true;
  }

  bool mend(Case& problem) const override {
    Fft& fft = problem.fft();
    for (size_t axis = 0; axis < max_rank; ++axis) {
      if (std::ranges::count(fft.axes, axis) == 0) fft.counted_from_end.reset(axis);
    }
    return std::ranges::min(fft.shape) >= 0;
  }
};

}  // namespace

const Family& fft_family() {
  static constexpr FftFamily family;
  return family;
}

int64_t transform_size(const Fft& fft) {
  int64_t size = 1;
  for (const int64_t axis : fft.axes) size *= fft.shape[axis];
  return size;
}

Role real_side(Op op) { return op == Op::fft_r2c ? Role::x : Role::y; }

Dims pitched_real_shape(const Fft& fft) {
  Dims shape = fft.shape;
  shape[fft.axes.back()] = 2 * (shape[fft.axes.back()] / 2 + 1);
  return shape;
}

}  // namespace kerncheck
