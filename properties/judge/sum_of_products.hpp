#pragma once

#include "properties/judge/allowance.hpp"

namespace kerncheck {

/// What the model must know of a case.
struct ProductForm {
  reference::Blend blend;
  int64_t longest_sum = 0;
  /// The factor that is thinned with zeros, and its one axis that no sum runs along.
  Role thinned = Role::w;
  size_t unsummed_axis = 0;
  /// The factor that never meets the zeros of padding, which a kernel may or may not multiply.
  Role unpadded = Role::x;
  /// The thinned factor's first axis falls into so many blocks, and no sum runs through two of them.
  int64_t blocks = 1;
  /// No sum runs along so many of its leading axes either.
  size_t batch_axes = 0;
  /// How often one sum may have the same element of the thinned factor.
  int64_t repeats = 1;
  /// Whether padding that repeats an element can meet a factor that is broadcast.
  bool has_equal_terms = false;

  [[nodiscard]] bool is_summed(size_t axis) const { return axis >= batch_axes && axis != unsummed_axis; }
};

/// The sparse probe leaves a sum about so many terms: few sums are then empty, and none is long.
constexpr double sparse_terms = 6;

/// The error model of an op whose every output is a sum of products, followed by an epilogue.
struct SumOfProducts : ErrorModel {
  virtual ProductForm form_of(const Case& problem) const = 0;
  virtual std::vector<reference::ProductSums> sums(const Case& problem, reference::OperandSets inputs) const = 0;

  bool takes_probe(const Case& problem, Probe probe, const Algorithm& algorithm) const override;
  DataPlan data_plan(const Case& problem, const ProbeOrder& order, bool for_projection) const override;
  void finish_data(const Case& problem, const ProbeOrder& order, const DataPlan& plan, Operands& inputs) const override;
  std::vector<Answer> answers(const Case& problem, reference::OperandSets inputs, bool is_known) const override;
  Allowances allowances(const Judge& judge, const Algorithm& algorithm, const Dims& tile_phase) const override;
  std::optional<Judgement> exact_judgement(const Judge& judge, const Values& got,
                                           const Algorithm& algorithm) const override;
  bool proves_little(const Judge& judge) const override;
};

/// The largest power of two, at most 1, of which alpha and beta are multiples. 0 if they need more than a few bits.
double scalar_grid(const reference::Blend& blend);

/// By how many binades the steps of an algorithm may lie above its factors and sums, and by how many they may magnify
/// what underflow costs.
struct Headroom {
  int above = 0;
  int below = 0;
};

/// `elements` is of the largest tensor.
Headroom headroom_of(const Passage& passage, double elements);

/// Whether the types leave room to scale the case.
bool can_scale(const Case& problem, const Passage& passage);
/// The data of a range probe, for a case that can be scaled.
DataPlan range_plan(const Case& problem, const ProductForm& form, const ProbeOrder& order, bool for_projection);

/// Whether the case ends in an activation that flattens out, so that large sums would hide their errors.
bool saturates(const Case& problem);

/// Scales and shifts the data of a case with an epilogue, so that most outputs show their sums, and some lie beyond
/// each bend of the chain. For a range probe it only gives the epilogue's tensors their values.
void fit_to_chain(const Case& problem, const ProductForm& form, Probe probe, DataPlan& plan);

/// Whether the products of a sum may all have one sign, so that it grows with their number and not with its root.
bool sums_grow_linearly(const Case& problem);

}  // namespace kerncheck
