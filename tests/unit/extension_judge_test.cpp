#include "properties/judge/judge.hpp"

#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

Judge judge_of_product(const std::string& keys, Probe probe, int64_t terms = 300) {
  Json object{{"op", "matmul"}, {"x_shape", {24, terms}}, {"w_shape", {terms, 24}}};
  object.update(Json::parse("{" + keys + "}"));
  const Case problem = case_from_json(object);
  return {problem, probe_data(problem, {probe, 1}), probe};
}

double share_where(const Values& values, auto holds) {
  return static_cast<double>(std::ranges::count_if(values, [&](Scalar value) { return holds(value.real()); })) /
         static_cast<double>(values.size());
}

Values requantized_by(const Judge& judge, Requantization rule) {
  const reference::Epilogue epilogue(judge.problem(), judge.inputs());
  Values output;
  for (const Scalar sum : judge.sums().sums.as<double>())
    output.emplace_back(epilogue.apply(std::ssize(output), sum, reference::requantizers_of(rule)[0]));
  return output;
}

TEST(ChainData, MostOutputsAreLiveAndSomeLieBeyondEachBound) {
  for (const auto& [low, high] :
       std::vector<std::pair<double, double>>{{0, 6}, {-0.015625, 0.015625}, {100, 300}, {-40, -10}}) {
    for (const Probe probe : {Probe::exact, Probe::rounding}) {
      const Json steps = Json::array({{{"fn", "clamp"}, {"min", low}, {"max", high}}});
      const Values want = judge_of_product(R"("epilogue": )" + to_text(steps), probe).want();
      EXPECT_GT(share_where(want, [low = low, high = high](double v) { return v > low && v < high; }), 0.55) << steps;
      EXPECT_GT(share_where(want, [low = low, high = high](double v) { return v == low || v == high; }), 0) << steps;
    }
  }
  const std::string residual = R"("bias": true, "epilogue": [{"fn": "add", "tensor": "r", "per": "element"}, "relu"])";
  EXPECT_NEAR(share_where(judge_of_product(residual, Probe::exact).want(), [](double v) { return v > 0; }), 0.78, 0.18);
}

TEST(ChainRules, OneLostTermFailsBehindAnyChain) {
  for (const char* chain :
       {R"(["sigmoid"])", R"(["gelu", {"fn": "mul", "value": 0.001}])",
        R"([{"fn": "add", "value": -5}, "relu", "tanh"])",
        R"(["softplus", {"fn": "div", "tensor": "d", "per": "channel"}, {"fn": "add", "step": 0}])"}) {
    for (const char* dtype : {"f32", "f16"}) {
      const Judge judge =
          judge_of_product(std::string(R"("dtype": ")") + dtype + R"(", "epilogue": )" + chain, Probe::exact);
      EXPECT_TRUE(judge.judge(judge.want(), {}).passed()) << chain;
      Operands lossy = judge.inputs();
      std::fill(lossy[Role::w].end() - 24, lossy[Role::w].end(), 0);
      EXPECT_GT(judge.judge(Judge(judge.problem(), lossy, Probe::exact).want(), {}).wrong.size(), 24 * 24 / 3)
          << chain << dtype;
    }
  }
}

TEST(ChainRules, AnErrorIsScaledByEachSlope) {
  const auto worst_score = [](const std::string& chain, double error) {
    const Judge judge = judge_of_product(R"("epilogue": )" + chain, Probe::rounding, 4);
    Values got = judge.exact().as<double>();
    for (Scalar& value : got) value += error;
    return judge.judge(got, {}).errors.score;
  };
  // Where relu is flat, nothing is allowed.
  EXPECT_EQ(worst_score(R"(["relu"])", 1e-30), HUGE_VAL);
  EXPECT_LT(worst_score(R"([{"fn": "mul", "value": 1024}])", 1e-5), score_limit);
  EXPECT_GT(worst_score(R"([{"fn": "mul", "value": 1024}, {"fn": "div", "value": 1024}])", 1e-2), score_limit);
}

TEST(Quantized, TheRoundingProbeLandsOnTiesAndOnBothEnds) {
  const Judge judge = judge_of_product(
      R"("dtype": "i8", "bias": true, "quantization": {"x_zero_point": 5, "scale": 0.0009765625})", Probe::rounding);
  const Values want = judge.want();
  EXPECT_GT(share_where(want, [](double v) { return v == -128; }), 0.02);
  EXPECT_GT(share_where(want, [](double v) { return v == 127; }), 0.02);
  EXPECT_GT(share_where(want, [](double v) { return v > -128 && v < 127; }), 0.55);
  // By chance, one sum in 1,024 would be a tie, and half of those tell these two rules apart.
  EXPECT_GE(
      judge.judge(requantized_by(judge, Requantization::single_rounding), {.requantization = Requantization::exact})
          .wrong.size(),
      3);
}

TEST(Quantized, AnOutputMustFollowOneRuleAndTheJudgeSaysWhich) {
  const Judge judge = judge_of_product(R"("dtype": "i8", "quantization": {"scale": 0.125})", Probe::exact);
  const Values twice = requantized_by(judge, Requantization::double_rounding);
  const Judgement any = judge.judge(twice, {});
  EXPECT_TRUE(any.passed());
  EXPECT_THAT(names_of_rules(any.requantizations.value()), testing::ElementsAre("double_rounding"));
  const Judgement declared = judge.judge(twice, {.requantization = Requantization::single_rounding});
  EXPECT_FALSE(declared.passed());
  EXPECT_FALSE(declared.is_gross);

  Values mixed = judge.want();
  std::copy_n(twice.begin(), twice.size() / 2, mixed.begin());
  EXPECT_FALSE(judge.judge(mixed, {}).passed());
  mixed[0] += 3;
  EXPECT_TRUE(judge.judge(mixed, {}).is_gross);
}

TEST(Fp8, EveryValueSurvivesAStoreAndOnlyE4m3Saturates) {
  for (const DType dtype : {DType::f8e4m3, DType::f8e5m2}) {
    for (int bits = 0; bits < 256; ++bits) {
      const auto stored = static_cast<std::byte>(bits);
      const Scalar value = load_element(dtype, &stored);
      std::byte again{};
      store_element(dtype, &again, round_to(dtype, value));
      EXPECT_TRUE(std::isnan(value.real()) ? std::isnan(load_element(dtype, &again).real()) : again == stored) << bits;
    }
  }
  EXPECT_EQ(round_to(DType::f8e4m3, -1e9), -448.0);
  EXPECT_EQ(round_to(DType::f8e5m2, 61440), HUGE_VAL);
}

}  // namespace
}  // namespace kerncheck
