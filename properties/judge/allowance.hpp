#pragma once

#include <cmath>

#include "properties/judge/judge.hpp"
#include "properties/judge/probe_data.hpp"
#include "properties/strategy.hpp"

// The errors that an algorithm's declaration permits. docs/judge.md derives every formula here.
namespace kerncheck {

struct Allowances {
  /// The unit roundoff of the arithmetic.
  double roundoff = 0;
  /// What underflow may cost: the smallest normal number of the arithmetic, unless subnormals are kept.
  double least = 0;
  /// Most elements pass without theirs. It refers to the judge and the algorithm.
  std::function<Allowance(int64_t index)> of_element;
  /// Whether some element's unit may be 0.
  bool has_exact_elements = false;
  /// If not 0: the rms error that scores 1, as a share of the exact answer's rms.
  double of_rms = 0;
  /// Whether some element must show a NaN that the answer has, although each of them may lose it.
  bool must_keep_nan = false;
};

/// No float is so narrow that one rounding costs this share of a value.
constexpr double gross_share = 0x1p-5;

/// With no elements yet.
Allowances allowances_in_arithmetic(const Algorithm& algorithm, const Case& problem);
/// An integer accumulator is scaled in f32 before it is stored.
DType arithmetic_of(const Algorithm& algorithm, const Case& problem);
/// 0 if the inputs are not rounded.
double input_roundoff(const Algorithm& algorithm);

/// The data on which a family's cases are judged, their right answers, and the errors that those may have.
struct ErrorModel {
  /// Whether the probe can tell anything about the case.
  virtual bool takes_probe(const Case& problem, Probe probe, const Algorithm& algorithm) const = 0;
  /// For a projection, the exact probe also keeps every output exact in its own type.
  virtual DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection) const = 0;
  /// Changes random inputs as the plan and the probe ask.
  virtual void finish_data(const Case& problem, const ProbeOrder& order, const DataPlan& plan,
                           Operands& inputs) const = 0;
  /// One for each set of inputs. With `is_known`, the exact values are not wanted.
  virtual std::vector<Answer> answers(const Case& problem, reference::OperandSets inputs, bool is_known) const = 0;
  /// `tile_phase` is where in a Winograd tile the first output lies. Without it, each is taken to lie in the worst
  /// place.
  virtual Allowances allowances(const Judge& judge, const Algorithm& algorithm, const Dims& tile_phase) const = 0;
  /// For a case whose right outputs can be listed, and so need no allowances.
  virtual std::optional<Judgement> exact_judgement(const Judge& /*judge*/, const Values& /*got*/,
                                                   const Algorithm& /*algorithm*/) const {
    return std::nullopt;
  }
  /// Whether a kernel that did nothing would be right nearly everywhere.
  virtual bool proves_little(const Judge& /*judge*/) const { return false; }
};

inline const ErrorModel& error_model_of(Op op) { return strategy_of(op).errors; }

inline double squared_size(Scalar value) { return value.real() * value.real() + value.imag() * value.imag(); }

/// For sums of squares, which double cannot hold at either end of its own range.
inline long double wide_square(double value) { return static_cast<long double>(value) * value; }

inline double modulus(Scalar value) {
  if (value.imag() == 0) return std::abs(value.real());
  const double square = squared_size(value);
  return std::isnormal(square) ? std::sqrt(square) : std::abs(value);
}

inline bool is_finite(Scalar value) { return std::isfinite(value.real()) && std::isfinite(value.imag()); }

}  // namespace kerncheck
