#include <algorithm>

#include "ops/geometry.hpp"
#include "ops/matmul/family.hpp"
#include "properties/coverage.hpp"
#include "properties/generate/twin.hpp"
#include "properties/matmul/draw_matmul.hpp"
#include "properties/matmul/real_products.hpp"
#include "properties/matmul/strategy.hpp"

namespace kerncheck {
namespace {

constexpr std::array sides{matmul_factor::m, matmul_factor::n, matmul_factor::k};

/// What a product may have beyond its shape, and a level that has it.
constexpr auto product_options =
    std::to_array<std::pair<Factor, int>>({{Factor::alpha, static_cast<int>(ScalarLevel::simple)},
                                           {Factor::beta, static_cast<int>(ScalarLevel::exact)},
                                           {Factor::bias, 1},
                                           {Factor::activation, 1},
                                           {Factor::x_strides, static_cast<int>(StrideLevel::pitched)},
                                           {Factor::offset, 1},
                                           {matmul_factor::y_order, 1},
                                           {Factor::batch, static_cast<int>(SizeLevel::edge)},
                                           {matmul_factor::m, static_cast<int>(SizeLevel::edge)},
                                           {matmul_factor::n, static_cast<int>(SizeLevel::edge)},
                                           {matmul_factor::k, static_cast<int>(SizeLevel::edge)}});

/// Row-major becomes column-major, and the other way round.
template <Attribute Order>
void transpose(Draft& draft, Rng& /*rng*/) {
  draft.remap(Order, [](size_t /*position*/, double old) { return old == 0 ? 1 : 0; });
}

template <Attribute Size>
void lengthen(Draft& draft, Rng& /*rng*/) {
  draft.remap(Size, [](size_t /*position*/, double old) { return old + 1; });
}

struct MatmulDrawing : DrawStrategy {
  std::vector<FactorRow> factors(Op /*op*/) const override {
    using enum FactorGroup;
    return {{Factor::types, types, level_count<TypeLevel>},
            {Factor::rank, even, matmul_rank_levels},
            {Factor::batch, sizes, level_count<SizeLevel>},
            {matmul_factor::m, sizes, level_count<SizeLevel>},
            {matmul_factor::n, sizes, level_count<SizeLevel>},
            {matmul_factor::k, sizes, level_count<SizeLevel>},
            {Factor::long_axis, rare, level_count<MatmulAxis>},
            {Factor::empty, rare, level_count<MatmulAxis>},
            {matmul_factor::shared, geometry, enum_size<SharedFactor>()},
            {matmul_factor::lower_rank, geometry},
            {matmul_factor::x_order, geometry},
            {matmul_factor::w_order, even},
            {matmul_factor::y_order, storage},
            {Factor::alpha, epilogue, level_count<ScalarLevel>},
            {Factor::beta, epilogue, level_count<ScalarLevel>},
            {Factor::bias, epilogue},
            {Factor::activation, epilogue, enum_size<Activation>()},
            {Factor::x_strides, storage, level_count<StrideLevel>},
            {Factor::w_strides, storage, level_count<StrideLevel>},
            {Factor::y_strides, storage, level_count<StrideLevel>},
            {Factor::offset, storage}};
  }

  std::vector<Extension> extensions(Op /*op*/) const override {
    return {Extension::fp8, Extension::epilogue, Extension::quantization};
  }

  Case draw(Chooser& choose) const override {
    Case problem = family_of(choose.request.op).blank(choose.request.op);
    draw_product_dtypes(choose, problem);
    draw_matmul(choose, problem);
    return problem;
  }

  std::vector<Dims> layouts(const Case& problem, Role role) const override {
    return {axes_in_order(order_of(problem, role), shape_of(problem, role).size())};
  }

  std::vector<WorkloadShape> workloads(Op /*op*/) const override { return real_products(); }
  double seconds_for_cover(Op /*op*/) const override { return 6; }
  ClassTable classes(Op /*op*/) const override {
    ClassTable table = matmul_classes();
    table.push_back(extension_classes());
    return table;
  }
  std::vector<WorkloadShape> extremes(Op /*op*/, Rng& rng) const override { return extreme_products(rng); }

  std::vector<FeatureSet> real_variants(Op op, const WorkloadShape& product) const override {
    std::vector<FeatureSet> variants = real_type_variants(op, product.volume());
    variants.emplace_back().set(Factor::types, TypeLevel::f64);
    for (const auto& [factor, level] : product_options) {
      if (std::ranges::count(sides, factor) == 0) variants.emplace_back().set(factor, level);
    }
    for (const Factor factor : {matmul_factor::x_order, matmul_factor::w_order}) variants.emplace_back().set(factor, 1);
    for (const SharedFactor shared : {SharedFactor::w, SharedFactor::x})
      variants.emplace_back().set(matmul_factor::shared, shared);
    return variants;
  }

  FeatureSet draw_variant(Op op, Rng& rng) const override {
    FeatureSet features;
    features.set(Factor::types, draw_real_types(op, rng));
    for (const Factor factor : {matmul_factor::x_order, matmul_factor::w_order})
      features.set(factor, rng.between(0, 1));
    features.set(matmul_factor::shared,
                 rng.one_of({SharedFactor::none, SharedFactor::none, SharedFactor::w, SharedFactor::x}));
    features.set(matmul_factor::lower_rank, features.has(matmul_factor::shared) && rng.percent(60));
    const int64_t share = rng.one_of({0, 20, 50});
    for (const auto& [factor, level] : product_options) features.set(factor, rng.percent(share) ? level : 0);
    for (const Factor factor : sides) {
      if (rng.percent(10)) features.set(factor, SizeLevel::round);
    }
    spread_options(features, rng);
    return features;
  }

  FeatureSet features_of(const WorkloadShape& product, FeatureSet features) const override {
    features.set(Factor::rank, (product.counts[0] > 1 ? 1 : 0) + (product.extents[0] > 1 ? 1 : 0));
    return features;
  }

  std::optional<WorkloadShape> aim_at_layer(FeatureSet& /*features*/, uint64_t /*turn*/, Rng& /*rng*/) const override {
    return std::nullopt;
  }

  std::vector<Attribute> main_sizes(Op /*op*/) const override {
    return {Attribute::m, Attribute::n, Attribute::k, Attribute::batch};
  }

  void aim_at_narrow_kernel(FeatureSet& features, const FeatureSet& varied, Rng& rng) const override {
    features.set(matmul_factor::w_order, varied.level(matmul_factor::w_order));
    if (rng.percent(40)) return;
    for (const Factor factor : sides) features.set(factor, SizeLevel::round);
  }

  std::vector<TwinChange> twin_changes(const Case& problem) const override {
    using enum Attribute;
    return with_extension_twins(
        {transpose<x_order>, transpose<w_order>, transpose<y_order>, take_another<shared_factor>, take_another<bias>,
         take_another<activation>, toggle<alpha, 1>, toggle<beta, 0>, lengthen<m>, lengthen<n>, lengthen<k>},
        problem);
  }

  std::vector<CoverageRow> coverage() const override {
    return {{{"dtype=bf16", "dtype=i8"}, "dtype"},
            {{"complex dtype"}, "complex"},
            {{"odd strides on w", "alpha != 1", "beta != 0", "complex alpha or beta", "bias=true", "activation!=none",
              "x_order=column_major", "w_order=column_major", "y_order=column_major", "equal_ranks=false"}},
            {{"shared_factor=w", "shared_factor=x"}, "shared_factor"},
            {{"m = 1", "m > 31"}, "m"},
            {{"n = 1", "n > 31"}, "n"},
            {{"k = 1", "k > 256"}, "k"}};
  }

  bool rules_out(std::string_view first, std::string_view second) const override {
    const bool has_batch =
        second == "batch > 1" || second.starts_with("shared_factor") || second == "equal_ranks=false";
    return rules_out_complex(first, second) || first == "rank = 1" || (first == "rank = 2" && has_batch);
  }

  std::string_view usual_cases() const override { return "bias=any"; }
  int most_refusals() const override { return 1000; }
  Probe twin_probe() const override { return Probe::exact; }
  bool has_tied_inputs(Op /*op*/) const override { return false; }
};

}  // namespace

const DrawStrategy& matmul_drawing = MatmulDrawing();

}  // namespace kerncheck
