#include "properties/generate/size_floors.hpp"

#include <gmock/gmock.h>

#include <set>

#include "ops/geometry.hpp"
#include "ops/validate.hpp"
#include "properties/generate/slots.hpp"

namespace kerncheck {
namespace {

/// What the first slots of a run take, on a backend that refuses nothing.
std::vector<Case> first_cases_in(std::string_view where, int64_t slots) {
  const SlotGenerator generator(1, parse_domain(where), {}, 0);
  std::vector<Case> cases;
  for (int64_t slot = 0; slot < slots && !generator.ops().empty(); ++slot) {
    std::optional<Slot> drawn;
    for (int64_t attempt = 0; attempt < 5000 && !drawn; ++attempt) drawn = generator.draw(slot, attempt);
    if (drawn) cases.push_back(drawn->trial.problem);
  }
  return cases;
}

class DomainOfLargeSizes : public testing::TestWithParam<const char*> {};

TEST_P(DomainOfLargeSizes, FillsEachSlotWithAValidCaseThatCanRun) {
  constexpr int64_t slots = 30;
  const std::vector<Case> cases = first_cases_in(GetParam(), slots);
  ASSERT_EQ(std::ssize(cases), slots);
  int64_t empty = 0;
  for (const Case& problem : cases) {
    EXPECT_TRUE(is_valid(problem) && parse_domain(GetParam()).contains(problem));
    EXPECT_LE(seconds_to_judge(problem), 60);
    empty += values_of(Attribute::empty, problem)[0] != 0 ? 1 : 0;
  }
  EXPECT_LT(empty, slots / 4);
}

INSTANTIATE_TEST_SUITE_P(SizeFloors, DomainOfLargeSizes,
                         testing::Values("op=fft_c2c, length=1024", "op=fft_r2c, length>300000",
                                         "op=fft_c2r, size=65536", "op=fft_c2c, points>=65536",
                                         "op=conv_forward, size>=1000000", "op=conv_transpose, padding>=3000",
                                         "op=conv_backward_data, image>=50000", "op=matmul, size=4096",
                                         "op=conv_backward_bias, taps>=3000000", "op=conv_forward, output_size=4096",
                                         "op=matmul, quantization=per_tensor, size>=2048",
                                         "op=matmul, elements>=1000000"));

TEST(SizeFloors, ADomainThatFewDrawsMeetGetsNoCaseOfHoursForWantOfRivals) {
  for (const char* where : {"op=conv_forward, output_size=4096", "op=conv_forward, terms>=3000000"}) {
    const std::vector<Case> cases = first_cases_in(where, 12);
    EXPECT_FALSE(cases.empty()) << where;
    for (const Case& problem : cases) EXPECT_LE(seconds_to_judge(problem), 60) << where;
  }
}

TEST(SizeFloors, SlowKindsOfCaseStillRunButLessOften) {
  std::multiset<double> ranks;
  for (const Case& problem : first_cases_in("op=conv_forward, dtype=f32, size>=400", 1000))
    ranks.insert(values_of(Attribute::rank, problem)[0]);
  EXPECT_GT(ranks.count(3), 0);
  EXPECT_LT(ranks.count(3), ranks.count(1) / 10);
}

TEST(SizeFloors, AnInterpreterGetsNoRealSizes) {
  Description interpreted;
  interpreted.is_interpreted = true;
  EXPECT_TRUE(SlotGenerator(1, parse_domain("op=fft_c2c, points>=65536"), interpreted, 0).ops().empty());
}

TEST(SizeFloors, NothingIsLearntFromSamplesThatWereNeverOffered) {
  SlotGenerator generator(1, parse_domain("op=fft_c2c, points>=65536"), {}, 0);
  const auto real_classes = generator.real_classes();
  learn_refusals(generator, [](const Case& /*problem*/) { return true; });
  EXPECT_FALSE(real_classes.empty());
  EXPECT_EQ(generator.real_classes(), real_classes);
}

}  // namespace
}  // namespace kerncheck
