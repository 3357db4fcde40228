#pragma once

#include "ops/family.hpp"

namespace kerncheck {

/// A family whose ops sum products of two factors, and then apply an epilogue.
class ProductFamily : public Family {
 public:
  [[nodiscard]] Roles roles(const Case& problem) const override;
  [[nodiscard]] bool reads_old_output(const Case& problem) const override;
  [[nodiscard]] Steps pointwise_chain(const Case& problem) const override;
  [[nodiscard]] DType bias_dtype(const Case& problem) const override;
  /// The axis of y along which the bias, and all else that is per channel, runs.
  [[nodiscard]] virtual size_t channel_axis(const Case& problem) const = 0;
  /// The output channel that an element of w, counted in row-major order, goes into.
  [[nodiscard]] virtual int64_t channel_of_weight(const Case& problem, int64_t element) const = 0;

 protected:
  ~ProductFamily() = default;
};

inline const ProductFamily& product_family_of(Op op) { return static_cast<const ProductFamily&>(family_of(op)); }
inline size_t channel_axis(const Case& problem) { return product_family_of(problem.op).channel_axis(problem); }
int64_t output_channels(const Case& problem);

/// The epilogue's part of Family::mend.
bool mend_epilogue(Case& problem);

/// Throws an InputError if the op or the dtypes do not suit each other or the epilogue.
void validate_epilogue(const Case& problem);

/// Adds what case_summary says of it.
void add_epilogue_words(std::vector<std::string>& words, const Case& problem);

/// The real operations that one multiply-add of the case's factors counts for.
double flops_per_term(const Case& problem);

}  // namespace kerncheck
