#include "bench/statistics.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace kerncheck {
namespace {

/// A machine on which identical workers differ by 1.5%, and a third of all samples are disturbed.
class SimulatedMachine {
 public:
  Samples samples(double seconds, int workers) {
    Samples all(workers, std::vector<double>(12));
    for (std::vector<double>& of_worker : all) {
      const double own = seconds * std::exp(0.015 * normal_(random_));
      for (double& sample : of_worker) sample = own * (1 + (random_() % 3 == 0 ? std::abs(normal_(random_)) : 0));
    }
    return all;
  }

  /// The share of runs on 20 cases in which any is called slower, if the first is so much slower.
  double alarm_rate(double slowdown, double threshold) {
    constexpr int runs = 100;
    constexpr int cases = 20;
    int alarms = 0;
    for (int run = 0; run < runs; ++run) {
      bool is_raised = false;
      for (int i = 0; i < cases; ++i) {
        const Samples fresh = samples(i == 0 ? 1 + slowdown : 1, 15);
        is_raised |= judge_ratio(estimate_ratio(fresh, samples(1, 15)), cases, threshold).is_regression;
      }
      alarms += is_raised ? 1 : 0;
    }
    return alarms / double{runs};
  }

 private:
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat
  std::normal_distribution<double> normal_;
};

TEST(GateStatistics, FalseAlarmsAreRareOverManyCasesEvenWithNoThreshold) {
  EXPECT_LE(SimulatedMachine().alarm_rate(0, 0), 0.05);
}

TEST(GateStatistics, OneSlowCaseAmongManyIsCaught) { EXPECT_GE(SimulatedMachine().alarm_rate(0.1, 0.05), 0.95); }

TEST(GateStatistics, TheIntervalIsStudentsAndWidensWithTheCases) {
  const Estimate estimate = estimate_time({{std::exp(0.1)}, {std::exp(0.2)}, {std::exp(0.3)}});
  EXPECT_NEAR(estimate.value, 0.2, 1e-12);
  EXPECT_NEAR(half_width(estimate, 1), 4.303 * 0.1 / std::sqrt(3), 1e-4);
  EXPECT_NEAR(half_width(estimate, 5), 9.925 * 0.1 / std::sqrt(3), 1e-4);
}

TEST(GateStatistics, OneWildWorkerHidesNothing) {
  Samples fresh(10, {1.1});
  fresh[3] = {0.2};
  EXPECT_TRUE(judge_ratio(estimate_ratio(fresh, Samples(10, {1.0})), 1, 0.05).is_regression);
}

TEST(GateStatistics, AnIntervalThatReachesPastTheThresholdDecidesNothing) {
  const auto verdict_at = [](double ratio) {
    return judge_ratio({.value = std::log(ratio), .standard_error = 0.01, .degrees = 50}, 1, 0.05).verdict;
  };
  EXPECT_EQ(verdict_at(1.025), SpeedVerdict::slower);
  EXPECT_EQ(verdict_at(1.04), SpeedVerdict::too_noisy);
  EXPECT_EQ(verdict_at(1.06), SpeedVerdict::slower);
}

TEST(GateStatistics, OneWorkerProvesNothing) {
  const SpeedRatio ratio = judge_ratio(estimate_ratio({{2.0}}, {{1.0}}), 1, 0.05);
  EXPECT_EQ(ratio.verdict, SpeedVerdict::too_noisy);
  EXPECT_FALSE(ratio.interval.has_value());
}

}  // namespace
}  // namespace kerncheck
