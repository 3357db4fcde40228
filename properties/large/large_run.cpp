#include "properties/large/large_run.hpp"

#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/large/seeded_arena.hpp"

namespace kerncheck {
namespace {

/// Thinning must leave the first and the last term of every sum.
void restore_corners(SeededArena& memory, const Case& problem, Role role) {
  const TensorView& tensor = memory.tensor(role);
  Dims corners;
  Dims steps;
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const bool is_summed = axis != (problem.op == Op::conv_forward ? 0 : 1);
    corners.push_back(is_summed ? std::min<int64_t>(2, tensor.shape[axis]) : tensor.shape[axis]);
    steps.push_back(tensor.strides[axis] * (is_summed ? tensor.shape[axis] - 1 : 1));
  }
  for_each_offset(corners, steps, [&](int64_t /*index*/, int64_t offset) { memory.set(role, offset, 1); });
}

void make_hermitian(SeededArena& memory, const Case& problem) {
  const TensorView& x = memory.tensor(Role::x);
  for_each_mirror_pair(problem, x.strides, [&](int64_t offset, int64_t mirror) {
    const Scalar value = load_element(x.dtype, x.data + mirror * size_of(x.dtype));
    memory.set(Role::x, offset, offset == mirror ? value.real() : std::conj(value));
  });
}

LargeJudgement from_memory_fault(const MemoryFault& memory_fault) {
  return {.kind = memory_fault.kind, .message = memory_fault.message};
}

std::optional<LargeJudgement> run_large_fft(SeededArena& memory, const Case& problem, const ProbeOrder& order,
                                            const Algorithm& algorithm, const std::function<bool()>& run) {
  // Always, as the signed sum of inputs that are not Hermitian would have more error than its transform shows.
  if (problem.op == Op::fft_c2r) make_hermitian(memory, problem);
  const FftProjection projection(problem, memory.tensor(Role::x), order.seed);
  if (!run()) return std::nullopt;
  const std::optional<MemoryFault> memory_fault = memory.memory_fault();
  return memory_fault ? from_memory_fault(*memory_fault) : projection.judge(memory.tensor(Role::y), algorithm);
}

}  // namespace

std::optional<LargeJudgement> run_large_probe(Arena& arena, const Case& problem, const ProbeOrder& order,
                                              const Algorithm& algorithm, const std::function<bool()>& run) {
  const DataPlan plan = data_plan(problem, order, true);
  SeededArena memory(arena, problem, plan, data_key(order));
  if (!is_conv(problem.op)) return run_large_fft(memory, problem, order, algorithm, run);
  if (plan.density < 1) restore_corners(memory, problem, plan.thinned);

  ConvWindow whole{.problem = problem, .origin = Dims(problem.conv().x_shape.size())};
  for (const Role role : roles_of(problem)) whole.tensors[role] = memory.tensor(role);
  std::vector<std::byte> old;
  if (reads_old_output(problem)) {
    whole.old = whole.output();
    old.assign(whole.old.data,
               whole.old.data + spanned_elements(whole.old.shape, whole.old.strides) * size_of(whole.old.dtype));
    whole.old.data = old.data();
  }
  if (!run()) return std::nullopt;
  if (const std::optional<MemoryFault> memory_fault = memory.memory_fault()) return from_memory_fault(*memory_fault);
  if (order.probe == Probe::exact) return judge_by_projection(whole, algorithm, order.seed);
  const LargeJudgement sampled = judge_by_sampling(whole, algorithm, order.seed);
  // The projection is of another case then, and cannot see what this one leaves unwritten.
  if (sampled.kind || projectable(problem) == problem) return sampled;
  const LargeJudgement scanned = judge_non_finite(whole, algorithm);
  return scanned.kind ? scanned : sampled;
}

void load_probe(Arena& arena, const Case& problem, const ProbeOrder& order) {
  if (!is_large(problem) && !is_quicker_to_project(problem)) return arena.load(probe_data(problem, order));
  SeededArena memory(arena, problem, data_plan(problem, order, true), data_key(order));
  if (problem.op == Op::fft_c2r) make_hermitian(memory, problem);
}

double memory_to_judge(const Case& problem, bool as_large) {
  const auto arena = static_cast<double>(ArenaLayout(problem).size);
  const auto elements = [&](Role role) { return static_cast<double>(element_count(shape_of(problem, role))); };
  const Role output = output_role(problem.op);
  if (!as_large) {
    // The reference holds every value in a wide type, for each probe, beside the arena and its snapshot.
    double bytes = 2 * arena;
    for (const Role role : roles_of(problem)) bytes += elements(role) * (role == output ? 420 : 64);
    return bytes;
  }
  constexpr double working_room = 200e6;
  const auto bytes_of = [&](Role role) {
    return elements(role) * static_cast<double>(size_of(dtype_of(problem, role)));
  };
  double copies = reads_old_output(problem) ? bytes_of(output) : 0;
  if (problem.op == Op::fft_c2r || values_of(Attribute::contiguous, problem)[0] == 0)
    copies += arena - bytes_of(output);
  if (!is_conv(problem.op)) copies += elements(Role::y) * 4;
  // One channel of each factor is summed, or sampled, whole.
  if (problem.op == Op::conv_backward_filter)
    copies += 24 * (elements(Role::x) / static_cast<double>(problem.conv().x_shape[1]) +
                    static_cast<double>(longest_sum(problem)));
  return arena + copies + working_room;
}

}  // namespace kerncheck
