#include <set>

#include "ops/case_json.hpp"
#include "ops/case_text.hpp"
#include "ops/family.hpp"
#include "ops/geometry.hpp"
#include "ops/validate.hpp"
#include "properties/coverage.hpp"
#include "properties/generate/slots.hpp"
#include "properties/generate/twin.hpp"
#include "properties/strategy.hpp"
#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

std::vector<Slot> first_draws(const SlotGenerator& generator, int64_t count) {
  std::vector<Slot> slots;
  for (int64_t slot = 0; slot < count; ++slot) {
    if (std::optional<Slot> drawn = generator.draw(slot, 0)) slots.push_back(std::move(*drawn));
  }
  return slots;
}

TEST(Generator, EveryDrawIsValidAndCoversEveryFeature) {
  const std::vector<Slot> slots = first_draws(SlotGenerator(1, {}, {}), 5000);
  ASSERT_EQ(slots.size(), 5000);
  CoverageTally tally;
  int64_t twins = 0;
  double small = 0;
  for (const Slot& slot : slots) {
    ASSERT_TRUE(is_valid(slot.trial.problem)) << case_summary(slot.trial.problem);
    tally.add(slot.trial.problem);
    small += slot.follows_workload || slot.trial.projected ? 0 : 1;
    twins += slot.twin && is_valid(slot.twin->problem) && slot.twin->problem != slot.trial.problem ? 1 : 0;
  }
  EXPECT_GT(twins, 0.96 * small);
  EXPECT_THAT(tally.result().not_covered, testing::IsEmpty());
  EXPECT_LT(100 * std::ssize(tally.result().holes), tally.result().pairs);
}

TEST(Generator, ATwinIsNeverFarMoreWorkThanItsCase) {
  const Case problem =
      parse_case(R"({"op": "conv_forward", "x_shape": [1, 3, 640, 640], "w_shape": [8, 3, 160, 160], "stride": 160})");
  Rng rng{rc::Random()};
  int twins = 0;
  for (int i = 0; i < 300; ++i) {
    const std::optional<Case> twin = draw_twin(problem, rng);
    if (!twin) continue;
    ++twins;
    EXPECT_LE(operation_count(*twin), 8 * operation_count(problem)) << case_summary(*twin);
  }
  EXPECT_GT(twins, 150);
}

TEST(Generator, CoverageNamesItsHoles) {
  CoverageTally tally;
  tally.add(parse_case(R"({"op": "fft_c2c", "shape": [4], "in_place": true})"));
  tally.add(parse_case(R"({"op": "fft_c2c", "shape": [4], "forward": false})"));
  EXPECT_THAT(tally.result().holes, testing::ElementsAre(testing::ElementsAre("forward=false", "in_place=true")));
  EXPECT_THAT(tally.result().not_covered, testing::Contains("op=fft_r2c"));
}

// Merging stored shards looks their pairs of features up in this order.
TEST(Generator, CoverageListsTheFeaturesOfAllFamiliesInTheReleasedOrder) {
  const std::vector<std::string> all = CoverageTally().result().not_covered;
  auto place = all.begin();
  for (const char* feature : {"op=fft_c2r", "dtype=mixed", "dtype=i8", "complex dtype", "rank = 3", "axis_count > 3",
                              "empty=true", "odd strides on w", "output_padding > 0", "channels = 1", "norm=by_n"}) {
    place = std::find(place, all.end(), feature);
    ASSERT_NE(place, all.end()) << feature;
  }
}

// Setting or comparing an attribute that the op lacks does nothing, so such a slip would go unnoticed.
TEST(Strategy, NamesOnlyAttributesThatItsOpsHave) {
  for (const Op op : all_of_enum<Op>()) {
    const Strategy& strategy = strategy_of(op);
    std::vector<Attribute> named = strategy.explaining.cache_keys();
    for (const Settings& settings : {strategy.shrinking.defaults(op), strategy.shrinking.plainer_values()}) {
      for (const auto& [attribute, value] : settings) named.push_back(attribute);
    }
    for (const Attribute attribute : named)
      EXPECT_TRUE(applies_to(attribute, op)) << name_of(op) << " " << name_of(attribute);
  }
}

// If this fails on one machine only, a seed no longer reproduces a run everywhere.
TEST(Generator, ASeedGivesTheSameCaseAndDataOnEveryMachine) {
  const Trial trial = SlotGenerator(2024, as_opted_in({}), {}).draw(16, 0).value().trial;
  EXPECT_EQ(case_summary(trial.problem),
            "x f64[1,2,941]  w f64[2,2,2]  y f64[1,2,939]  padding=[[2,-3]]  flipkernel=true (cross_correlation)");
  EXPECT_EQ(scalar_text(probe_data(trial.problem, {Probe::rounding, trial.data_seed})[Role::x].at(0)),
            "0.7438332748091339");
}

TEST(Generator, TheCornerTapsOfALayerMeetMoreThanPadding) {
  int64_t padded_axes = 0;
  for (const Slot& slot : first_draws(SlotGenerator(1, parse_domain("op=conv_forward"), {}), 1000)) {
    if (!slot.follows_workload) continue;
    const Case& problem = slot.trial.problem;
    const Dims outputs = shape_of(problem, Role::y);
    for (size_t i = 0; i < problem.conv().axes.size(); ++i) {
      const ConvAxis& axis = problem.conv().axes[i];
      if (axis.low == 0 || axis.dilation > 2) continue;
      ++padded_axes;
      EXPECT_GE((outputs[2 + i] - 1) * axis.stride, axis.low) << case_summary(problem);
    }
  }
  EXPECT_GT(padded_axes, 100);
}

TEST(Generator, ANarrowDomainCostsHardlyAnyDraws) {
  for (const char* text :
       {"plain, op=conv_forward, rank=2, dtype=f16, layout=channels_last, channels%8=0, filters%8=0, taps=3, padding=1",
        "op=conv_backward_filter, depthwise=true, channels>=32, stride=2, beta!=0, square=true",
        "op=conv_transpose, x_dtype=u8, w_dtype=i8, y_dtype=i32, size=14|28, batch=4, offset%4=0",
        "op=fft_r2c, length=256|1024, axis_count=1, last_axes=true, rank=2, batch%4=0, dtype=f16",
        "op=fft_c2c, prime_factor<=2, in_place=true, dtype=c128"}) {
    const std::vector<Slot> slots = first_draws(SlotGenerator(0, parse_domain(text), {}), 100);
    EXPECT_GE(slots.size(), 90) << text;
    for (const Slot& slot : slots) EXPECT_TRUE(is_valid(slot.trial.problem)) << case_summary(slot.trial.problem);
  }
  EXPECT_THAT(SlotGenerator(0, parse_domain("op=conv_forward, rank=1, rank=2"), {}).ops(), testing::IsEmpty());
}

TEST(Generator, VariesRarelyWhatABackendCompilesOn) {
  const std::vector keys{Attribute::taps, Attribute::stride, Attribute::channels, Attribute::bias};
  std::set<Numbers> kernels;
  std::set<Dims> shapes;
  for (const Slot& slot :
       first_draws(SlotGenerator(0, as_opted_in(parse_domain("op=conv_forward")), {.compiles_on = keys}), 100)) {
    kernels.insert(signature_of(slot.trial.problem, keys));
    if (slot.twin) kernels.insert(signature_of(slot.twin->problem, keys));
    shapes.insert(slot.trial.problem.conv().x_shape);
  }
  EXPECT_EQ(kernels.size(), 2);
  EXPECT_GT(shapes.size(), 25);
}

TEST(Generator, LearnsToAvoidWhatIsRefused) {
  const Domain taken = parse_domain(
      "plain, op=conv_forward, rank=2, dtype=bf16, layout=channels_last, channels%8=0, stride=any, padding>=0");
  SlotGenerator generator(0, as_opted_in({}), {});
  const auto taken_among = [&] {
    return std::ranges::count_if(first_draws(generator, 500),
                                 [&](const Slot& slot) { return taken.contains(slot.trial.problem); });
  };
  EXPECT_LT(taken_among(), 3);
  learn_refusals(generator, [&](const Case& problem) { return taken.contains(problem); });
  EXPECT_GT(taken_among(), 100);
}

}  // namespace
}  // namespace kerncheck
