#include <algorithm>

#include "ops/geometry.hpp"
#include "properties/conv/strategy.hpp"
#include "properties/product/shrinking.hpp"

namespace kerncheck {
namespace {

/// Moves the extent of one attribute into another. A fault in a long sum then shrinks to one case, whichever axes made
/// the sum long. Not for the smallest extents, where a fault in one axis would turn into another fault in the other.
void add_transfers(std::vector<Edit>& edits, const Case& problem) {
  using enum Attribute;
  const Dims& shape = problem.conv().x_shape;
  const int64_t area = shape.back() * shape[shape.size() - 2];
  if (const size_t last = rank_of(problem) - 1; last > 0 && area >= 4) {
    edits.push_back(both(setting_at(size, last, area), [=](Draft& draft) { draft.drop_axis(last - 1); }));
  }
  for (const auto& [from, to] : {std::pair{taps, channels},
                                 {taps, filters},
                                 {batch, size},
                                 {batch, filters},
                                 {size, filters},
                                 {size, channels},
                                 {filters, channels}}) {
    const Numbers sources = values_of(from, problem);
    const Numbers targets = values_of(to, problem);
    for (size_t position = 0; position < sources.size(); ++position) {
      const auto product = static_cast<int64_t>(sources[position] * targets.back());
      if (sources[position] < 2 || product < 4 || (from == filters && targets[0] < 2)) continue;
      edits.push_back(both(setting_at(from, position, 1), setting_at(to, targets.size() - 1, product)));
    }
  }
}

/// Each group stays as it is.
void set_group_count(Draft& draft, int64_t groups) {
  Conv& conv = draft.problem.conv();
  for (int64_t* count : {&conv.x_shape[1], conv.w_shape.data()}) *count = *count / conv.groups * groups;
  conv.groups = groups;
}

/// Sizes that can only shrink together.
void add_joint_conv_edits(std::vector<Edit>& edits, const Case& problem) {
  using enum Attribute;
  const Conv& conv = problem.conv();
  for (const int64_t fewer : sizes_below(conv.groups, 1))
    edits.emplace_back([=](Draft& draft) { set_group_count(draft, fewer); });
  for (const Attribute attribute : {channels, filters}) {
    const auto count = static_cast<int64_t>(values_of(attribute, problem)[0]);
    if (count == 0) edits.push_back(setting_at(attribute, 0, conv.groups));
    for (const int64_t each : sizes_below(count / conv.groups, 1))
      edits.push_back(setting_at(attribute, 0, each * conv.groups));
  }
  if (conv.x_shape[1] == filter_count(problem)) {
    for (const int64_t count : sizes_below(conv.x_shape[1], 1))
      edits.push_back(both(setting_at(channels, 0, count), setting_at(filters, 0, count)));
  }
  const size_t axis_total = conv.axes.size();
  for (const Attribute attribute : {taps, size, stride, dilation, padding}) {
    for (const double value : {1, 2, 3}) edits.push_back(setting(attribute, value));
  }
  for (size_t i = 0; i < axis_total; ++i) {
    const ConvAxis& axis = conv.axes[i];
    // The input grows back to the least that fits.
    const Edit least_input = setting_at(size, i, 1);
    for (const int64_t fewer : sizes_below(conv.w_shape[2 + i], 1))
      edits.push_back(both(setting_at(taps, i, fewer), least_input));
    for (const int64_t smaller : sizes_below(axis.stride, 1)) {
      edits.push_back(both(setting_at(stride, i, smaller),
                           setting_at(output_padding, i, std::min(axis.output_padding, smaller - 1))));
      edits.push_back(
          both(setting_at(stride, i, smaller), setting_at(size, i, std::max<int64_t>(1, conv.x_shape[2 + i] - 1))));
    }
    for (const auto& [low, high] :
         {std::pair{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}, {1, 1}, {-1, 1}, {0, 2}, {2, 0}}) {
      edits.push_back(both(setting_at(padding, i, low), setting_at(padding, axis_total + i, high)));
    }
  }
}

struct ConvShrinking : ShrinkStrategy {
  using enum Attribute;

  double complexity(const Case& problem) const override {
    const Conv& conv = problem.conv();
    double cost = size_cost(conv.x_shape[0], 1.3) + size_cost(conv.x_shape[1], 1) +
                  size_cost(filter_count(problem), 1.1) + amount_cost(conv.groups - 1);
    for (size_t i = 0; i < conv.axes.size(); ++i) {
      const ConvAxis& axis = conv.axes[i];
      cost += size_cost(conv.x_shape[2 + i], 1.2) + size_cost(conv.w_shape[2 + i], 1.4) + amount_cost(axis.stride - 1) +
              amount_cost(axis.dilation - 1) + amount_cost(axis.output_padding) +
              amount_cost(axis.low, axis.low < 0 ? 3.5 : 1.5) + amount_cost(axis.high, axis.high < 0 ? 3 : 1);
    }
    const int features = (conv.padding_rule ? 1 : 0) + (conv.padding_mode != PaddingMode::zeros ? 1 : 0) +
                         (conv.mode == Mode::convolution ? 1 : 0) + (conv.layout == Layout::channels_last ? 1 : 0);
    return cost + feature_cost * features + epilogue_complexity(conv);
  }

  Settings defaults(Op /*op*/) const override {
    return after_epilogue_defaults({{padding_mode, 0},
                                    {layout, 0},
                                    {mode, 0},
                                    {padding, 0},
                                    {output_padding, 0},
                                    {dilation, 1},
                                    {stride, 1},
                                    {groups, 1}});
  }

  Settings plainer_values() const override { return before_plainer_epilogues({{named_padding, 0}, {broadcast, 0}}); }

  std::vector<SizeLever> levers(const Case& problem) const override {
    const Conv& conv = problem.conv();
    std::vector<SizeLever> levers;
    add_levers(levers, problem, batch);
    for (const Attribute count : {channels, filters}) {
      levers.push_back(
          {static_cast<int64_t>(values_of(count, problem)[0]) / conv.groups, [=](Draft& draft, int64_t each) {
             draft.set(count, static_cast<double>(each * draft.problem.conv().groups));
           }});
    }
    levers.push_back({conv.groups, set_group_count});
    for (const Attribute attribute : {size, taps}) add_levers(levers, problem, attribute);
    for (const Attribute attribute : {stride, dilation, padding}) add_levers(levers, problem, attribute, true);
    return levers;
  }

  void add_size_edits(std::vector<Edit>& edits, const Case& problem) const override {
    for (const Attribute attribute : {batch, size}) add_lowerings(edits, problem, attribute, 1);
    add_joint_conv_edits(edits, problem);
    for (const Attribute attribute : {taps, groups, stride, dilation}) add_lowerings(edits, problem, attribute, 1);
    for (const Attribute attribute : {padding, output_padding}) add_lowerings(edits, problem, attribute, 0);
    add_transfers(edits, problem);
    edits.emplace_back([](Draft& draft) {
      // The other layout in name only: each tensor stays as it lies.
      for (const Role role : {Role::x, Role::w, Role::y}) {
        if (!draft.patterns[role])
          draft.patterns[role] = StridePattern::of(shape_of(draft.problem, role), strides_of(draft.problem, role));
      }
      draft.set(layout, 0);
    });
    add_epilogue_edits(edits, problem);
  }
};

}  // namespace

const ShrinkStrategy& conv_shrinking = ConvShrinking();

}  // namespace kerncheck
