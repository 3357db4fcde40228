#include <fmt/format.h>

#include "properties/diagnose/hypotheses.hpp"
#include "properties/diagnose/needs.hpp"
#include "properties/fft/strategy.hpp"

namespace kerncheck {
namespace {

void test_length(NeedsSearch& search) {
  const int64_t length = search.largest(Attribute::length);
  const int64_t prime = largest_prime_factor(length);
  if (prime > 5) {
    int64_t previous = prime - 1;
    while (largest_prime_factor(previous) != previous) --previous;
    if (search.test(fmt::format("prime_factor > {}", previous))) return;
  }
  if (search.test_bound(Attribute::length)) return;
  if (prime > 2 && search.fails_with_more(Attribute::length, length) &&
      search.test(fmt::format("length % {} = 0", prime)))
    return;
  search.test_remainders(Attribute::length, widest_vector);
}

struct FftExplaining : ExplainStrategy {
  using enum Attribute;

  void find_needs(NeedsSearch& search) const override {
    for (const Attribute attribute : {forward, in_place}) search.test_named(attribute);
    search.test_first({"norm=by_sqrt_n", "norm=by_n", "norm!=none"});
    search.test("dtype=mixed");
    search.test_precision();
    for (const char* text : {"last_axes=false", "negative_axes=true"}) search.test(text);
    search.test_storage();
    const size_t transformed = search.problem().fft().axes.size();
    if (transformed > 1) search.test(fmt::format("axis_count > {}", transformed - 1));
    search.test_rank(transformed > 1 ? transformed : 1);
    if (!search.test_bound(batch)) search.test_remainders(batch, widest_vector);
    if (transformed > 0) test_length(search);
  }

  std::vector<Hypothesis> hypotheses(Op /*op*/) const override {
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
