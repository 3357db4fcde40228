#include "properties/judge/judge.hpp"

#include "backends/selftest/compute.hpp"
#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

Judge judge_for(const std::string& case_json, Probe probe) {
  const Case problem = parse_case(case_json);
  return {problem, probe_data(problem, {probe, 1}), probe};
}

Values output_by(const Judge& judge, const selftest::Method& method) {
  Values output = selftest::compute(judge.problem(), judge.inputs(), method);
  for (Scalar& value : output) value = round_to(dtype_of(judge.problem(), output_role(judge.problem().op)), value);
  return output;
}

std::string long_sum(int64_t terms, const std::string& dtype) {
  const std::string k = std::to_string(terms);
  return R"({"op": "conv_forward", "x_shape": [4, )" + k + R"(, 1], "w_shape": [4, )" + k + R"(, 1], "dtype": ")" +
         dtype + "\"}";
}

TEST(Judging, ProbesThatAreWorkedOutTogetherHaveTheAnswersThatEachHasAlone) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *any_case();
    // Up to two walks with every lane in use, and one more probe.
    std::vector<std::pair<Operands, Probe>> data(*rc::gen::inRange(2, 14));
    for (auto& one : data) one = {data_for(problem, Probe::rounding), Probe::rounding};
    const std::vector<Judge> together = Judge::for_each_of(problem, data);
    RC_ASSERT(together.size() == data.size());
    for (size_t i = 0; i < data.size(); ++i) {
      const Judge alone(problem, data[i].first, Probe::rounding);
      RC_ASSERT(together[i].inputs() == alone.inputs());
      RC_ASSERT(together[i].exact().as<long double>() == alone.exact().as<long double>());
      RC_ASSERT(together[i].sums().norms == alone.sums().norms);
      RC_ASSERT(together[i].sums().terms == alone.sums().terms);
    }
  }));
}

TEST(Judging, MeasuresAnErrorWhoseSquareIsBeyondDouble) {
  const Case problem = parse_case(R"({"op": "matmul", "x_shape": [1, 1], "w_shape": [1, 1]})");
  const Judge judge(problem, {{Values{1}, Values{1}}}, Probe::given, Values{1e200});
  const Judgement judgement = judge.judge({1}, {});
  EXPECT_FALSE(judgement.passed());
  EXPECT_DOUBLE_EQ(judgement.errors.relative_l2, 1);
}

TEST(Judging, AnHonestKernelPassesEveryProbe) {
  EXPECT_TRUE(rc::check([] {
    const Case problem = *cases_where("elements<3000");
    const Probe probe = *rc::gen::element(Probe::exact, Probe::rounding, Probe::same_sign, Probe::non_finite);
    const Judge judge(problem, data_for(problem, probe), probe);
    RC_ASSERT(judge.judge(output_by(judge, {}), {}).passed());
  }));
}

TEST(Judging, ANanInOneElementExcusesNoOther) {
  const Case problem = parse_case(R"({"op": "conv_forward", "x_shape": [1, 1, 3], "w_shape": [1, 1, 1]})");
  Operands inputs;
  inputs[Role::x] = {NAN, 2, 3};
  inputs[Role::w] = {2};
  const Judge judge(problem, inputs, Probe::non_finite);
  const Algorithm keeps_nan{.propagates_nan = true};
  EXPECT_TRUE(judge.judge({NAN, 4, 6}, keeps_nan).passed());
  EXPECT_THAT(judge.judge({NAN, 4, 7}, keeps_nan).wrong, testing::ElementsAre(2));
  EXPECT_THAT(judge.judge({NAN, NAN, 6}, keeps_nan).wrong, testing::ElementsAre(1));
  EXPECT_THAT(judge.judge({0, 4, 6}, keeps_nan).wrong, testing::ElementsAre(0));
}

TEST(Judging, OneStepOffIsGrossAlsoWhereAlphaIsZero) {
  const Case problem =
      parse_case(R"({"op": "conv_forward", "x_shape": [1, 1, 1], "w_shape": [1, 1, 1], "alpha": 0, "beta": 4})");
  Operands inputs;
  inputs[Role::x] = inputs[Role::w] = {1};
  inputs[Role::y] = {9};
  EXPECT_TRUE(Judge(problem, inputs, Probe::exact).judge({37}, {}).is_gross);
}

TEST(Judging, OneLostTermFailsTheExactProbeAtAnyPrecision) {
  for (const char* dtype : {"f64", "f32", "f16", "bf16", "c64", "i8"}) {
    for (const int64_t terms : {1, 100, 70'000}) {
      const Judge judge = judge_for(long_sum(terms, dtype), Probe::exact);
      Operands lossy = judge.inputs();
      for (int64_t filter = 1; filter <= 4; ++filter) lossy[Role::w][filter * terms - 1] = 0;
      for (const AlgorithmClass kind : {AlgorithmClass::direct, AlgorithmClass::transform}) {
        const Judgement judgement = judge.judge(output_by({judge.problem(), lossy, Probe::exact}, {}), {.kind = kind});
        EXPECT_FALSE(judgement.passed()) << dtype << terms;
        EXPECT_TRUE(judgement.is_gross) << dtype << terms;
      }
    }
  }
}

TEST(Judging, ALongSumInBf16IsImpreciseButNotGross) {
  for (const Probe probe : {Probe::rounding, Probe::same_sign}) {
    const Judge judge = judge_for(long_sum(2048, "bf16"), probe);
    const Judgement judgement = judge.judge(output_by(judge, {selftest::summing_in(DType::bf16)}), {});
    EXPECT_FALSE(judgement.passed());
    EXPECT_FALSE(judgement.is_gross);
  }
  const Judge judge = judge_for(long_sum(16, "bf16"), Probe::rounding);
  EXPECT_TRUE(judge.judge(Values(16, 0), {}).is_gross);
}

TEST(Judging, Tf32FailsUnlessItIsDeclared) {
  for (const int64_t terms : {1, 64, 9216}) {
    const Judge judge = judge_for(long_sum(terms, "f32"), Probe::rounding);
    const Values got = output_by(judge, {selftest::sum_with_tf32_inputs});
    EXPECT_FALSE(judge.judge(got, {}).passed()) << terms;
    EXPECT_FALSE(judge.judge(got, {}).is_gross) << terms;
    EXPECT_TRUE(judge.judge(got, {.input_rounding = InputRounding::tf32}).passed()) << terms;
    EXPECT_LT(judge.judge(output_by(judge, {}), {}).errors.score, 2) << terms;
  }
}

TEST(Judging, ANarrowOutputIsGrantedOneRoundingAndNoMore) {
  const Judge judge = judge_for(long_sum(8, "bf16"), Probe::rounding);
  Values got = judge.want();
  EXPECT_EQ(judge.judge(got, {}).errors.score, 0);
  got[3] = round_to(DType::bf16, got[3] * (1 + 0x1p-6));
  EXPECT_THAT(judge.judge(got, {}).wrong, testing::ElementsAre(3));
}

TEST(Judging, ALargeWinogradTileMayStartAnywhereButIsExactInItsMiddle) {
  const Judge judge =
      judge_for(R"({"op": "conv_forward", "x_shape": [1, 2, 22, 22], "w_shape": [2, 2, 5, 5]})", Probe::rounding);
  const Algorithm declared{.kind = AlgorithmClass::transform, .winograd = Winograd{{9, 9}, {5, 5}}};
  Case padded = judge.problem();
  padded.conv().axes[0].low = 4;
  const Values shifted = selftest::compute(padded, judge.inputs(), {selftest::by_winograd(9, 5)});
  Values got;
  for_each_element({2, 18, 18}, [&](int64_t /*i*/, const Dims& at) {
    got.push_back(shifted[(at[0] * 22 + at[1] + 4) * 18 + at[2]]);
  });
  EXPECT_TRUE(judge.judge(got, declared).passed());
  EXPECT_FALSE(judge.judge(got, {.kind = AlgorithmClass::transform}).passed());
  for (Scalar& value : got) value += 0.05;
  EXPECT_FALSE(judge.judge(got, declared).passed());
}

TEST(Judging, FftsAreHeldToTheirRmsAndToEachElement) {
  const Judge judge = judge_for(R"({"op": "fft_c2c", "shape": [1024]})", Probe::rounding);
  EXPECT_TRUE(judge.judge(output_by(judge, {}), {}).passed());
  Values one_off = judge.want();
  one_off[700] += 2e-4;
  EXPECT_THAT(judge.judge(one_off, {}).wrong, testing::ElementsAre(700));
  Values all_off = judge.want();
  for (Scalar& value : all_off) value += 5e-5;
  EXPECT_FALSE(judge.judge(all_off, {}).passed());
  EXPECT_THAT(judge.judge(all_off, {}).wrong, testing::IsEmpty());
}

TEST(Judging, ANanMustAppearWhereItShouldAndNowhereElse) {
  const Judge judge = judge_for(R"({"op": "fft_c2c", "shape": [2, 4], "axes": [1]})", Probe::non_finite);
  const Values want = judge.want();
  EXPECT_TRUE(judge.judge(want, {}).passed());
  EXPECT_FALSE(judge.judge(Values(want.size(), NAN), {}).passed());
  Values swallowed = want;
  std::ranges::replace_if(
      swallowed, [](Scalar value) { return std::isnan(std::abs(value)); }, 0);
  EXPECT_FALSE(judge.judge(swallowed, {}).passed());
}

TEST(Judging, AnActivationMayDropANanButTheProductMayNot) {
  const auto passes = [](const std::string& activation, const Values& got, const Algorithm& algorithm = {}) {
    const Case problem = parse_case(
        R"({"op": "conv_forward", "x_shape": [1, 1, 2], "w_shape": [1, 1, 1], "activation": ")" + activation + "\"}");
    return Judge(problem, {{Values{NAN, 2}, Values{1}}}, Probe::non_finite).judge(got, algorithm).passed();
  };
  EXPECT_TRUE(passes("none", {NAN, 2}));
  EXPECT_FALSE(passes("none", {0, 2}));
  EXPECT_TRUE(passes("relu", {NAN, 2}));
  EXPECT_TRUE(passes("relu", {0, 2}));
  EXPECT_FALSE(passes("relu", {0, 0}));
  EXPECT_TRUE(passes("relu", {0, 0}, {.kind = AlgorithmClass::transform}));
  EXPECT_FALSE(passes("none", {0, NAN}, {.kind = AlgorithmClass::transform}));
}

TEST(Judging, AnOutputOfZerosProvesLittle) {
  const Case problem =
      parse_case(R"({"op": "conv_forward", "x_shape": [1, 1, 1], "w_shape": [1, 1, 1], "activation": "relu"})");
  EXPECT_TRUE(Judge(problem, {{Values{1}, Values{-1}}}, Probe::exact).proves_little());
  EXPECT_FALSE(Judge(problem, {{Values{1}, Values{1}}}, Probe::exact).proves_little());
}

}  // namespace
}  // namespace kerncheck
