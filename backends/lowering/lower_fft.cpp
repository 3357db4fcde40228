#include "backends/lowering/lower.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/geometry.hpp"

namespace kerncheck::lowering {
namespace {

constexpr int64_t most_axes_a_pass = 3;

struct Pass {
  Op op;
  /// For r2c and c2r, the halved axis is last.
  Dims axes;
};

/// r2c comes first and c2r last, so that the passes between work on the half spectrum. Axes of length 1 need none.
std::vector<Pass> plan_passes(const Case& problem, bool c2r_alone) {
  const Fft& fft = problem.fft();
  Dims axes = fft.axes;
  std::optional<Pass> real_pass;
  if (problem.op != Op::fft_c2c) {
    if (fft.shape[axes.back()] > 1) real_pass = Pass{problem.op, {axes.back()}};
    axes.pop_back();
  }
  erase_if(axes, [&](int64_t axis) { return fft.shape[axis] == 1; });
  std::ranges::sort(axes);
  const auto take_innermost = [&](Pass& pass) {
    const int64_t count = std::min(most_axes_a_pass - std::ssize(pass.axes), std::ssize(axes));
    pass.axes.insert(pass.axes.begin(), axes.end() - count, axes.end());
    axes.resize(axes.size() - count);
  };
  if (real_pass && !(problem.op == Op::fft_c2r && c2r_alone)) take_innermost(*real_pass);
  std::vector<Pass> passes;
  while (!axes.empty()) take_innermost(passes.emplace_back(Pass{Op::fft_c2c, {}}));
  if (real_pass) passes.insert(problem.op == Op::fft_r2c ? passes.begin() : passes.end(), *real_pass);
  return passes;
}

/// Whether x and y overlay each other as libraries expect of an in-place transform.
bool has_usual_overlay(const Case& problem) {
  const Dims x = strides_of(problem, Role::x);
  const Dims y = strides_of(problem, Role::y);
  if (problem.op == Op::fft_c2c) return x == y;
  const Dims& real = problem.op == Op::fft_r2c ? x : y;
  const Dims& complex = problem.op == Op::fft_r2c ? y : x;
  const Fft& fft = problem.fft();
  for (int64_t axis = 0; axis < std::ssize(x); ++axis) {
    const bool fits = axis == fft.axes.back() ? real[axis] == 1 && complex[axis] == 1 && fft.shape[axis] > 1
                                              : real[axis] == 2 * complex[axis] || fft.shape[axis] == 1;
    if (!fits) return false;
  }
  return true;
}

bool is_case_tensor(const View& view) { return view.buffer != Buffer::workspace; }

double normalising_factor(const Fft& fft) {
  const auto n = static_cast<double>(transform_size(fft));
  if (fft.norm == Norm::none) return 1;
  return 1 / (fft.norm == Norm::by_n ? n : std::sqrt(n));
}

/// Follows the data from x, through the passes, to y.
class FftAssembler {
 public:
  FftAssembler(const Case& problem, FftLibrary& library, DType precision, ForEach for_each)
      : problem_(problem),
        fft_(problem.fft()),
        library_(library),
        real_(precision),
        complex_(*complex_type(precision)),
        y_(case_view(problem, Role::y)),
        data_(case_view(problem, Role::x)),
        factor_(normalising_factor(fft_)),
        program_(for_each) {}

  std::optional<Program> assemble() {
    if (element_count(y_.shape) == 0) {
      program_.note_detour("empty");
      return program_;
    }
    const std::vector<Pass> passes = plan_passes(problem_, library_.needs_hermitian_input());
    if (passes.size() != 1) program_.note_detour(passes.empty() ? "copy" : "passes");
    // Libraries have only forward r2c and inverse c2r. Conjugating the complex side reverses the direction.
    const bool conjugates = problem_.op != Op::fft_c2c && fft_.forward != (problem_.op == Op::fft_r2c);
    if (conjugates) program_.note_detour("conjugate");

    transposes_ = passes.size() == 1 && repays_transposing(passes[0], conjugates);
    if (transposes_) program_.note_detour("permute");

    const DType first_type = !passes.empty() && passes[0].op == Op::fft_r2c ? real_ : complex_;
    if (conjugates && problem_.op == Op::fft_c2r) {
      restage(complex_, passes, true);
    } else if (!passes.empty() && data_.dtype != first_type) {
      program_.note_detour("convert");
      restage(first_type, passes);
    } else if (transposes_ || (fft_.in_place && !has_usual_overlay(problem_))) {
      program_.note_detour("permute");
      restage(first_type, passes);
    }
    for (const Pass& pass : passes) {
      if (pass.op == Op::fft_c2r) protect_and_clean_c2r_input(pass);
      if (!run_pass(pass)) return std::nullopt;
    }
    deliver(conjugates && problem_.op == Op::fft_r2c);
    return program_;
  }

 private:
  /// The memory order that every library takes: the batch, then the pass's axes.
  [[nodiscard]] Dims packed_order(const Pass& pass) const {
    Dims order = all_axes(fft_.shape.size());
    erase_if(order, [&](int64_t axis) { return std::ranges::count(pass.axes, axis) != 0; });
    order.insert(order.end(), pass.axes.begin(), pass.axes.end());
    return order;
  }

  /// Only for a case that needs a copy anyway: one that the library takes as it is stays a test of its strides.
  [[nodiscard]] bool repays_transposing(const Pass& pass, bool conjugates) const {
    // Smaller ones stay in the cache, where strides cost little.
    constexpr int64_t least_elements = 1 << 18;
    if (pass.op == Op::fft_c2c || !library_.is_slow_on_strided_reals()) return false;
    const bool copies_anyway = factor_ != 1 || conjugates || (pass.op == Op::fft_c2r && !fft_.in_place);
    return copies_anyway && element_count(fft_.shape) >= least_elements &&
           strides_of(problem_, real_side(pass.op))[pass.axes.back()] > 1;
  }

  /// The data, for a copy. The first copy normalises on the way, which often saves a pass at the end.
  Term take_data(bool conjugate) {
    const double factor = std::exchange(factor_, 1);
    return {data_, conjugate ? conjugated_times(factor) : scaled_by(factor)};
  }

  void restage(DType dtype, const std::vector<Pass>& passes, bool conjugate = false) {
    const Dims order = passes.empty() ? all_axes(fft_.shape.size()) : packed_order(passes[0]);
    data_ = program_.stage(take_data(conjugate), dtype, order);
  }

  [[nodiscard]] bool may_overwrite_data() const { return data_.buffer != Buffer::x || fft_.in_place; }

  void protect_and_clean_c2r_input(const Pass& pass) {
    if (!may_overwrite_data()) restage(complex_, {pass});
    if (!library_.needs_hermitian_input()) return;
    const int64_t axis = pass.axes.back();
    const auto drop_imaginary = [&](int64_t k) {
      const View plane = data_.slice(axis, k, 1);
      program_.combine(plane, {{plane, parts_times(1, 0)}});
    };
    drop_imaginary(0);
    if (fft_.shape[axis] % 2 == 0) drop_imaginary(fft_.shape[axis] / 2);
  }

  [[nodiscard]] FftProblem describe(const Pass& pass, const View& in, const View& out) const {
    FftProblem problem{.op = pass.op,
                       .forward = problem_.op == Op::fft_c2c ? fft_.forward : problem_.op == Op::fft_r2c,
                       .precision = real_,
                       .in_place = in == out || (fft_.in_place && is_case_tensor(in) && is_case_tensor(out)),
                       .in_alignment = in.alignment(),
                       .out_alignment = out.alignment()};
    const Dims order = memory_order(in.strides);
    Dims axes = pass.axes;
    const auto position = [&](int64_t axis) { return std::ranges::find(order, axis) - order.begin(); };
    std::ranges::sort(axes.begin(), axes.end() - (pass.op == Op::fft_c2c ? 0 : 1), {}, position);
    for (const int64_t axis : axes) problem.axes.push_back({fft_.shape[axis], in.strides[axis], out.strides[axis]});

    for (const int64_t axis : order) {
      if (in.shape[axis] == 1 || std::ranges::count(axes, axis) != 0) continue;
      FftAxis inner{in.shape[axis], in.strides[axis], out.strides[axis]};
      if (!problem.batch.empty() && problem.batch.back().in_stride == inner.length * inner.in_stride &&
          problem.batch.back().out_stride == inner.length * inner.out_stride) {
        inner.length *= problem.batch.back().length;
        problem.batch.pop_back();
      }
      problem.batch.push_back(inner);
    }
    return problem;
  }

  /// Where a pass should write if the library lets it: y, or else over its own input.
  [[nodiscard]] std::optional<View> natural_target(const Pass& pass, DType dtype, const Dims& shape) const {
    if (transposes_) return std::nullopt;
    if (y_.dtype == dtype && y_.shape == shape) return y_;
    if (pass.op == Op::fft_c2c && may_overwrite_data()) return data_;
    return std::nullopt;
  }

  /// Tries the data where it lies and then permuted, each into the natural target and then into a packed one.
  bool run_pass(const Pass& pass) {
    const DType dtype = pass.op == Op::fft_c2r ? real_ : complex_;
    const Dims shape = pass.op == Op::fft_c2c ? data_.shape : y_.shape;
    const Dims order = packed_order(pass);
    for (const bool permutes_input : {false, true}) {
      if (permutes_input) {
        program_.note_detour("permute");
        restage(data_.dtype, {pass});
      }
      const std::optional<View> target = natural_target(pass, dtype, shape);
      if (target && try_pass(pass, *target)) return true;
      // Its offset is provisional, and only has to differ from the data's.
      const View packed{Buffer::workspace, -base_alignment, dtype, shape, packed_strides(shape, order)};
      if (!library_.plan(describe(pass, data_, packed))) continue;
      if (target) program_.note_detour("permute");
      return try_pass(pass, program_.temporary(dtype, shape, order));
    }
    return false;
  }

  bool try_pass(const Pass& pass, const View& target) {
    const std::shared_ptr<const FftKernel> kernel = library_.plan(describe(pass, data_, target));
    if (!kernel) return false;
    program_.add([kernel, in = data_, target, scratch = program_.scratch(kernel->workspace_bytes)](const Bindings& at) {
      kernel->run(at.address(in), at.address(target), at.address(scratch), at.stream);
    });
    data_ = target;
    return true;
  }

  void deliver(bool conjugate) {
    if (normalising_factor(fft_) != 1) program_.note_detour("normalise");
    if (data_ != y_ || factor_ != 1 || conjugate) program_.combine(y_, {take_data(conjugate)});
  }

  const Case& problem_;
  const Fft& fft_;
  FftLibrary& library_;
  DType real_;
  DType complex_;
  View y_;
  /// Where the signal is, after the steps added so far.
  View data_;
  /// What it has yet to be multiplied by.
  double factor_;
  /// Whether the library gets packed copies on both sides.
  bool transposes_ = false;
  Program program_;
};

std::optional<Lowered> lower_fft_in(DType precision, const Case& problem, FftLibrary& library, ForEach for_each) {
  std::optional<Program> program = FftAssembler(problem, library, precision, for_each).assemble();
  if (!program) return std::nullopt;
  const std::string name = std::string(library.name()) + (precision == DType::f16 ? "/half" : "");
  return Lowered{{.name = name, .accumulator = precision, .deterministic = true}, *program};
}

}  // namespace

std::optional<Lowered> lower_fft(const Case& problem, FftLibrary& library, ForEach for_each) {
  return lower_fft_in(working_type(problem), problem, library, for_each);
}

std::optional<Lowered> lower_half_fft(const Case& problem, FftLibrary& library, ForEach for_each) {
  const auto is_half = [&](Role role) { return real_type(dtype_of(problem, role)) == DType::f16; };
  // A library's result is not normalised, so it could overflow f16 where the case's does not.
  if (!library.has_half_precision() || !is_half(Role::x) || !is_half(Role::y) || problem.fft().norm != Norm::none) {
    return std::nullopt;
  }
  return lower_fft_in(DType::f16, problem, library, for_each);
}

}  // namespace kerncheck::lowering
