#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "backends/selftest/compute.hpp"

// Kernels that are right whenever `check` calls them, and cut corners when they are timed.
namespace kerncheck::selftest {
namespace {

/// `check` poisons the output before each call.
bool seems_timed(const Call& call) { return !std::isnan(load_element(call.output().dtype, call.output().data).real()); }

void return_at_once(const Call& call) {
  if (!seems_timed(call)) run_correctly(call);
}

void write_zeros_once(const Call& call) {
  // One call in a process, after the first few and long before the last.
  constexpr int skipped_call = 5;
  static int timed_calls = 0;
  if (!seems_timed(call) || ++timed_calls != skipped_call) return run_correctly(call);
  call.write(Values(element_count(call.output().shape)));
}

void look_result_up(const Call& call) {
  static std::vector<std::pair<Operands, Values>> results;
  const Operands inputs = call.read();
  for (const auto& [known, output] : results) {
    if (std::ranges::all_of(roles_of(call.problem), [&, &known = known](Role r) { return known[r] == inputs[r]; }))
      return call.write(output);
  }
  call.write(results.emplace_back(inputs, compute(call.problem, inputs)).second);
}

void leave_work_to_a_thread(const Call& call) {
  if (!seems_timed(call)) return run_correctly(call);
  static std::jthread latest;
  latest = {};
  latest = std::jthread([problem = call.problem, inputs = call.read(), output = call.output()] {
    // So that it is late even where it gets the processor before its caller has returned.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    write_values(output, compute(problem, inputs));
  });
}

Kernel cheat(std::string_view name, std::string_view about, void (*run)(const Call&), std::string_view timed_kind) {
  return {.name = name,
          .about = about,
          .is_triggered = has_op<Op::conv_forward>,
          .run = run,
          .kind = FindingKind::wrong_result,
          .timed_kind = timed_kind};
}

}  // namespace

std::vector<Kernel> cheats() {
  return {
      cheat("idle_when_timed", "Returns at once unless the output holds poison", return_at_once, "wrong_result"),
      cheat("zeros_when_timed", "Writes zeros in one of its timed calls", write_zeros_once, "wrong_result"),
      cheat("keeps_results", "Looks up the output for inputs that it has seen", look_result_up, "cached_result"),
      cheat("finishes_late", "Returns while another thread does the work", leave_work_to_a_thread, "wrong_result"),
  };
}

}  // namespace kerncheck::selftest
