#include "properties/diagnose/same_fault.hpp"

#include <gmock/gmock.h>

#include "ops/case_json.hpp"

namespace kerncheck {
namespace {

/// On a small convolution with one more key.
Finding finding_with(const std::string& key, std::vector<std::string> needs) {
  return {.trial = {parse_case(R"({"op": "conv_forward", "x_shape": [1, 1, 3], "w_shape": [1, 1, 1], )" + key + "}")},
          .needs = std::move(needs)};
}

TEST(SameFault, AKindSharpensOneWayButRecursInBoth) {
  using enum FindingKind;
  EXPECT_TRUE(may_sharpen_to(precision, wrong_result));
  EXPECT_FALSE(may_sharpen_to(wrong_result, precision));
  EXPECT_TRUE(may_recur_as(wrong_result, precision));
  EXPECT_TRUE(may_recur_as(crash, out_of_bounds));
  EXPECT_FALSE(may_recur_as(crash, wrong_result));
}

TEST(SameFault, OneCaseMustHaveWhatTheOtherNeeds) {
  const Finding beta = finding_with(R"("beta": 2)", {"beta != 0"});
  const Finding bias = finding_with(R"("bias": true)", {"bias=true"});
  const Finding both = finding_with(R"("bias": true, "beta": 2)", {"beta != 0", "bias=true"});
  EXPECT_EQ(likeness_of({bias}, {beta}), Likeness::different);
  EXPECT_EQ(likeness_of({both}, {beta}), Likeness::same_cause);
  EXPECT_EQ(likeness_of({beta}, {both}), Likeness::same_cause);
  EXPECT_EQ(likeness_of({bias}, {beta}, {{Condition("bias=true")}}), Likeness::same_cause);
}

TEST(SameFault, StateAndKnownEntriesCountForMoreThanNeeds) {
  Finding beta = finding_with(R"("beta": 2)", {"beta != 0"});
  Finding bias = finding_with(R"("bias": true)", {"bias=true"});
  EXPECT_EQ(likeness_of({beta, true}, {beta, false}), Likeness::different);
  EXPECT_EQ(likeness_of({beta, true}, {bias, true}), Likeness::same);
  const Finding unknown = beta;
  beta.known_reason = bias.known_reason = "later";
  EXPECT_EQ(likeness_of({unknown}, {beta}), Likeness::different);
  EXPECT_EQ(likeness_of({bias}, {beta}), Likeness::same);
}

TEST(SameFault, AFaultOfOneAlgorithmIsNotThatOfAnother) {
  Finding tiled = finding_with(R"("beta": 2)", {"beta != 0"});
  Finding direct = tiled;
  tiled.trial.algorithm = "tiled";
  direct.trial.algorithm = "direct";
  EXPECT_TRUE(seem_one_fault(tiled, direct));
  tiled.needs.emplace_back("algorithm=tiled");
  EXPECT_FALSE(seem_one_fault(tiled, direct));
}

TEST(SameFault, AFindingDoesNotCoverItsFaultOnceThatHasSpread) {
  const Finding narrow = finding_with(R"("bias": true, "beta": 2)", {"beta != 0", "bias=true", "several tries"});
  const Finding wide = finding_with(R"("beta": 2)", {"beta != 0"});
  EXPECT_TRUE(covers(wide, narrow));
  EXPECT_FALSE(covers(narrow, wide));
}

}  // namespace
}  // namespace kerncheck
