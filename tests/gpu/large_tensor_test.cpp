#include <fmt/format.h>
#include <gtest/gtest.h>

#include "gpu/cuda_backend.hpp"
#include "ops/case_json.hpp"
#include "ops/geometry.hpp"
#include "tests/gpu/device_call.hpp"

namespace kerncheck::gpu {
namespace {

/// A case whose batch is left open, and whose x has 2^13 elements an entry.
class PastTwoToThe31 : public testing::TestWithParam<const char*> {
 protected:
  static constexpr int64_t large_batch = (int64_t{1} << 18) + 1;

  static Case with_batch(int64_t batch) { return parse_case(fmt::format(fmt::runtime(GetParam()), batch)); }

  CudaBackend backend_;
};

TEST_P(PastTwoToThe31, IsPlanned) {
  const Case problem = with_batch(large_batch);
  ASSERT_GT(element_count(shape_of(problem, Role::x)), int64_t{1} << 31);
  EXPECT_EQ(backend_.plan(problem, preferred_algorithm).size(), 1);
}

TEST_P(PastTwoToThe31, HasASmallTwinThatIsRight) {
  const Case problem = with_batch(2);
  EXPECT_LT(DeviceCall(problem, backend_.plan(problem, preferred_algorithm).at(0)).error(), under_one_step);
}

TEST_P(PastTwoToThe31, IsRightAtItsFarEnd) {
  constexpr size_t most_needed = size_t{60} << 30U;
  if (backend_.describe().stand_in || open_device().memory_bytes < most_needed)
    GTEST_SKIP() << "needs a GPU with 60 GiB";
  const Case problem = with_batch(large_batch);
  EXPECT_LT(DeviceCall(problem, backend_.plan(problem, preferred_algorithm).at(0)).error(), under_one_step);
}

INSTANTIATE_TEST_SUITE_P(
    , PastTwoToThe31,
    testing::Values(R"({{"op": "conv_forward", "dtype": "f16", "x_shape": [{}, 8, 32, 32], "w_shape": [8, 8, 3, 3]}})",
                    R"({{"op": "conv_backward_data", "x_shape": [{}, 8, 32, 32], "w_shape": [8, 8, 3, 3]}})",
                    R"({{"op": "conv_backward_filter", "x_shape": [{}, 8, 32, 32], "w_shape": [8, 8, 3, 3]}})",
                    R"({{"op": "conv_forward", "dtype": {{"x": "i8", "w": "f16", "y": "f16"}},
                         "x_shape": [{}, 8, 32, 32], "w_shape": [8, 8, 1, 1]}})",
                    R"({{"op": "fft_r2c", "shape": [{}, 64, 128], "axes": [1, 2]}})"));

}  // namespace
}  // namespace kerncheck::gpu
