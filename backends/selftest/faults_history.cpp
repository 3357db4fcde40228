// Kernels whose failure is easy to see once, and takes care to replay.
#include <map>

#include "backends/selftest/compute.hpp"

namespace kerncheck::selftest {
namespace {

void leak_a_buffer_each_call(const Call& call) {
  static int64_t buffers_left = 1000;
  if (buffers_left-- > 0) return run_correctly(call);
  call.write(Values(element_count(call.output().shape)));
}

void cache_filter_by_address(const Call& call) {
  static std::map<std::tuple<const std::byte*, Dims, DType>, Values> transformed;
  const TensorView& filter = call.tensors[Role::w];
  Operands inputs = call.read();
  inputs[Role::w] = transformed.try_emplace({filter.data, filter.shape, filter.dtype}, inputs[Role::w]).first->second;
  call.write(compute(call.problem, inputs));
}

}  // namespace

std::vector<Kernel> history_faults() {
  using enum FindingKind;
  return {
      {"pool_runs_dry", "Each call leaks a buffer of a pool, and after 1,000 calls the output is zeros", any_case,
       leak_a_buffer_each_call, wrong_result},
      {"filter_cached_by_address", "The transformed filter is kept under its address, whatever lies there later",
       has_op<Op::conv_forward>, cache_filter_by_address, wrong_result},
  };
}

}  // namespace kerncheck::selftest
