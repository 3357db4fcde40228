#include "reference/dft.hpp"
#include "reference/fast_dft.hpp"
#include "reference/fft.hpp"
#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

using WideValues = std::vector<WideScalar>;

WideValues wide_fft(const Case& problem, const Values& x) { return reference::fft(problem, x).as<long double>(); }

template <class Range>
long double energy_of(const Range& values) {
  long double energy = 0;
  // Kahan's sum: a broadcast input has equal terms, whose plain sum would err by more than the transform does.
  long double lost = 0;
  for (const auto& value : values) {
    const long double term = std::norm(WideScalar(value)) - lost;
    const long double sum = energy + term;
    lost = (sum - energy) - term;
    energy = sum;
  }
  return energy;
}

long double relative_distance(WideValues got, const WideValues& want) {
  for (size_t i = 0; i < got.size(); ++i) got[i] -= want.at(i);
  return std::sqrt(energy_of(got) / std::max(1e-300L, energy_of(want)));
}

WideValues random_line(int64_t n) {
  const Case problem = parse_case(R"({"op": "fft_c2c", "dtype": "c128", "shape": [)" + std::to_string(n) + "]}");
  const Values values = probe_data(problem, {Probe::rounding})[Role::x];
  return {values.begin(), values.end()};
}

TEST(Reference, FftKeepsEnergy) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *cases_where("op=fft_c2c, dtype=c128, norm=by_sqrt_n, elements<3000");
    const Values x = data_for(problem, Probe::rounding)[Role::x];
    RC_ASSERT(std::abs(energy_of(wide_fft(problem, x)) - energy_of(x)) <= 1e-17L * energy_of(x));
  }));
}

TEST(Reference, FftIsUndoneByItsInverse) {
  EXPECT_TRUE(rc::check([] {
    const Case there = *cases_where("op=fft_c2c|fft_r2c|fft_c2r, dtype=f64, elements<3000, contiguous=true");
    Case back = there;
    if (there.op != Op::fft_c2c) back.op = there.op == Op::fft_r2c ? Op::fft_c2r : Op::fft_r2c;
    std::swap(back.storage[Role::x], back.storage[Role::y]);
    back.fft().forward = !there.fft().forward;
    back.fft().norm = static_cast<Norm>(2 - static_cast<int>(there.fft().norm));
    const Values x = data_for(there, Probe::rounding)[Role::x];
    const WideValues y = wide_fft(there, x);
    RC_ASSERT(relative_distance(wide_fft(back, {y.begin(), y.end()}), {x.begin(), x.end()}) < 2e-16L);
  }));
}

TEST(Reference, FftIsLinear) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *cases_where("op=fft_c2c|fft_r2c|fft_c2r, dtype=f64, elements<3000");
    const Values a = data_for(problem)[Role::x];
    const Values b = data_for(problem)[Role::x];
    Values combined(a.size());
    std::ranges::transform(a, b, combined.begin(), [](Scalar p, Scalar q) { return p + 7.0 * q; });
    WideValues want = wide_fft(problem, a);
    std::ranges::transform(want, wide_fft(problem, b), want.begin(),
                           [](WideScalar p, WideScalar q) { return p + 7.0L * q; });
    RC_ASSERT(relative_distance(wide_fft(problem, combined), want) < 1e-17L);
  }));
}

TEST(FastDft, AgreesWithTheNaiveOneAtAnyLength) {
  EXPECT_TRUE(rc::check([] {
    const int64_t n = *rc::gen::oneOf(rc::gen::inRange<int64_t>(1, 400),
                                      rc::gen::element<int64_t>(2, 3, 37, 64, 127, 131, 256, 257, 509));
    const bool forward = *rc::gen::arbitrary<bool>();
    WideValues fast = random_line(n);
    WideValues naive = fast;
    reference::FastDft<long double>(n, forward).transform(fast);
    reference::NaiveDft<long double>(n, forward).transform(naive);
    RC_ASSERT(relative_distance(fast, naive) < 2e-18L);
  }));
}

TEST(FastDft, AgreesWithSampledNaiveElementsAtLongLengths) {
  for (const int64_t n : {65537, 1 << 20}) {
    const WideValues line = random_line(n);
    std::vector<Scalar> fast(line.begin(), line.end());
    reference::FastDft<double>(n, true).transform(fast);
    const reference::NaiveDft<long double> naive(n, true);
    for (const int64_t k : {int64_t{1}, n / 3, n - 1})
      EXPECT_LT(std::abs(fast[k] - Scalar(naive.element(line, k))), 5e-15 * std::sqrt(n)) << n;
  }
}

}  // namespace
}  // namespace kerncheck
