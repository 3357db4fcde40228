#include <set>

#include "ops/case_text.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "properties/campaign.hpp"
#include "properties/conv/draw_conv.hpp"
#include "properties/judge/value_range.hpp"
#include "properties/report/reach_tally.hpp"
#include "properties/strategy.hpp"
#include "tests/unit/selftest_device.hpp"

namespace kerncheck {
namespace {

/// The op's share of a default run on a backend that takes everything.
std::vector<Case> pass_of(Op op, uint64_t seed) {
  const SlotGenerator generator(seed, parse_domain("op=" + std::string(name_of(op))), {}, 0);
  std::vector<Case> cases;
  for (int64_t slot = 0; slot < generator.slots_in_pass(); ++slot)
    cases.push_back(generator.draw(slot, 0).value().trial.problem);
  return cases;
}

ClassMask classes_of(std::string_view json) {
  const Case problem = parse_case(json);
  return Classes::of(problem.op).met_by(problem);
}

TEST(SlotGenerator, DrawsNoVastCaseForANarrowKernelNorInPlaceOfARefusedCase) {
  for (const char* where : {"op=conv_forward", "op=conv_forward, rank=3", "op=conv_forward, rank=3, square=true",
                            "op=conv_transpose, taps=3, channels%64=0", "op=matmul, m%128=0, n%128=0, k%64=0"}) {
    const SlotGenerator generator(1, parse_domain(std::string("dtype=f32, ") + where), {}, 0);
    double most = 0;
    for (int64_t slot = 0; slot < generator.slots_in_pass(); ++slot) {
      for (int64_t attempt = 0; attempt < 5; ++attempt) {
        if (const std::optional<Slot> drawn = generator.draw(slot, attempt))
          most = std::max(most, most_elements(drawn->trial.problem));
      }
    }
    EXPECT_THAT(most, testing::AllOf(testing::Gt(1e6), testing::Lt(4e8))) << where;
  }
}

TEST(SlotGenerator, NamesAnExtremeThatTheDomainMakesTooSlowAndDrawsAnotherCase) {
  const SlotGenerator generator(1, parse_domain("dtype=f32, op=matmul, m%128=0, n%128=0, k%64=0"), {}, 0);
  double longest_batch = 0;
  for (int64_t slot = 0; slot < generator.slots_in_pass(); ++slot) {
    const std::optional<Case> extreme = generator.slow_extreme(slot);
    if (!extreme) continue;
    longest_batch = std::max(longest_batch, values_of(Attribute::batch, *extreme)[0]);
    EXPECT_FALSE(generator.draw(slot, 0));
    EXPECT_LT(most_elements(generator.draw(slot, 1).value().trial.problem), most_elements(*extreme));
  }
  EXPECT_GT(longest_batch, 66'000);
}

TEST(RegionSet, HoldsEachFourClassesOfDifferentFactors) {
  const Classes& classes = Classes::of(Op::fft_c2c);
  const auto mask = [&](std::initializer_list<std::string_view> texts) {
    ClassMask bits = 0;
    for (const std::string_view text : texts)
      bits |= ClassMask{1} << (std::ranges::find(classes.all, text, &Classes::Class::text) - classes.all.begin());
    return bits;
  };
  RegionSet regions(Op::fft_c2c);
  regions.add(mask({"dtype=f32", "axis_count = 1", "batch >= 2", "batch >= 16", "length >= 32", "in_place=true"}));
  // Five factors give five choices of four, and four of those have either class of the batch.
  EXPECT_EQ(regions.size(), 9);
  EXPECT_EQ(regions.widest(100).size(), 5);
  EXPECT_TRUE(regions.remove(mask({"dtype=f32", "axis_count = 1", "batch >= 2", "length >= 32", "in_place=true"})));
  EXPECT_EQ(regions.size(), 4);
  EXPECT_THAT(regions.widest(100), testing::Contains("dtype=f32, axis_count = 1, batch >= 16, length >= 32"));
  EXPECT_FALSE(regions.remove(mask({"dtype=f32", "axis_count = 1", "batch >= 16"})));
}

TEST(ReachTally, OfTwoShardsIsThatOfAllTheirCases) {
  const std::array texts{R"({"op": "fft_c2c", "shape": [200, 64], "axes": [1]})",
                         R"({"op": "fft_c2c", "shape": [97, 40]})"};
  const std::vector real{classes_of(R"({"op": "fft_c2c", "shape": [2000, 97, 640], "axes": [1, 2]})")};
  std::array tallies{ReachTally(Op::fft_c2c, real), ReachTally(Op::fft_c2c, real), ReachTally(Op::fft_c2c, real)};
  for (size_t i = 0; i < texts.size(); ++i) {
    for (const size_t tally : {i, texts.size()}) tallies[tally].add(parse_case(texts[i]));
  }
  const Reach merged = ReachTally::merged(Op::fft_c2c, tallies[0].result(), tallies[1].result());
  EXPECT_GT(merged.entered, std::max(tallies[0].result().entered, tallies[1].result().entered));
  EXPECT_EQ(merged.entered, tallies[2].result().entered);
  EXPECT_EQ(merged.holes, tallies[2].result().holes);
}

TEST(Plan, ADefaultRunEntersNineRegionsInTen) {
  const SlotGenerator generator(5, {}, {});
  std::map<Op, ReachTally> tallies;
  for (const auto& [op, classes] : generator.real_classes()) tallies.try_emplace(op, op, classes);
  for (int64_t slot = 0; slot < generator.slots_in_pass(); ++slot) {
    const Case problem = generator.draw(slot, 0).value().trial.problem;
    tallies.at(problem.op).add(problem);
  }
  std::map<FamilyId, Reach> by_family;
  for (const auto& [op, tally] : tallies) {
    // The convolutions and FFTs count as one, as a backend that names no op gets them together.
    Reach& all = by_family[op == Op::matmul ? FamilyId::matmul : FamilyId::conv];
    all.regions += tally.result().regions;
    all.entered += tally.result().entered;
  }
  for (const auto& [family, all] : by_family) EXPECT_GE(10 * all.entered, 9 * all.regions) << name_of(family);
}

TEST(Plan, ExtensionsTakeNothingFromThePlainCases) {
  const Domain plain = as_opted_in(parse_domain("op=conv_backward_data"));
  const SlotGenerator alone(3, plain, {}, 0);
  std::vector<Case> among_others = pass_of(Op::conv_backward_data, 3);
  ASSERT_GT(std::erase_if(among_others, [&](const Case& problem) { return !plain.contains(problem); }), 500);
  ASSERT_EQ(std::ssize(among_others), alone.slots_in_pass());
  for (int64_t slot = 0; slot < alone.slots_in_pass(); ++slot)
    ASSERT_EQ(alone.draw(slot, 0).value().trial.problem, among_others[slot]);
}

TEST(Plan, AnOpsCasesAreTheSameWhicheverOthersThereAre) {
  const SlotGenerator both(3, parse_domain("op=fft_r2c|fft_c2r"), {}, 0);
  const std::vector<Case> alone = pass_of(Op::fft_c2r, 3);
  ASSERT_EQ(both.slots_in_pass(), 2 * std::ssize(alone));
  for (size_t turn = 0; turn < alone.size(); ++turn)
    ASSERT_TRUE(both.draw(2 * turn + 1, 0).value().trial.problem == alone[turn]) << turn;
}

TEST(Plan, APassGoesFromCheapToDearAndHasEachIndexPast16Bits) {
  const std::vector<Case> cases = pass_of(Op::conv_backward_filter, 1);
  std::array<double, 4> seconds_by_quarter{};
  std::set<std::tuple<Attribute, size_t, size_t>> long_axes;
  for (size_t turn = 0; turn < cases.size(); ++turn) {
    seconds_by_quarter[4 * turn / cases.size()] +=
        strategy_of(FamilyId::conv).projecting.estimated_seconds(cases[turn]);
    for (const Attribute attribute :
         {Attribute::batch, Attribute::channels, Attribute::filters, Attribute::groups, Attribute::size}) {
      const Numbers values = values_of(attribute, cases[turn]);
      for (size_t i = 0; i < values.size(); ++i) {
        // In time for a slow backend, whose run ends before the pass does.
        const bool is_early = 3 * turn < 2 * cases.size();
        if (values[i] > 66'000 && is_early) long_axes.insert({attribute, values.size(), i});
      }
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(seconds_by_quarter));
  // Four counts, and the six positions of three ranks.
  EXPECT_EQ(long_axes.size(), 10);
}

TEST(Plan, AnExtremeIsDrawnInTheAlternativeOfTheDomainThatTakesIt) {
  const Domain domain = parse_domain(
      "plain, op=conv_forward, rank=3; plain, op=conv_forward, rank=1; plain, op=conv_forward, groups=any");
  const RealSizes sizes(lane_in(domain, Op::conv_forward, Extension::none).value(), FeatureSpace(Op::conv_forward));
  for (const uint64_t seed : {1, 2, 3}) {
    Rng rng{rc::Random(seed)};
    std::set<std::pair<bool, size_t>> long_groups_and_ranks;
    for (const SizedCase& sized : sizes.cover(rng)) {
      const Conv& conv = sized.problem.conv();
      if (std::ranges::max(conv.x_shape) > 66'000)
        long_groups_and_ranks.insert({conv.groups > 66'000, conv.axes.size()});
    }
    const std::vector<std::pair<bool, size_t>> wanted{{true, 2}, {false, 1}, {false, 3}};
    EXPECT_THAT(long_groups_and_ranks, testing::IsSupersetOf(wanted));
  }
}

TEST(Plan, EachDtypeOfNetworksGetsItsShareOfTheLargeCases) {
  std::map<std::optional<DType>, int> counts;
  int large = 0;
  for (const Case& problem : pass_of(Op::conv_forward, 2)) {
    if (operation_count(problem) < 1e6) continue;
    ++large;
    ++counts[common_dtype(problem)];
  }
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) EXPECT_GT(8 * counts[dtype], large) << name_of(dtype);
}

TEST(Plan, ACoveringArrayHasMoreTriplesThanChanceGives) {
  const FeatureSpace space(Op::conv_forward);
  const auto triples_in = [](const std::vector<FeatureSet>& rows) {
    std::set<std::array<int, 3>> triples;
    for (const FeatureSet& row : rows)
      triples.insert({row.level(Factor::types), row.level(conv_factor::padding), row.level(Factor::x_strides)});
    return triples.size();
  };
  Rng rng{rc::Random()};
  std::vector<FeatureSet> by_chance(2000);
  for (FeatureSet& row : by_chance) row = space.draw(rng);
  EXPECT_GT(triples_in(space.covering_array(2000, rng)), triples_in(by_chance));
}

TEST(Plan, ASlowBackendGetsThePassCutShortAndItsClaimSaysSo) {
  Backend backend = selftest_backend("sequential");
  CampaignObserver silent;
  const AccuracyReport report =
      Campaign(backend, {.longest_pass = Seconds(0), .where = parse_domain("op=fft_c2c")}, silent).run_generated();
  EXPECT_FALSE(report.stopped_because);
  EXPECT_EQ(report.claim.value().left_out.at(Omission::not_reached), least_slots_in_pass);
  EXPECT_EQ(report.claim.value().reach.at(Op::fft_c2c).entered, 0);
}

}  // namespace
}  // namespace kerncheck
