#include <fmt/format.h>

#include <filesystem>

#include "backends/selftest/compute.hpp"
#include "properties/large/large_run.hpp"
#include "properties/large/seeded_data.hpp"
#include "properties/product/projecting.hpp"
#include "reference/evaluate.hpp"
#include "tests/unit/random_cases.hpp"

// The large checks do not mind how large a case is, so most are held to the reference on small ones.
namespace kerncheck {
namespace {

constexpr std::string_view small_products = "op!=fft_c2c|fft_r2c|fft_c2r, empty=false, elements<1500";

class LargeTrial {
 public:
  explicit LargeTrial(Case problem) : problem_(std::move(problem)), call_{problem_} {
    arena_.lay_out(problem_);
    for (const Role role : roles_of(problem_)) call_.tensors[role] = arena_.view(role);
  }

  /// With a correct kernel, and then `spoil`.
  LargeJudgement judge(Probe probe, const std::function<void(const selftest::Call&)>& spoil = {}, uint64_t seed = 1) {
    const auto run = [&] {
      selftest::run_correctly(call_);
      if (spoil) spoil(call_);
      return true;
    };
    return run_large_probe(arena_, problem_, {probe, seed}, {}, run).value();
  }

 private:
  Case problem_;
  Arena arena_;
  selftest::Call call_;
};

void add_to_element(const TensorView& tensor, int64_t index, Scalar amount) {
  std::byte* element = tensor.address(coordinates_of(index, tensor.shape));
  store_element(tensor.dtype, element, round_to(tensor.dtype, load_element(tensor.dtype, element) + amount));
}

int64_t any_index(const Dims& shape) {
  return *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, element_count(shape)));
}

TEST(LargeChecks, AnHonestSumOfProductsPassesInEveryElement) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *cases_where(small_products);
    RC_PRE(SeededData::takes(problem));
    RC_ASSERT(LargeTrial(problem).judge(Probe::rounding).message.empty());
    const LargeJudgement projected = LargeTrial(projectable(problem)).judge(Probe::exact);
    RC_ASSERT(projected.message.empty());
    RC_ASSERT(projected.covers_all);
  }));
}

TEST(LargeChecks, OneElementOffByOneIsAlwaysCaughtAndNamed) {
  for (const char* dtype : {"f32", "bf16", "c64"}) {
    for (const char* op : {"conv_forward", "conv_backward_data", "conv_backward_filter", "conv_transpose", "matmul"}) {
      const std::string where =
          std::string("empty=false, elements<600, broadcast=false, op=").append(op).append(", dtype=").append(dtype);
      EXPECT_TRUE(rc::check([&] {
        const Case problem = projectable(*cases_where(where));
        const Dims shape = shape_of(problem, output_role(problem.op));
        const int64_t index = any_index(shape);
        const auto judgement = LargeTrial(problem).judge(
            Probe::exact, [&](const selftest::Call& call) { add_to_element(call.output(), index, 1); });
        RC_ASSERT(judgement.kind == FindingKind::wrong_result);
        RC_ASSERT(judgement.message.find(fmt::format("[{}]", fmt::join(coordinates_of(index, shape), ","))) == 1U);
      })) << where;
    }
  }
}

TEST(LargeChecks, OneElementOffByOneIsCaughtInALargeOutputAndAfterALongSum) {
  for (const char* dtype : {"f32", "bf16"}) {
    const std::vector<Json> cases{{{"op", "conv_forward"}, {"x_shape", {8, 1, 8200}}, {"w_shape", {32, 1, 1}}},
                                  {{"op", "conv_backward_data"}, {"x_shape", {8, 32, 8200}}, {"w_shape", {1, 32, 1}}},
                                  {{"op", "conv_transpose"}, {"x_shape", {8, 1, 8200}}, {"w_shape", {1, 32, 1}}},
                                  {{"op", "conv_backward_filter"}, {"x_shape", {8, 32, 8200}}, {"w_shape", {1, 32, 1}}},
                                  {{"op", "matmul"}, {"x_shape", {2, 1100, 2}}, {"w_shape", {2, 1000}}},
                                  {{"op", "matmul"}, {"x_shape", {300'000, 2, 4}}, {"w_shape", {300'000, 4, 1}}},
                                  {{"op", "matmul"}, {"x_shape", {32, 70'000}}, {"w_shape", {70'000, 1}}}};
    for (Json object : cases) {
      object["dtype"] = dtype;
      const Case problem = case_from_json(object);
      ASSERT_TRUE(is_large(problem));
      const auto spoil = [](const selftest::Call& call) {
        add_to_element(call.output(), element_count(call.output().shape) * 5 / 7, -1);
      };
      EXPECT_EQ(LargeTrial(problem).judge(Probe::exact, spoil).kind, FindingKind::wrong_result) << object;
    }
  }
}

class FusedChecks : public testing::Test {
  void SetUp() override {
    if (!std::filesystem::exists(KERNCHECK_SUPPORT_DIR "/cpu.so")) GTEST_SKIP() << "cpu gives the plain product";
  }
};

TEST_F(FusedChecks, ANarrowOutputThatIsOnePlaceOffIsCaughtWhereTheNaiveLoopCatchesIt) {
  for (const char* kind : {"dtype=f8e4m3|f8e5m2", "dtype=f16|bf16, epilogue=any, steps>=1"}) {
    int64_t rejected = 0;
    EXPECT_TRUE(rc::check([&] {
      const Case problem = *cases_where(fmt::format("{}, broadcast=false, {}", small_products, kind));
      RC_PRE(SeededData::takes(problem) && projectable(problem) == problem);
      const int64_t index = any_index(shape_of(problem, output_role(problem.op)));
      Arena arena;
      arena.lay_out(problem);
      load_large_probe(arena, problem, {Probe::exact, 1});
      Operands inputs;
      for (const Role role : roles_of(problem))
        inputs[role] = is_read(problem, role) ? read_values(arena.view(role)) : Values{};
      Values got;
      const LargeJudgement judgement = LargeTrial(problem).judge(Probe::exact, [&](const selftest::Call& call) {
        // Towards 0, where the places below a power of two are half as wide.
        const Scalar value = read_values(call.output())[index];
        add_to_element(call.output(), index, -1.1 * unit_roundoff(call.output().dtype) * value);
        got = read_values(call.output());
      });
      const bool is_right = Judge(problem, inputs, Probe::exact).judge(got, {}).passed();
      rejected += is_right ? 0 : 1;
      RC_ASSERT(is_right || judgement.kind.has_value());
    })) << kind;
    EXPECT_GT(rejected, 0) << kind;
  }
}

TEST_F(FusedChecks, AWrongByteThatEqualsThePoisonIsNotCalledUnwritten) {
  const Case problem = parse_case(R"({"op": "matmul", "dtype": "i8", "x_shape": [9, 7], "w_shape": [7, 5],
                                      "quantization": {"scale": 1e-9}})");
  const LargeJudgement judgement = LargeTrial(problem).judge(Probe::exact, [](const selftest::Call& call) {
    *call.output().data = std::byte{Arena::output_poison_word & 0xFFU};
  });
  EXPECT_EQ(judgement.kind, FindingKind::wrong_result);
}

TEST(LargeChecks, AWindowIsThatPartOfTheOutput) {
  EXPECT_TRUE(rc::check([] {
    const Case problem =
        *cases_where("op!=fft_c2c|fft_r2c|fft_c2r, empty=false, elements<1500, dtype=c128, beta=0, alpha=1|2");
    const Operands inputs = data_for(problem);
    Arena arena;
    arena.lay_out(problem);
    arena.load(inputs);
    ProductWindow whole{.problem = problem, .origin = Dims(shape_of(problem, Role::y).size())};
    for (const Role role : roles_of(problem)) whole.tensors[role] = arena.view(role);
    const int64_t index = any_index(whole.output().shape);
    const auto& projecting = static_cast<const ProductProjecting&>(strategy_of(problem.op).projecting);
    const ProductWindow element = projecting.element(whole, coordinates_of(index, whole.output().shape));
    RC_ASSERT(reference::evaluate_rounded(element.problem, element.read_operands()) ==
              Values{reference::evaluate_rounded(problem, inputs)[index]});
  }));
}

TEST(LargeChecks, AnFftPassesUntilOneElementIsOff) {
  EXPECT_TRUE(rc::check([] {
    const Case problem =
        *cases_where("op=fft_c2c|fft_r2c|fft_c2r, dtype=f32|f64, rank=2|3, size>=4, elements<3000, norm=none");
    RC_ASSERT(LargeTrial(problem).judge(Probe::rounding).message.empty());
    const int64_t index = any_index(shape_of(problem, Role::y));
    RC_PRE(!is_broadcast(shape_of(problem, Role::x), strides_of(problem, Role::x)));
    RC_ASSERT(
        LargeTrial(problem)
            .judge(Probe::rounding, [&](const selftest::Call& call) { add_to_element(call.output(), index, 0.05); })
            .kind.has_value());
  }));
}

TEST(LargeChecks, AnHonestFftPassesWhereItsFewSumsAllCancelByChance) {
  for (const char* keys : {R"("op": "fft_c2r", "shape": [16, 2], "axes": [0, 1])",
                           R"("op": "fft_c2r", "shape": [16, 2], "axes": [1], "norm": "by_n")"}) {
    const Case problem = parse_case(fmt::format("{{{}}}", keys));
    LargeTrial trial(problem);
    for (uint64_t seed = 0; seed < 4000; ++seed)
      ASSERT_EQ(trial.judge(Probe::rounding, {}, seed).message, "") << keys << ", seed " << seed;
  }
}

TEST(LargeChecks, StrayWritesChangedInputsAndPoisonAreCaught) {
  const Case problem = parse_case(
      R"({"op": "conv_forward", "x_shape": [2, 3, 5000], "w_shape": [2, 3, 1], "activation": "relu", "strides": {"y": [10002, 5001, 1]}})");
  const auto kind_after = [&](Role role, int64_t offset, uint32_t bits) {
    return LargeTrial(problem)
        .judge(Probe::rounding,
               [&](const selftest::Call& call) { reinterpret_cast<uint32_t*>(call.tensors[role].data)[offset] = bits; })
        .kind;
  };
  EXPECT_EQ(kind_after(Role::y, 5000, 0), FindingKind::out_of_bounds);
  EXPECT_EQ(kind_after(Role::x, 30'000, 0), FindingKind::out_of_bounds);
  EXPECT_EQ(kind_after(Role::x, 12'345, 0), FindingKind::input_modified);
  EXPECT_EQ(kind_after(Role::y, 7777, Arena::output_poison_word * 0x10001U), FindingKind::unwritten_output);
}

}  // namespace
}  // namespace kerncheck
