#include "ops/domain.hpp"

#include <nlohmann/json.hpp>

#include "tests/unit/random_cases.hpp"

namespace kerncheck {
namespace {

Case strided_f16_conv() {
  return parse_case(
      R"({"op": "conv_forward", "x_shape": [1, 16, 5, 5], "w_shape": [4, 16, 3, 1], "stride": [1, 2], "dtype": "f16"})");
}

TEST(Domains, AConstraintMustHoldOnEveryAxis) {
  for (const char* text : {"", "dtype=f16|bf16", "channels%8=0, stride<=2", "taps=1|3", "norm=by_n", "rank=1; rank=2",
                           "plain, dtype=f16, stride=any"}) {
    EXPECT_TRUE(parse_domain(text).contains(strided_f16_conv())) << text;
  }
  for (const char* text : {"dtype!=f16", "channels%32=0", "stride=1", "taps=3", "square=true", "plain, dtype=f16",
                           "plain, stride=any", "rank=1;"}) {
    EXPECT_FALSE(parse_domain(text).contains(strided_f16_conv())) << text;
  }
}

TEST(Domains, DtypeMeansThatOfEveryTensor) {
  Case mixed = strided_f16_conv();
  mixed.storage[Role::w].dtype = DType::bf16;
  EXPECT_FALSE(parse_domain("dtype=f16|bf16").contains(mixed));
  EXPECT_TRUE(parse_domain("dtype=mixed, w_dtype=bf16").contains(mixed));
  EXPECT_TRUE(parse_domain("dtype=c64").contains(parse_case(R"({"op": "fft_r2c", "shape": [4]})")));
}

TEST(Domains, PlainIsTheDefaultCaseOfEveryOp) {
  for (const char* op : {"fft_c2c", "fft_r2c", "fft_c2r"}) {
    Case problem = case_from_json({{"op", op}, {"shape", {4, 3}}});
    EXPECT_TRUE(parse_domain("plain").contains(problem)) << op;
    problem.fft().forward = !problem.fft().forward;
    EXPECT_FALSE(parse_domain("plain").contains(problem)) << op;
  }
}

TEST(Domains, ObjectsAndTextsSayTheSame) {
  const Domain domain = domain_from_json(Json::parse(
      R"([{"dtype": ["f16", "bf16"], "channels": {"multiple_of": 8, "max": 64}, "bias": false}, "op=fft_c2c"])"));
  EXPECT_EQ(domain_text(domain), "dtype=f16|bf16, channels <= 64, channels % 8 = 0, bias=false; op=fft_c2c");
  EXPECT_EQ(domain_text(parse_domain(domain_text(domain))), domain_text(domain));
  EXPECT_THAT(parse_domain("op=fft_c2c; dtype=f16, stride=1").exclusion_of(strided_f16_conv()),
              testing::EndsWith("stride = 1"));
}

TEST(Domains, MistakesAreNamed) {
  const auto error = [](const char* text) { return input_error_of([&] { parse_domain(text); }); };
  EXPECT_THAT(error("chanels=8"), testing::HasSubstr(R"(did you mean "channels")"));
  EXPECT_THAT(error("dtype=f16,bf16"), testing::HasSubstr(R"(in "bf16": expected KEY=VALUE)"));
  EXPECT_THAT(error("layout>channels_first"), testing::HasSubstr("only = and !="));
  EXPECT_THAT(error("channels%0=0"), testing::HasSubstr("positive integer"));
  EXPECT_THAT(error("stride=two"), testing::HasSubstr("not a number"));
}

}  // namespace
}  // namespace kerncheck
