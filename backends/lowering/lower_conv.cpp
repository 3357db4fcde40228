#include "backends/lowering/lower.hpp"

#include <algorithm>

#include "backends/lowering/complex_product.hpp"
#include "backends/lowering/detours.hpp"
#include "backends/lowering/padding.hpp"
#include "ops/conv/family.hpp"
#include "ops/geometry.hpp"

namespace kerncheck::lowering {
namespace {

ConvProblem as_filter_gradient_on_ones(const Case& problem) {
  const View y = case_view(problem, Role::y);
  View ones{.dtype = real_type(y.dtype), .shape = y.shape};
  ones.shape[1] = 1;
  ones.strides = packed_strides(ones.shape, layout_order(problem.conv().layout, y.shape.size()));
  View filters = case_view(problem, Role::bias);
  filters.shape.resize(y.shape.size(), 1);
  filters.strides.resize(y.shape.size(), 1);
  return {.op = Op::conv_backward_filter,
          .tensors = {{ones, filters, y}},
          .axes = ConvAxes(y.shape.size() - 2),
          .epilogue = epilogue_of(problem),
          .is_bias_gradient = true};
}

bool is_padded(const ConvAxis& axis) { return axis.low != 0 || axis.high != 0; }

/// The case as one of a library's three directions, still with its own tensors, complex or not.
ConvProblem as_library_direction(const Case& problem) {
  if (problem.op == Op::conv_backward_bias) return as_filter_gradient_on_ones(problem);
  const Conv& conv = problem.conv();
  ConvProblem direct{.op = problem.op, .axes = conv.axes, .groups = conv.groups, .mode = conv.mode};
  for (const Role role : {Role::x, Role::w, Role::y}) direct.tensors[role] = case_view(problem, role);
  direct.epilogue = epilogue_of(problem);
  if (problem.op == Op::conv_transpose) {
    // It is the data gradient of the convolution from y to x.
    direct.op = Op::conv_backward_data;
    std::swap(direct.tensors[Role::x], direct.tensors[Role::y]);
    drop_output_padding(direct.axes);
  }
  return direct;
}

View with_taps_reversed(View filter) {
  for (size_t axis = 2; axis < filter.shape.size(); ++axis) filter = filter.reversed(axis);
  return filter;
}

/// The memory order of each tensor's copies: the case's own, unless a complex product can gain from another.
ByRole<Dims> staging_orders(const Case& problem, const ConvProblem& given, const ConvLibrary& library) {
  // A smaller product would not repay the kernels that a library generates for its fastest layout.
  constexpr double least_operations = 1e7;
  const Layout own = problem.conv().layout;
  const bool is_free =
      is_complex(given.tensors[output_role(given.op)].dtype) && operation_count(problem) >= least_operations;
  const size_t rank = problem.conv().x_shape.size();
  ByRole<Dims> orders;
  orders[Role::w] = layout_order(own, rank);
  orders[Role::x] = orders[Role::y] = layout_order(is_free ? library.fastest_layout(given).value_or(own) : own, rank);
  return orders;
}

/// Writes the steps around the library's calls, for one set of detours.
class ConvAssembler {
 public:
  ConvAssembler(const Case& problem, const ConvProblem& given, const Detours& detours, const ByRole<Dims>& orders,
                bool has_bias_gradient, ForEach for_each)
      : given_(given),
        inner_(given),
        orders_(orders),
        padding_{given.axes, problem.conv().padding_mode},
        working_type_(working_type(problem)),
        widens_(detours.contains(Detour::widen)),
        flips_(detours.contains(Detour::flip)),
        pads_(detours.contains(Detour::pad)),
        program_(for_each) {
    const auto [first, second] = factor_roles(given.op);
    const bool conjugates = problem.op == Op::conv_backward_data || problem.op == Op::conv_backward_filter;
    const std::vector<RealProduct> products =
        real_products(is_complex(given.tensors[first].dtype), is_complex(given.tensors[second].dtype), conjugates);
    if (given.is_bias_gradient && !has_bias_gradient) program_.note_detour("ones");
    note_route(products.size(), detours);

    const Role output = output_role(given.op);
    separates_output_ =
        detours.contains(Detour::epilogue) || detours.contains(Detour::scaling) || is_staged(output, detours);
    // Factors that two products share are staged once.
    for (const RealProduct& product : products) {
      ByRole<View> call = given.tensors;
      const bool follows = !calls_.empty();
      if (is_staged(first, detours))
        call[first] = follows && !product.first ? calls_[0][first] : stage_factor(first, product.first);
      if (is_staged(second, detours))
        call[second] = follows && !product.second ? calls_[0][second] : stage_factor(second, product.second);
      if (separates_output_) call[output] = product_temporary(output);
      terms_.push_back({call[output], product.contribution});
      calls_.push_back(std::move(call));
    }

    inner_.tensors = calls_.front();
    if (separates_output_) inner_.epilogue = widens_ ? Epilogue{} : zero_points_of(given.epilogue);
    if (flips_) inner_.mode = Mode::cross_correlation;
    for (ConvAxis& axis : inner_.axes) {
      if (pads_) axis.low = axis.high = 0;
    }
  }

  /// What the library must compute. All the calls of a complex product have this one form.
  [[nodiscard]] const ConvProblem& inner() const { return inner_; }
  [[nodiscard]] bool requantizes() const { return separates_output_ && given_.epilogue.quantization; }

  [[nodiscard]] Program finish(const std::shared_ptr<const LibraryKernel>& kernel) const {
    Program program = program_;
    const View scratch = program.scratch(kernel->workspace_bytes);
    for (const ByRole<View>& call : calls_) {
      program.add([kernel, call, scratch, epilogue = inner_.epilogue](const Bindings& bindings) {
        LibraryArguments arguments{epilogue.addresses(bindings), bindings.address(scratch), bindings.stream};
        for (const Role role : {Role::x, Role::w, Role::y}) arguments.data[role] = bindings.address(call[role]);
        kernel->run(arguments);
      });
    }
    if (!separates_output_) return program;

    // Only the products are flipped and cropped. The old output stays as it is.
    const Role output = output_role(given_.op);
    std::vector<Term> terms = terms_;
    for (Term& term : terms) {
      if (output == Role::w && flips_) term.source = with_taps_reversed(term.source);
      if (output == Role::x && pads_) term.source = folded_gradient(program, term.source, padding_, orders_[Role::x]);
    }
    program.combine(given_.tensors[output], terms, given_.epilogue);
    return program;
  }

 private:
  [[nodiscard]] bool is_staged(Role role, const Detours& detours) const {
    return widens_ || detours.contains(pack_detour(role)) || (role == Role::w && flips_) ||
           (role == Role::x && (pads_ || given_.is_bias_gradient));
  }

  void note_route(size_t product_count, const Detours& detours) {
    if (product_count > 1) program_.note_detour(product_count == 3 ? "gauss" : "split");
    for (const Detour detour : detours) {
      if (detour != Detour::widen || product_count == 1) program_.note_detour(route_word(detour));
    }
  }

  View stage_factor(Role role, const std::optional<Weight>& part) {
    Term term{given_.tensors[role], part.value_or(Weight{})};
    const DType dtype = widens_ ? working_type_ : term.source.dtype;
    if (role == Role::w && flips_) term.source = with_taps_reversed(term.source);
    const std::optional<Quantization>& quantization = given_.epilogue.quantization;
    // In a conv_transpose, the case's x is the library's y.
    const double zero_point = quantization && role != Role::w ? static_cast<double>(quantization->x_zero_point) : 0;
    const double shift = widens_ ? -zero_point : 0;
    if (role == Role::x && pads_)
      return padded_copy(program_, term, padding_, dtype, orders_[role], shift, zero_point + shift);
    const bool is_ones = role == Role::x && given_.is_bias_gradient;
    if (!is_ones && !part && term.source.dtype == dtype && is_like_temporary(term.source, orders_[role]))
      return term.source;
    View copy = program_.temporary(dtype, term.source.shape, orders_[role]);
    if (is_ones) {
      program_.combine(copy, {}, plus_constant(1));
    } else if (role == Role::w && quantization && widens_) {
      centre_filters(copy, term.source, *quantization);
    } else {
      program_.combine(copy, {term}, plus_constant(shift));
    }
    return copy;
  }

  void centre_filters(const View& copy, const View& w, const Quantization& quantization) {
    const View grouped = w.split_first_axis(given_.groups);
    // The filters of a conv_transpose run along the second axis of each group.
    const size_t filter_axis = given_.op == Op::conv_forward ? 1 : 2;
    Dims channel_steps(grouped.shape.size());
    channel_steps[0] = grouped.shape[filter_axis];
    channel_steps[filter_axis] = 1;
    centre_weights(program_, copy.split_first_axis(given_.groups), grouped, quantization, channel_steps);
  }

  [[nodiscard]] DType product_type(Role output) const {
    if (widens_) return working_type_;
    if (given_.epilogue.quantization) return DType::i32;
    // A narrow type here would round the result twice, unless all that follows is a copy.
    const bool folds = output == Role::x && pads_ && padding_.mode != PaddingMode::zeros;
    return folds || given_.epilogue.scales() || given_.epilogue.is_fused() ? working_type_
                                                                           : given_.tensors[output].dtype;
  }

  View product_temporary(Role output) {
    const Dims& shape = given_.tensors[output].shape;
    return program_.temporary(product_type(output), output == Role::x && pads_ ? padding_.applied_to(shape) : shape,
                              orders_[output]);
  }

  const ConvProblem& given_;
  ConvProblem inner_;
  const ByRole<Dims>& orders_;
  Padding padding_;
  DType working_type_;
  bool widens_;
  bool flips_;
  bool pads_;
  bool separates_output_ = false;
  Program program_;
  std::vector<ByRole<View>> calls_;
  std::vector<Term> terms_;
};

/// The cheapest detour that would change what the library is asked.
std::optional<Detour> next_detour(const ConvProblem& refused, const Case& problem, const ByRole<Dims>& orders,
                                  const Detours& taken) {
  const auto is_odd = [&](Role role) { return !is_like_temporary(refused.tensors[role], orders[role]); };
  const auto is_narrow = [&](Role role) { return refused.tensors[role].dtype != working_type(problem); };
  const std::array<std::pair<Detour, bool>, 8> ladder{{
      {Detour::epilogue, refused.epilogue.is_fused()},
      {Detour::pack_w, is_odd(Role::w)},
      {Detour::pack_x, is_odd(Role::x)},
      {Detour::pack_y, is_odd(Role::y)},
      {Detour::pad, std::ranges::any_of(refused.axes, is_padded)},
      {Detour::flip, refused.mode == Mode::convolution},
      {Detour::scaling, refused.epilogue.scales()},
      {Detour::widen, is_narrow(Role::x) || is_narrow(Role::w) || is_narrow(Role::y)},
  }};
  return first_new_detour(ladder, taken);
}

}  // namespace

DType working_type(const Case& problem) {
  // The bias is added later, in f64.
  if (!std::holds_alternative<Fft>(problem.parameters) && problem.epilogue().quantization)
    return largest_quantized_sum(problem) <= std::ldexp(1, precision_bits(DType::f32)) ? DType::f32 : DType::f64;
  const auto is_wide = [&](Role role) { return precision_bits(dtype_of(problem, role)) > precision_bits(DType::f32); };
  return std::ranges::any_of(roles_of(problem), is_wide) ? DType::f64 : DType::f32;
}

std::optional<Program> lower_empty_conv(const Case& problem, ForEach for_each) {
  const auto is_empty = [&](Role role) { return element_count(shape_of(problem, role)) == 0; };
  if (std::ranges::none_of(roles_of(problem), is_empty)) return std::nullopt;
  const ConvProblem given = as_library_direction(problem);
  Program program(for_each);
  program.note_detour("empty");
  program.combine(given.tensors[output_role(given.op)], {}, given.epilogue);
  return program;
}

LoweredOffer lower_conv(const Case& problem, ConvLibrary& library, ForEach for_each, std::string_view algorithm) {
  const ConvProblem given = as_library_direction(problem);
  const ByRole<Dims> orders = staging_orders(problem, given, library);
  Detours detours = necessary_detours(problem);
  // No library pads with anything but zeros.
  if (problem.conv().padding_mode != PaddingMode::zeros && std::ranges::any_of(given.axes, is_padded))
    detours.insert(Detour::pad);
  if (is_complex(dtype_of(problem, output_role(problem.op)))) detours.insert(Detour::widen);
  return lower_by_detours(
      library, algorithm, detours,
      [&](const Detours& taken) {
        return ConvAssembler(problem, given, taken, orders, library.has_bias_gradient(), for_each);
      },
      [&](const ConvProblem& refused, const Detours& taken) { return next_detour(refused, problem, orders, taken); });
}

}  // namespace kerncheck::lowering
