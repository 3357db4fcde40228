#include <algorithm>

#include "ops/geometry.hpp"
#include "ops/product/family.hpp"
#include "properties/conv/draw_conv.hpp"
#include "properties/conv/real_layers.hpp"
#include "properties/conv/strategy.hpp"
#include "properties/coverage.hpp"
#include "properties/generate/twin.hpp"

namespace kerncheck {
namespace {

/// What a layer may have beyond its shape, and a level that has it.
constexpr auto layer_options =
    std::to_array<std::pair<Factor, int>>({{Factor::alpha, static_cast<int>(ScalarLevel::simple)},
                                           {Factor::beta, static_cast<int>(ScalarLevel::exact)},
                                           {conv_factor::mode, 1},
                                           {Factor::bias, 1},
                                           {Factor::activation, 1},
                                           {Factor::x_strides, static_cast<int>(StrideLevel::pitched)},
                                           {Factor::offset, 1},
                                           {conv_factor::channels, static_cast<int>(SizeLevel::edge)},
                                           {conv_factor::filters, static_cast<int>(SizeLevel::edge)}});

TapLevel tap_level(const Dims& taps) {
  const auto [fewest, most] = std::ranges::minmax(taps);
  if (fewest == most && (most == 1 || most == 3)) return most == 1 ? TapLevel::one : TapLevel::three;
  return most <= most_small_taps ? TapLevel::small : TapLevel::wide;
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
  std::vector<FactorRow> factors(Op op) const override {
    using enum FactorGroup;
    std::vector<FactorRow> rows{{Factor::types, types, level_count<TypeLevel>},
                                {Factor::rank, even, max_spatial_rank},
                                {conv_factor::layout, even},
                                {Factor::batch, sizes, level_count<SizeLevel>},
                                {conv_factor::channels, sizes, level_count<SizeLevel>},
                                {conv_factor::filters, sizes, level_count<SizeLevel>},
                                {conv_factor::sizes, sizes, level_count<SizeLevel>},
                                {Factor::long_axis, rare, level_count<LongLevel>},
                                {Factor::empty, rare, level_count<EmptyLevel>},
                                {conv_factor::taps, geometry, level_count<TapLevel>},
                                {conv_factor::stride, geometry},
                                {conv_factor::dilation, geometry},
                                {conv_factor::padding, even, level_count<PaddingLevel>},
                                {conv_factor::groups, geometry, level_count<GroupLevel>},
                                {conv_factor::mode, epilogue},
                                {Factor::alpha, epilogue, level_count<ScalarLevel>},
                                {Factor::beta, epilogue, level_count<ScalarLevel>},
                                {Factor::x_strides, storage, level_count<StrideLevel>},
                                {Factor::w_strides, storage, level_count<StrideLevel>},
                                {Factor::y_strides, storage, level_count<StrideLevel>},
                                {Factor::offset, storage}};
    if (op == Op::conv_transpose) rows.push_back({conv_factor::output_padding, geometry});
    if (output_role(op) == Role::y)
      rows.insert(rows.end(), {{Factor::bias, epilogue}, {Factor::activation, epilogue, enum_size<Activation>()}});
    return rows;
  }

  std::vector<Extension> extensions(Op op) const override {
    using enum Extension;
    if (op == Op::conv_backward_bias) return {fp8};
    if (op == Op::conv_transpose) return {fp8, epilogue, quantization};
    return op == Op::conv_forward ? std::vector{fp8, padding_mode, epilogue, quantization}
                                  : std::vector{fp8, padding_mode};
  }

  Case draw(Chooser& choose) const override {
    Case problem = family_of(choose.request.op).blank(choose.request.op);
    draw_product_dtypes(choose, problem);
    draw_conv(choose, problem);
    if (problem.op == Op::conv_backward_bias) mend_epilogue(problem);
    return problem;
  }

  std::vector<Dims> layouts(const Case& problem, Role /*role*/) const override {
    const Conv& conv = problem.conv();
    const Layout other = conv.layout == Layout::channels_last ? Layout::channels_first : Layout::channels_last;
    return {layout_order(conv.layout, conv.x_shape.size()), layout_order(other, conv.x_shape.size())};
  }

  std::vector<WorkloadShape> workloads(Op op) const override { return real_layers(op); }
  double seconds_for_cover(Op op) const override { return op == Op::conv_backward_bias ? 3 : 5; }
  ClassTable classes(Op op) const override {
    ClassTable table = op == Op::conv_backward_bias ? bias_gradient_classes() : conv_classes();
    table.push_back(extension_classes());
    return table;
  }
  std::vector<WorkloadShape> extremes(Op /*op*/, Rng& rng) const override { return extreme_layers(rng); }

  std::vector<FeatureSet> real_variants(Op op, const WorkloadShape& layer) const override {
    std::vector<FeatureSet> variants = real_type_variants(op, layer.volume());
    variants[0].set(conv_factor::layout, Layout::channels_last);
    // A pruned network has any counts.
    for (const Factor factor : {conv_factor::channels, conv_factor::filters}) variants[0].set(factor, SizeLevel::edge);
    return variants;
  }

  FeatureSet draw_variant(Op op, Rng& rng) const override {
    FeatureSet features;
    features.set(Factor::types, draw_real_types(op, rng));
    features.set(conv_factor::layout, rng.between(0, 1));
    features.set(conv_factor::output_padding, rng.between(0, 1));
    const int64_t share = rng.one_of({0, 20, 50});
    for (const auto& [factor, level] : layer_options) features.set(factor, rng.percent(share) ? level : 0);
    for (const Factor factor : {Factor::batch, conv_factor::sizes})
      features.set(factor, rng.percent(25) ? SizeLevel::edge : SizeLevel::small);
    spread_options(features, rng);
    return features;
  }

  FeatureSet features_of(const WorkloadShape& layer, FeatureSet features) const override {
    const Window& window = layer.window;
    constexpr std::array paddings{PaddingLevel::none, PaddingLevel::symmetric, PaddingLevel::asymmetric};
    const GroupLevel grouped = layer.counts[2] == 1 ? GroupLevel::depthwise : GroupLevel::several;
    features.set(Factor::rank, layer.extents.size() - 1);
    features.set(conv_factor::groups, layer.counts[1] == 1 ? GroupLevel::one : grouped);
    features.set(conv_factor::taps, tap_level(window.taps));
    features.set(conv_factor::stride, window.stride > 1);
    features.set(conv_factor::dilation, window.dilation > 1);
    features.set(conv_factor::padding, paddings[static_cast<size_t>(window.padding)]);
    return features;
  }

  /// What the features say of dtypes, scalars, strides and the like stays.
  std::optional<WorkloadShape> aim_at_layer(FeatureSet& features, uint64_t turn, Rng& rng) const override {
    const WorkloadShape& layer = distinct_layers()[turn % distinct_layers().size()];
    features = features_of(layer, features);
    for (const Factor factor : {Factor::batch, conv_factor::sizes, Factor::long_axis, Factor::empty})
      features.set(factor, 0);
    for (const Factor factor : {conv_factor::channels, conv_factor::filters})
      features.set(factor, rng.percent(85) ? SizeLevel::round : SizeLevel::edge);
    return layer;
  }

  std::vector<Attribute> main_sizes(Op conv_op) const override {
    using enum Attribute;
    // It touches neither x nor w, so their channels and taps prove nothing.
    if (conv_op == Op::conv_backward_bias) return {batch, filters, size, terms};
    return {batch, filters, channels, size, taps, terms};
  }

  void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& varied, Rng& rng) const override {
    for (const Factor factor : {conv_factor::layout, conv_factor::taps}) features.set(factor, varied.level(factor));
    if (rng.percent(40)) return;
    for (const Factor factor : {conv_factor::channels, conv_factor::filters}) features.set(factor, SizeLevel::round);
    if (rng.percent(30)) features.set(conv_factor::sizes, SizeLevel::round);
  }

  std::vector<TwinChange> twin_changes(const Case& problem) const override {
    using enum Attribute;
    std::vector<TwinChange> changes{
        take_another<mode>, take_another<layout>, take_another<bias>,   take_another<activation>,
        toggle<alpha, 1>,   toggle<beta, 0>,      toggle<stride, 1>,    toggle<dilation, 1>,
        toggle<padding, 0>, shift_padding,        change_conv_direction};
    if (problem.conv().padding_mode != PaddingMode::zeros) changes.insert(changes.end(), 4, take_another<padding_mode>);
    return with_extension_twins(std::move(changes), problem);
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
    const bool is_of_factors = second == "dtype=mixed" || second == "odd strides on x" || second == "odd strides on w";
    if (first == "op=conv_backward_bias" && is_of_factors) return true;
    return rules_out_complex(first, second) || (first == "groups > 1" && second == "channels = 1") ||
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

const DrawStrategy& conv_drawing = ConvDrawing();

}  // namespace kerncheck
