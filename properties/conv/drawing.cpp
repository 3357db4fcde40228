#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/conv/draw_conv.hpp"
#include "properties/conv/strategy.hpp"
#include "properties/coverage.hpp"
#include "properties/generate/twin.hpp"

namespace kerncheck {
namespace {

DTypes wished_conv_dtypes(Chooser& choose) {
  using enum DType;
  const auto uniform = [](DType dtype) { return DTypes{dtype, dtype, dtype}; };
  switch (choose.features.level<TypeLevel>(Factor::types)) {
    case TypeLevel::f32: return uniform(f32);
    case TypeLevel::f64: return uniform(f64);
    case TypeLevel::f16: return uniform(f16);
    case TypeLevel::c64: return uniform(c64);
    case TypeLevel::c128: return uniform(c128);
    case TypeLevel::bf16: return uniform(bf16);
    case TypeLevel::c32: return uniform(c32);
    case TypeLevel::i8: return uniform(i8);
    case TypeLevel::quantized: return {choose.one_of({u8, i8}), i8, choose.one_of({i32, i32, f32, i8, u8})};
    case TypeLevel::widening: {
      const DType narrow = choose.one_of({f16, bf16});
      return {choose.percent(75) ? narrow : u8, narrow, f32};
    }
    case TypeLevel::real_by_complex: {
      const DType complex = choose.one_of({c64, c64, c128});
      const DType real = real_type(complex);
      return choose.one_of<DTypes>({{real, complex, complex},
                                    {complex, real, complex},
                                    {real, complex, complex},
                                    {complex, real, complex},
                                    {real, real, complex}});
    }
    case TypeLevel::mixed: break;
  }
  DTypes types{any_dtype(choose), any_dtype(choose), any_dtype(choose)};
  if (is_complex(types[0]) || is_complex(types[1])) types[2] = with_precision(c64, types[2]);
  return types;
}

/// What the features say of scalars, strides and the like stays.
void fit_to_layer(FeatureSet& features, const Layer& layer, Rng& rng) {
  const int64_t rank = rng.percent(70) ? 2 : 1 + features.level(Factor::rank);
  features.set(Factor::rank, std::min(rank, layer.most_rank) - 1);
  features.set(Factor::groups, layer.kind == LayerKind::depthwise ? GroupLevel::depthwise
                               : layer.kind == LayerKind::grouped ? GroupLevel::several
                                                                  : GroupLevel::one);
  features.set(Factor::batch, SizeLevel::small);
  features.set(Factor::sizes, SizeLevel::small);
  features.set(Factor::empty, EmptyLevel::none);
  features.set(Factor::padding, PaddingLevel::symmetric);
  for (const Factor factor : {Factor::channels, Factor::filters})
    features.set(factor, rng.percent(85) ? SizeLevel::round : SizeLevel::edge);
}

void shift_padding(Draft& draft, Rng& /*rng*/) {
  Conv& conv = draft.problem.conv();
  ConvAxis& axis = conv.axes.back();
  const int64_t shift = axis.low > axis.high ? -1 : 1;
  conv.padding_rule.reset();
  axis.low += shift;
  axis.high -= shift;
}

void change_conv_direction(Draft& draft, Rng& rng) {
  draft.is_void = draft.problem.op == Op::conv_transpose;
  draft.problem.op = rng.one_of({Op::conv_forward, Op::conv_backward_data, Op::conv_backward_filter});
}

bool is_kernel_wider_than_input(const Case& problem) {
  const Conv& conv = problem.conv();
  return std::ranges::any_of(all_axes(conv.axes.size()),
                             [&](int64_t i) { return conv.axes[i].span(conv.w_shape[2 + i]) > conv.x_shape[2 + i]; });
}

bool is_padding_wider_than_kernel(const Case& problem) {
  const Conv& conv = problem.conv();
  return std::ranges::any_of(all_axes(conv.axes.size()), [&](int64_t i) {
    return std::max(conv.axes[i].low, conv.axes[i].high) >= conv.axes[i].span(conv.w_shape[2 + i]);
  });
}

struct ConvDrawing : DrawStrategy {
  std::map<Factor, std::vector<int>> weights(Op op) const override {
    using enum Factor;
    const std::vector<int> strides{60, 11, 5, 6, 7, 6, 5};
    std::map<Factor, std::vector<int>> rows{{types, {34, 11, 7, 3, 10, 7, 7, 1, 2, 6, 3, 9}},
                                            {rank, {36, 48, 16}},
                                            {batch, {91, 4, 4, 1}},
                                            {channels, {70, 15, 13, 2}},
                                            {filters, {72, 14, 12, 2}},
                                            {sizes, {76, 9, 13, 2}},
                                            {taps, {50, 22, 22, 6}},
                                            {layout, {58, 42}},
                                            {mode, {66, 34}},
                                            {empty, {188, 5, 3, 3, 1}},
                                            {stride, {45, 55}},
                                            {dilation, {62, 38}},
                                            {padding, {26, 21, 17, 12, 3, 8, 13}},
                                            {groups, {60, 23, 17}},
                                            {alpha, {50, 10, 20, 8, 12}},
                                            {beta, {35, 25, 22, 7, 11}},
                                            {x_strides, strides},
                                            {w_strides, strides},
                                            {y_strides, strides},
                                            {offset, {55, 45}}};
    if (op == Op::conv_transpose) rows[output_padding] = {55, 45};
    if (output_role(op) == Role::y) rows.insert({{bias, {50, 50}}, {activation, {56, 24, 10, 10}}});
    return rows;
  }

  Case draw(Chooser& choose) const override {
    Case problem = family_of(choose.request.op).blank(choose.request.op);
    draw_dtypes(choose, problem, wished_conv_dtypes, [](const DTypes& types, Op /*op*/) {
      return is_complex(types[2]) || (!is_complex(types[0]) && !is_complex(types[1]));
    });
    draw_conv(choose, problem);
    return problem;
  }

  std::vector<Dims> layouts(const Case& problem, Role role) const override {
    if (role == Role::bias) return {all_axes(1)};
    const Conv& conv = problem.conv();
    const Layout other = conv.layout == Layout::channels_last ? Layout::channels_first : Layout::channels_last;
    return {layout_order(conv.layout, conv.x_shape.size()), layout_order(other, conv.x_shape.size())};
  }

  std::vector<LongAxis> long_axes(Op /*op*/, Rng& rng) const override {
    std::vector<LongAxis> axes;
    for (const Attribute attribute : {Attribute::batch, Attribute::channels, Attribute::filters, Attribute::groups}) {
      // A multiple of 64, for kernels that take only round counts.
      axes.push_back({attribute, past_16_bits(rng) / 64 * 64});
    }
    for (int64_t rank = 1; rank <= static_cast<int64_t>(max_spatial_rank); ++rank) {
      for (int64_t position = 0; position < rank; ++position)
        axes.push_back({Attribute::size, past_16_bits(rng), rank, position});
    }
    // An index into the whole image or volume passes 16 bits where that of no axis does.
    axes.push_back({Attribute::size, rng.between(260, 270), 2, LongAxis::every_position});
    axes.push_back({Attribute::size, rng.between(41, 42), 3, LongAxis::every_position});
    return axes;
  }

  void aim_at_layer(DrawRequest& request, uint64_t turn, bool favours_fast_paths, Rng& rng) const override {
    FeatureSet& features = request.features;
    request.layer = turn;
    fit_to_layer(features, layer_at(turn), rng);
    if (!favours_fast_paths) return;
    // Towards what vectorised kernels are written for, and the alignment that they assume.
    using enum TypeLevel;
    if (rng.percent(50)) features.set(Factor::types, rng.one_of({f16, f16, f16, bf16, bf16, quantized}));
    if (rng.percent(25)) features.set(Factor::layout, Layout::channels_last);
    if (rng.percent(20)) features.set(Factor::offset, 1);
  }

  void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& varied, Rng& rng) const override {
    for (const Factor factor : {Factor::layout, Factor::taps}) features.set(factor, varied.level(factor));
    if (rng.percent(40)) return;
    for (const Factor factor : {Factor::channels, Factor::filters}) features.set(factor, SizeLevel::round);
    if (rng.percent(30)) features.set(Factor::sizes, SizeLevel::round);
  }

  std::vector<TwinChange> twin_changes() const override {
    using enum Attribute;
    return {take_another<mode>, take_another<layout>, take_another<bias>,   take_another<activation>,
            toggle<alpha, 1>,   toggle<beta, 0>,      toggle<stride, 1>,    toggle<dilation, 1>,
            toggle<padding, 0>, shift_padding,        change_conv_direction};
  }

  std::vector<CoverageRow> coverage() const override {
    return {{{"dtype=bf16", "dtype=i8"}, "dtype"},
            {{"complex dtype"}, "complex"},
            {{"odd strides on w", "layout=channels_last", "mode=convolution", "alpha != 1", "beta != 0",
              "complex alpha or beta", "stride > 1", "dilation > 1", "groups > 1", "size > 31", "filters > 31",
              "padding < 0", "symmetric_padding=false", "named_padding=same"}},
            {{"bias=true", "activation!=none"}, "", [](Op op) { return output_role(op) == Role::y; }},
            {{"output_padding > 0"}, "", [](Op op) { return op == Op::conv_transpose; }},
            {{"channels = 1", "channels > 31"}, "channels"},
            {{"taps = 1", "taps > 5"}, "taps"},
            {.features = {"kernel wider than input"}, .holds = is_kernel_wider_than_input},
            {.features = {"padding wider than kernel"}, .holds = is_padding_wider_than_kernel},
            {.features = {"sum of over 256 terms"},
             .holds = [](const Case& problem) { return longest_sum(problem) > 256; }}};
  }

  bool rules_out(std::string_view first, std::string_view second) const override {
    const bool is_real = first == "activation!=none" || (first.starts_with("dtype=") && first != "dtype=mixed");
    return (is_real && second.starts_with("complex")) || (first == "groups > 1" && second == "channels = 1") ||
           (first == "named_padding=same" && second == "padding wider than kernel");
  }

  std::string_view usual_cases() const override {
    return "channels<=16, filters<=16, taps<=5, stride<=3, dilation<=2, padding>=0, padding<=3, "
           "symmetric_padding=true, output_padding=any, groups=any, bias=any";
  }

  int most_refusals() const override { return 2000; }
  Probe twin_probe() const override { return Probe::exact; }
  bool has_tied_inputs(Op /*op*/) const override { return false; }
};

}  // namespace

const Layer& layer_at(uint64_t turn) {
  using enum LayerKind;
  // Kind, taps, stride, padding, dilation, most rank. The commonest come more than once.
  static const std::vector<Layer> layers{
      {dense, 3, 1, 1},       {first, 7, 2, 3, 1, 2},     {depthwise, 3, 1, 1},     {dense, 1, 1, 0},
      {dense, 3, 2, 1},       {depthwise, 5, 2, 2, 1, 2}, {first, 3, 2, 1},         {dense, 3, 1, 0},
      {dense, 2, 2, 0},       {depthwise, 3, 2, 1},       {dense, 1, 2, 0},         {first, 11, 4, 2, 1, 2},
      {dense, 3, 1, 2, 2},    {grouped, 3, 1, 1},         {dense, 2, 1, 0, 256, 1}, {dense, 3, 1, 1},
      {dense, 4, 2, 1, 1, 2}, {depthwise, 5, 1, 2, 1, 2}, {first, 16, 16, 0, 1, 2}, {dense, 5, 1, 2, 1, 2},
      {dense, 1, 1, 0},       {depthwise, 7, 1, 3, 1, 2}, {dense, 3, 1, 12, 12, 2}, {first, 400, 160, 200, 1, 1},
      {dense, 3, 1, 1},       {first, 3, 1, 1},           {first, 7, 2, 3, 1, 2},
  };
  return layers[turn % layers.size()];
}

const DrawStrategy& conv_drawing = ConvDrawing();

}  // namespace kerncheck
