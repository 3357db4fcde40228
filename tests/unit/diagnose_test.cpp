#include "properties/diagnose/diagnose.hpp"

#include "ops/geometry.hpp"
#include "tests/unit/selftest_device.hpp"

namespace kerncheck {
namespace {

constexpr std::string_view gradient_with_beta =
    R"({"op": "conv_backward_data", "x_shape": [2, 3, 6], "w_shape": [2, 3, 2], "beta": 2, "stride": [2]})";

TEST(Isolate, AFailureOfItsOwnStaysAsItIs) {
  SelftestDevice device("beta_dropped");
  const FailingTrial seen = device.failure_on(gradient_with_beta);
  const Reproduction isolated = isolate(device.experiments, seen).value();
  EXPECT_TRUE(isolated.failing.problem() == seen.problem());
  EXPECT_EQ(isolated.failing.trial.rounds, 1);
  EXPECT_FALSE(isolated.needs_fresh_worker);
}

TEST(Isolate, AFailureThatDoesNotComeBackGivesNothing) {
  const FailingTrial seen = SelftestDevice("beta_dropped").failure_on(gradient_with_beta);
  EXPECT_FALSE(isolate(SelftestDevice("sequential").experiments, seen));
}

TEST(Isolate, AFaultOfTheFirstCallGetsAFreshWorkerEachTime) {
  SelftestDevice device("first_call");
  const Reproduction isolated =
      isolate(device.experiments, device.failure_on(R"({"op": "fft_c2c", "shape": [4]})")).value();
  EXPECT_TRUE(isolated.needs_fresh_worker && isolated.experiments.isolates);
  EXPECT_FALSE(device.experiments.isolates);
}

TEST(Isolate, OfAllEarlierCallsOnlyTheOneThatMattersIsKept) {
  SelftestDevice device("cache_lacks_mode");
  Case problem = parse_case(gradient_with_beta);
  for (const Case& call : {parse_case(R"({"op": "fft_c2c", "shape": [2]})"), problem}) device.runner.examine({call});
  for (int i = 0; i < 5; ++i) device.runner.examine({parse_case(R"({"op": "fft_c2c", "shape": [3]})")});
  const Case planned = problem;
  problem.conv().mode = Mode::convolution;
  const Trial trial = isolate(device.experiments, device.experiments.run({problem}).failing.value())->failing.trial;
  ASSERT_EQ(trial.earlier_calls.size(), 1);
  EXPECT_TRUE(trial.earlier_calls[0].problem == planned);
}

TEST(ShrinkFailure, GivesTheSmallestCaseWithOpenAndWithPlainData) {
  SelftestDevice device("beta_dropped");
  const ShrunkFailure shrunk = shrink_failure({device.experiments, device.failure_on(gradient_with_beta)});
  EXPECT_EQ(shape_of(shrunk.open.failing.problem(), Role::x), (Dims{1, 1, 1}));
  EXPECT_GT(shrunk.steps, 0);
  EXPECT_FALSE(shrunk.open.failing.trial.inputs);
  EXPECT_EQ(shrunk.pinned.trial.inputs.value()[Role::w], Values{1});
}

TEST(ExplainFailure, NamesTheNeedsAndTheMistakeAndKeepsTheCase) {
  SelftestDevice device("beta_dropped");
  const FailingTrial seen = device.failure_on(gradient_with_beta);
  const Finding finding = explain_failure({{device.experiments, seen}, seen}, seen).finding;
  EXPECT_THAT(finding.needs, testing::ElementsAre("beta != 0"));
  EXPECT_THAT(finding.looks_like, testing::StartsWith("beta was ignored"));
  EXPECT_TRUE(finding.trial.problem == seen.problem());
}

}  // namespace
}  // namespace kerncheck
