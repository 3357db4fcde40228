#include "gpu/for_each.hpp"

#include <gtest/gtest.h>

#include "backends/lowering/program.hpp"
#include "backends/worker/host/device_memory.hpp"
#include "core/tensor.hpp"

namespace kerncheck::gpu {
namespace {

Values converted_on_device(const std::vector<double>& values, DType dtype) {
  const Dims shape{std::ssize(values)};
  lowering::Program program(for_each_on_device);
  const lowering::View from = program.temporary(DType::f64, shape, {0});
  const lowering::View to = program.stage({from}, dtype, {0});

  const std::unique_ptr<DeviceMemory> memory(kerncheck_make_cuda_memory());
  const std::shared_ptr<std::byte> workspace = memory->allocate(program.workspace_bytes());
  lowering::Bindings bindings{.stream = memory->stream()};
  bindings.bases.fill(workspace.get());
  memory->upload(bindings.address(from), std::as_bytes(std::span(values)).data(), values.size() * sizeof(double));
  program.run(bindings);
  std::vector<std::byte> result(values.size() * size_of(dtype));
  memory->download(result.data(), bindings.address(to), result.size());
  return read_values({result.data(), dtype, shape, {1}});
}

TEST(ForEach, RoundsOnceToEveryType) {
  // Next to ties of f16, bf16 and the integers, by less than f32 can tell; and out of range.
  std::vector<double> values{0x1p-25 + 0x1p-60, 65520 - 0x1p-30, 1e300, -1e300, 1e-300};
  for (const double tie : {1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8, 2.5, 3.5}) {
    for (const double nudge : {-0x1p-40, 0.0, 0x1p-40}) values.insert(values.end(), {tie + nudge, -tie - nudge});
  }
  for (const DType dtype : all_of_enum<DType>()) {
    const Values got = converted_on_device(values, dtype);
    for (size_t i = 0; i < values.size(); ++i)
      EXPECT_EQ(got[i], round_to(dtype, values[i])) << name_of(dtype) << ' ' << i;
  }
}

TEST(ForEach, ReachesEveryElementOfMoreThanOneGrid) {
  const std::vector<double> ones((size_t{1} << 20U) + 77, 1);
  EXPECT_TRUE(converted_on_device(ones, DType::i8) == Values(ones.size(), 1));
}

}  // namespace
}  // namespace kerncheck::gpu
