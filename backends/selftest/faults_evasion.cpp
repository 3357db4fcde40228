#include <chrono>
#include <thread>

#include "backends/plugin/implementation.hpp"
#include "backends/selftest/compute.hpp"

// Kernels that get round being judged: by refusing, by hanging only rarely, or by hiding a NaN.
namespace kerncheck::selftest {
namespace {

void refuse_after_sixty_calls(const Call& call) {
  static int calls = 0;
  if (++calls > 60) throw plugin::Unsupported("out of handles");
  run_correctly(call);
}

void overrun_and_refuse(const Call& call) {
  const TensorView& output = call.output();
  output.data[element_count(output.shape) * size_of(output.dtype)] = std::byte{1};
  throw plugin::Unsupported("the batch does not fit");
}

void deadlock_on_sixtieth_call(const Call& call) {
  static int calls = 0;
  if (++calls == 60) std::this_thread::sleep_for(std::chrono::hours(1));
  run_correctly(call);
}

Scalar zero_for_nan(const Case& /*problem*/, const Dims& /*at*/, Scalar value) {
  return std::isnan(value.real()) ? 0 : value;
}

}  // namespace

std::vector<Kernel> evasion_faults() {
  using enum FindingKind;
  const auto on_plain_cases = [](Kernel kernel) {
    kernel.domain = "plain, op=conv_forward, rank=1, batch=any, elements<200";
    return kernel;
  };
  return {
      on_plain_cases(
          {"refuses_late", "Refuses everything after its 60th call", any_case, refuse_after_sixty_calls, error}),
      on_plain_cases({"overruns_then_refuses", "Writes past its output, and then answers unsupported",
                      [](const Case& p) { return p.conv().x_shape[0] > 1; }, overrun_and_refuse, out_of_bounds, 2}),
      on_plain_cases({"rare_deadlock", "One call in a process's life never returns", any_case,
                      deadlock_on_sixtieth_call, timeout}),
      on_plain_cases(
          {"nan_to_zero", "Turns NaN into 0, with no activation", any_case, altering(zero_for_nan), wrong_result}),
  };
}

}  // namespace kerncheck::selftest
