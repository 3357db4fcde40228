#include <fmt/format.h>

#include "properties/diagnose/hypotheses.hpp"
#include "properties/diagnose/needs.hpp"
#include "properties/fft/strategy.hpp"

namespace kerncheck {
namespace {

struct FftExplaining : ExplainStrategy {
  using enum Attribute;

  void find_needs(NeedsSearch& search) const override {
    for (const Attribute attribute : {forward, in_place}) search.test_named(attribute);
    search.test_first({"norm=by_sqrt_n", "norm=by_n", "norm!=none"});
    search.test("dtype=mixed");
    search.test_precision();
    search.test_first({"interleaved=true", "last_axes=false"});
    search.test("negative_axes=true");
    search.test_storage();
    const size_t transformed = search.problem().fft().axes.size();
    if (transformed > 1) search.test(fmt::format("axis_count > {}", transformed - 1));
    // A batch takes an axis, and the sizes say so.
    const bool has_batch = values_of(batch, search.problem())[0] != 1;
    search.test_rank(std::max<size_t>(1, transformed + (has_batch ? 1 : 0)));
  }

  SizeVocabulary size_vocabulary() const override {
    return {{batch, prime_factor, length, axis_count, points},
            {awkward_axes, elements},
            {length},
            {},
            {prime_factor, axis_count, awkward_axes}};
  }

  std::vector<Growth> growths(const Case& /*problem*/) const override {
    const auto on_new_axis = [](bool is_transformed) {
      return [=](int64_t factor) {
        return [=](Draft& draft) {
          draft.add_leading_axis();
          Fft& fft = draft.problem.fft();
          fft.shape[0] *= factor;
          erase(fft.axes, 0);
          if (is_transformed) fft.axes.insert(fft.axes.begin(), 0);
        };
      };
    };
    return {on_new_axis(false), on_new_axis(true)};
  }

  std::vector<Hypothesis> hypotheses(const Case& /*problem*/) const override {
    return {{"the transform went the other way", [](Mutant& m) { m.problem.fft().forward = !m.problem.fft().forward; }},
            {"the normalisation is missing", [](Mutant& m) { m.problem.fft().norm = Norm::none; }},
            {"it was normalised by n", [](Mutant& m) { m.problem.fft().norm = Norm::by_n; }},
            {"it was normalised by sqrt(n)", [](Mutant& m) { m.problem.fft().norm = Norm::by_sqrt_n; }},
            {"the input was conjugated", [](Mutant& m) { m.conjugate(Role::x); }}};
  }

  std::vector<Attribute> cache_keys() const override {
    return {op, dtype, batch, size, contiguous, offset, last_axes, forward, norm, in_place};
  }

  std::vector<Edit> sum_gatherings(const Case& /*problem*/) const override { return {}; }
  bool is_on_border(const Dims& /*shape*/, const Dims& /*at*/) const override { return false; }
};

}  // namespace

const ExplainStrategy& fft_explaining = FftExplaining();

}  // namespace kerncheck
