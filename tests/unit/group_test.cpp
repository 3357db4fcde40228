#include <fmt/format.h>

#include "properties/group/match.hpp"
#include "properties/group/triage.hpp"
#include "properties/run/listed_cases.hpp"
#include "tests/unit/selftest_device.hpp"

namespace kerncheck {
namespace {

/// Two faults of the forward convolution: one needs a bias and an activation, and the other nine channels.
struct Grouping : testing::Test {
  SelftestDevice device{"bias_after_activation,channel_tail"};
  KnownList known{{}, "selftest", {}};
  FaultGroups groups{known, false};

  FailingTrial failure_with(int channels, bool has_bias) {
    return device.failure_on(fmt::format(
        R"({{"op": "conv_forward", "x_shape": [1, {0}, 8], "w_shape": [4, {0}, 2], "bias": {1}, "activation": "relu"}})",
        channels, has_bias));
  }
  const GroupMember& add(const FailingTrial& failing, int64_t slot) {
    return groups.add(device.experiments, diagnose(device.experiments, failing, false), {slot}, true);
  }
};

TEST_F(Grouping, OneFaultIsOneGroupAndTwoAreTwo) {
  const FaultGroup* bias = add(failure_with(2, true), 3).group;
  EXPECT_EQ(add(failure_with(3, true), 5).group, bias);
  EXPECT_NE(add(failure_with(9, false), 8).group, bias);
  EXPECT_EQ(std::pair(bias->provenance.first_case, bias->provenance.diagnoses), std::pair(3L, 2L));
}

TEST_F(Grouping, AFailureMatchesOnlyIfItGoesAwayWithoutTheNeeds) {
  const GroupMember& bias = add(failure_with(2, true), 0);
  EXPECT_EQ(match_failure(device.experiments, groups.members(), failure_with(3, true)).member, &bias);
  const Match both = match_failure(device.experiments, groups.members(), failure_with(9, true));
  EXPECT_EQ(both.member, nullptr);
  EXPECT_FALSE(all_hold(bias.diagnosis.conditions, both.remaining.problem()));
}

TEST_F(Grouping, PastSixteenDiagnosesAFailureJoinsTheNearest) {
  std::deque<GroupMember> members(15, add(failure_with(2, true), 0));
  const FailingTrial failing = failure_with(11, false);
  EXPECT_EQ(nearest_if_over_budget(device.backend, members, failing), nullptr);
  members.push_back(add(failure_with(9, false), 1));
  EXPECT_EQ(nearest_if_over_budget(device.backend, members, failing), &members.back());
}

TEST_F(Grouping, AShardDiagnosesTheFirstFailureOfTheWholeRunAndCountsItsOwn) {
  const FailingTrial own = failure_with(3, true);
  const std::vector<LocatedTrial> trials{{failure_with(2, true).trial}, {own.trial}};
  const ListedCases cases(trials, {}, {}, 0);
  EarlierFailures earlier(cases, {1, 2, 2}, [] { return false; });
  AvoidedCases avoided;
  DiagnosisObserver silent;
  Triage triage(groups, avoided, {}, silent, [](const Finding& /*draft*/) {});
  EXPECT_EQ(triage.add(device.runner, {own, {1}}, earlier), Verdict::failed);
  ASSERT_EQ(groups.members().size(), 1);
  const FaultGroup& group = groups.groups().front();
  EXPECT_EQ(std::pair(group.provenance.first_case, group.diagnosis.finding.occurrences), std::pair(0L, 1L));
  EXPECT_TRUE(group.provenance.is_shared);
}

}  // namespace
}  // namespace kerncheck
