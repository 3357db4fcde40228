#include <algorithm>

#include "backends/lowering/detours.hpp"
#include "ops/geometry.hpp"

namespace kerncheck::lowering {
namespace {

constexpr std::array matrices{Role::x, Role::w, Role::y};

/// The dtype that Detour::widen gives all three tensors. A real factor becomes complex beside a complex one.
DType widened_type(const Case& problem) {
  const bool has_complex_factor = is_complex(dtype_of(problem, Role::x)) || is_complex(dtype_of(problem, Role::w));
  return with_precision(has_complex_factor ? DType::c64 : DType::f32, working_type(problem));
}

/// A case's batch axes, as the one that a library takes and the outer ones that have to be looped over.
class BatchLoop {
 public:
  /// `tensors` has the matrices, and the operands per element that the library is to read.
  BatchLoop(const Matmul& matmul, const ByRole<View>& tensors) : outer_(matmul.batch_shape()) {
    for (const Role role : all_of_enum<Role>()) {
      if (tensors[role].shape.empty()) continue;
      roles_.push_back(role);
      const View& view = tensors[role];
      strides_[role] = broadcast_strides(view.shape, view.strides, matmul.rank());
      inner_[role] = view;
      inner_[role].shape = {1, view.shape.end()[-2], view.shape.back()};
      inner_[role].strides = {0, view.strides.end()[-2], view.strides.back()};
    }
    while (!outer_.empty() && merge_last_axis()) outer_.pop_back();
    for (const Role role : roles_) {
      strides_[role].resize(outer_.size());
      for (int64_t& stride : strides_[role]) {
        stride *= size_of(inner_[role].dtype);
        if (stride != 0) inner_[role].byte_offset = std::gcd(inner_[role].alignment(), stride);
      }
    }
  }

  /// Of their addresses, only the alignment counts.
  [[nodiscard]] const ByRole<View>& inner() const { return inner_; }

  /// Calls the kernel for each index of the outer axes.
  void run(const LibraryKernel& kernel, const LibraryArguments& first) const {
    for_each_element(outer_, [&](int64_t /*index*/, const Dims& at) {
      LibraryArguments arguments = first;
      for (const Role role : roles_) arguments.data[role] += offset_of(at, strides_[role]);
      kernel.run(arguments);
    });
  }

 private:
  bool merge_last_axis() {
    const size_t axis = outer_.size() - 1;
    if (outer_[axis] == 1) return true;
    const int64_t merged = inner_[Role::y].shape[0];
    const auto continues = [&](Role role) { return strides_[role][axis] == inner_[role].strides[0] * merged; };
    if (merged > 1 && !std::ranges::all_of(roles_, continues)) return false;
    for (const Role role : roles_) {
      if (merged == 1) inner_[role].strides[0] = strides_[role][axis];
      inner_[role].shape[0] *= outer_[axis];
    }
    return true;
  }

  Roles roles_;
  Dims outer_;
  /// In bytes, once the axes are merged.
  ByRole<Dims> strides_;
  ByRole<View> inner_;
};

/// Writes the steps around the library's calls, for one set of detours.
class MatmulAssembler {
 public:
  MatmulAssembler(const Case& problem, const Detours& detours, ForEach for_each)
      : problem_(problem),
        epilogue_(epilogue_of(problem)),
        program_(for_each),
        tensors_(staged_tensors(detours)),
        loop_(problem.matmul(), tensors_) {
    for (const Detour detour : detours) program_.note_detour(route_word(detour));
    for (const Role role : matrices) inner_.tensors[role] = loop_.inner()[role];
    if (!separates_output()) {
      inner_.epilogue = epilogue_;
    } else if (!detours.contains(Detour::widen)) {
      inner_.epilogue = zero_points_of(epilogue_);
    }
    inner_.epilogue.channel_axis = 2;
    for (const Step& step : inner_.epilogue.chain) {
      if (step.operand == StepOperand::element) inner_.epilogue.operands[step.role] = loop_.inner()[step.role];
    }
  }

  [[nodiscard]] const MatmulProblem& inner() const { return inner_; }
  [[nodiscard]] bool requantizes() const { return separates_output() && epilogue_.quantization; }

  [[nodiscard]] Program finish(const std::shared_ptr<const LibraryKernel>& kernel) const {
    Program program = program_;
    const View scratch = program.scratch(kernel->workspace_bytes);
    program.add([kernel, scratch, tensors = tensors_, loop = loop_,
                 fused = separates_output() ? Epilogue{} : epilogue_](const Bindings& bindings) {
      LibraryArguments arguments{fused.addresses(bindings), bindings.address(scratch), bindings.stream};
      for (const Role role : matrices) arguments.data[role] = bindings.address(tensors[role]);
      loop.run(*kernel, arguments);
    });
    if (separates_output()) program.combine(case_view(problem_, Role::y), {{tensors_[Role::y]}}, epilogue_);
    return program;
  }

 private:
  [[nodiscard]] bool separates_output() const { return tensors_[Role::y].buffer == Buffer::workspace; }

  ByRole<View> staged_tensors(const Detours& detours) {
    const bool widens = detours.contains(Detour::widen);
    ByRole<View> tensors;
    for (const Role role : matrices) {
      const View given = tensors[role] = case_view(problem_, role);
      const bool packs = detours.contains(pack_detour(role));
      const DType dtype = widens ? widened_type(problem_) : given.dtype;
      // A copy that only widens stays transposed, so that the library's path for that is still tested.
      const Dims order =
          axes_in_order(packs ? MatrixOrder::row_major : matrix_order(given.shape, given.strides), given.shape.size());
      if (role != Role::y) {
        if (packs || dtype != given.dtype) tensors[role] = stage_factor(role, dtype, order);
      } else if (packs || dtype != given.dtype || detours.contains(Detour::epilogue) ||
                 detours.contains(Detour::scaling)) {
        tensors[role] = program_.temporary(widens ? dtype : unwidened_product_type(), given.shape, order);
      }
    }
    if (tensors[Role::y].buffer == Buffer::workspace) return tensors;
    for (const Step& step : epilogue_.chain) {
      if (step.operand == StepOperand::element) tensors[step.role] = epilogue_.operand_of(step);
    }
    return tensors;
  }

  View stage_factor(Role role, DType dtype, const Dims& order) {
    const View given = case_view(problem_, role);
    const std::optional<Quantization>& quantization = epilogue_.quantization;
    if (!quantization || dtype == given.dtype) return program_.stage({given}, dtype, order);
    View copy = program_.temporary(dtype, given.shape, order);
    if (role == Role::x) {
      program_.combine(copy, {{given}}, plus_constant(-static_cast<double>(quantization->x_zero_point)));
    } else {
      Dims channel_steps(given.shape.size());
      channel_steps.back() = 1;
      centre_weights(program_, copy, given, *quantization, channel_steps);
    }
    return copy;
  }

  [[nodiscard]] DType unwidened_product_type() const {
    if (epilogue_.quantization) return DType::i32;
    // A narrow type here would round the result twice, unless all that follows is a copy.
    return epilogue_.scales() || epilogue_.is_fused() ? widened_type(problem_) : dtype_of(problem_, Role::y);
  }

  const Case& problem_;
  Epilogue epilogue_;
  Program program_;
  ByRole<View> tensors_;
  BatchLoop loop_;
  MatmulProblem inner_;
};

std::optional<Detour> next_detour(const MatmulProblem& refused, const Case& problem, const Detours& taken) {
  const auto is_odd = [&](Role role) {
    return !is_like_temporary(case_view(problem, role), all_axes(shape_of(problem, role).size()));
  };
  const auto is_narrow = [&](Role role) { return refused.tensors[role].dtype != widened_type(problem); };
  const std::array<std::pair<Detour, bool>, 6> ladder{{
      {Detour::epilogue, refused.epilogue.is_fused()},
      {Detour::pack_w, is_odd(Role::w)},
      {Detour::pack_x, is_odd(Role::x)},
      {Detour::pack_y, is_odd(Role::y)},
      {Detour::scaling, refused.epilogue.scales()},
      {Detour::widen, std::ranges::any_of(matrices, is_narrow)},
  }};
  return first_new_detour(ladder, taken);
}

}  // namespace

std::optional<Program> lower_empty_matmul(const Case& problem, ForEach for_each) {
  if (operation_count(problem) > 0) return std::nullopt;
  Program program(for_each);
  program.note_detour("empty");
  program.combine(case_view(problem, Role::y), {}, epilogue_of(problem));
  return program;
}

LoweredOffer lower_matmul(const Case& problem, MatmulLibrary& library, ForEach for_each, std::string_view algorithm) {
  return lower_by_detours(
      library, algorithm, necessary_detours(problem),
      [&](const Detours& taken) { return MatmulAssembler(problem, taken, for_each); },
      [&](const MatmulProblem& refused, const Detours& taken) { return next_detour(refused, problem, taken); });
}

}  // namespace kerncheck::lowering
